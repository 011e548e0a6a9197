"""Ready designs, each with its controls, gates and verdict. They take any task and policy."""

"""The one episode loop and the parts that plug into it."""

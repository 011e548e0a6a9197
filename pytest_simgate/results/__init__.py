"""Records, samples, the run folder and readers of other tools' results."""

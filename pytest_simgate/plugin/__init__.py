"""The pytest and xdist hooks."""

"""Experiments, cases and stages, in plain Python."""

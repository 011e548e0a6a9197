"""Estimates, intervals, sequential rules and power."""

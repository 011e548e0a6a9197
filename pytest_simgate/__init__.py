"""Paired, gated robot-simulation experiments as pytest suites."""

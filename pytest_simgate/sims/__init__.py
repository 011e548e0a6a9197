"""Simulators behind the episode loop's Simulator protocol."""

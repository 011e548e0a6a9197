"""A command monitor with bounded recovery: a simulation instrument, not a safety device."""

"""Any Gymnasium environment behind the Simulator protocol, and the preflight that probes one."""

"""Any Gymnasium environment behind the Simulator protocol."""

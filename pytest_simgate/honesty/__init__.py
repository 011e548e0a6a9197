"""How fake frames look to a frozen encoder."""

"""How many commands the floats can be trusted for."""

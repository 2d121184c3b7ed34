"""How much noise a command survives."""

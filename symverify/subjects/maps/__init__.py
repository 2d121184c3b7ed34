"""Linear maps that commute with two actions."""

"""Bounds on what floating point can do, and searches for what it does. No verdicts."""

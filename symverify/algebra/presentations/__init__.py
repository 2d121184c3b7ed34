"""Presentations: their syntax, their relators, and the library of named groups."""

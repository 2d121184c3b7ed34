"""Naming, building, loading and calling a user's own model."""

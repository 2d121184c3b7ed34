"""Arithmetic as geometry: numbers as vectors, and operations on those vectors."""

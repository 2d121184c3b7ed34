"""Operators that snap to permutations, signed permutations or functions of their slots."""

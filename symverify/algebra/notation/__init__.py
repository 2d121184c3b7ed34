"""Permutations as people and computer algebra systems write them."""

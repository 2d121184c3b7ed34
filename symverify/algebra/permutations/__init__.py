"""Permutations as arrays, and the order and members of the groups that they generate."""

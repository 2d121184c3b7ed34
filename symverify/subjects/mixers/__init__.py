"""Stochastic and doubly stochastic matrices, which mix slots rather than move them."""

"""Balances that a user's module keeps for all weights and inputs."""

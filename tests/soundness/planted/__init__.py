"""Seeded cases with known answers, for the campaign.

Each family takes a NumPy generator. It returns the planted fault, the report, whether each kind of
claim is true, and whether the usual test, an MSE below 1e-4, would pass.
"""

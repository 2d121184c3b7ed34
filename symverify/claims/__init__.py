"""Statements, certificates and claims. Data only."""

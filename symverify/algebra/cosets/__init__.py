"""Coset enumeration, and comparing a presented group with a generated one."""

"""Floating-point formats and outward rounding."""

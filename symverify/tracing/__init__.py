"""Tracing a Torch module into exact terms over the reals. No verdicts."""

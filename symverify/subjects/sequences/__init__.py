"""Recurrent networks: the machine that one follows, and for how long."""

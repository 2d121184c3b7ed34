"""Repairing a recurrent network."""

from symverify.subjects.sequences.repair.mending import mend

__all__ = ["mend"]

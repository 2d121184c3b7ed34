"""Rechecks a report. `recheck.py` is one standard-library file that can be copied out."""

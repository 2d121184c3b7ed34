"""Rechecks a report with the standard library alone. It imports nothing else from symverify."""

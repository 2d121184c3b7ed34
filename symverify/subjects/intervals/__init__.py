"""Lewin's generalized interval systems, given as functions."""

"""Exact operators of any kind, as permutations."""

from typing import Any

from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.subjects.permutations.settings import Snapping
from symverify.subjects.permutations.snapped import snapped


def action_of(operators: Any, settings: Snapping, meter: Meter) -> Action:
    """Permutations that generate the same group as the exact operators do."""
    if not settings.in_any_basis:
        return snapped(operators, settings, meter).action
    from symverify.subjects.matrices.elements import snap_matrices

    return snap_matrices(operators, settings, meter).action

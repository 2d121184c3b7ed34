"""The `snap` claim: each operator is near one exact operator.

docs/soundness/permutations.md gives the argument.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, count, listing
from symverify.exact import as_written, rounded_up
from symverify.operators.operator_set import OperatorSet
from symverify.spelling import option
from symverify.subjects.permutations.nearest import Exact, Snap, potentials_of, snap_all
from symverify.subjects.permutations.statements import Blur, ExactKind, Leak, Snaps


@dataclass(frozen=True)
class Snapping:
    """The `nearest` exact operators. They are `exact`, and have an `action`, only if `claim` is proved."""

    claim: Claim
    snaps: Sequence[Snap]
    nearest: Exact
    exact: Exact | None = None
    action: Action | None = None


def prove_snap(operators: OperatorSet, kind: str, tolerance: float, meter: Meter) -> Snapping:
    """Raises `OutOfBudget` if there is no room even for this, on which everything else rests."""
    snaps = snap_all(operators, kind, meter)
    claim = _decide(operators, snaps, kind, tolerance)
    nearest = Exact.of(snaps, signed=kind == "signed")
    if claim.verdict != "proved":
        return Snapping(claim, snaps, nearest)
    return Snapping(claim, snaps, nearest, nearest, Action(operators.names, nearest.on_points))


def _decide(operators: OperatorSet, snaps: Sequence[Snap], kind: str, tolerance: float) -> Claim:
    """Decide whether each nearest permutation is unique and has a leak within `tolerance`.

    Leaks are exact rationals. Below a tolerance of 1/2, a permutation within it holds each
    column's strict maximum and so is the one that was found: a larger leak rules out all of them.
    """
    limit = as_written(tolerance)
    question = Snaps(cast(ExactKind, kind), tolerance)
    faulty = [
        index
        for index, snap in enumerate(snaps)
        if snap.unique is False or (snap.leak > limit and (snap.unique or 2 * limit < 1))
    ]
    if faulty:
        index = max(faulty, key=lambda index: snaps[index].leak)
        fault, witness = _fault(operators, index, snaps[index], kind)
        others = [operators.names[other] for other in faulty if other != index]
        also = f" {count(len(others), 'other')} failed too: {listing(others)}." if others else ""
        return question.refuted(fault + also, witness)
    if not all(snap.unique for snap in snaps):
        why = Incomplete(
            "an operator is too blurred to settle which permutation is nearest. "
            f"Use a {option('snap_tolerance')} below 0.5."
        )
        return question.unknown(why)
    leak = rounded_up(max(snap.leak for snap in snaps))
    potentials = {
        name: list(map(str, potentials_of(matrix, snap, kind == "signed")))
        for name, matrix, snap in zip(operators.names, operators.values, snaps)
        if snap.contested
    }
    detail = f"The largest leak is {leak:.2g}." if leak else "They are exact."
    return question.proved(detail, Leak(leak, potentials or None))


def _fault(operators: OperatorSet, index: int, snap: Snap, kind: str) -> tuple[str, Blur]:
    name = operators.names[index]
    slots = operators.slots
    values = operators.values[index]
    exact = operators.matrices is None
    sizes = np.abs(values) if kind == "signed" else values
    goes_to = values if exact else sizes.argmax(axis=0)
    decided = np.ones(slots, bool) if exact else sizes.max(axis=0) > 0.5
    crowded = np.flatnonzero(np.bincount(goes_to[decided], minlength=slots) > 1)
    if len(crowded) and kind != "function":
        row = int(crowded[0])
        first, column = np.flatnonzero(decided & (goes_to == row))[:2].tolist()
        fault = f"{name} merges {slot_name(first)} and {slot_name(column)} into {slot_name(row)}"
    else:
        error = values.astype(float)
        error[snap.images, np.arange(slots)] -= snap.signs
        row, column = map(int, np.unravel_index(np.abs(error).argmax(), error.shape))
        fault = f"{name} is {'tied between two answers' if snap.unique is False else 'blurred'}"
    value = 1.0 if exact else float(values[row, column])
    leak = rounded_up(snap.leak)
    moved = f"it moves {value:.6g} of {slot_name(column)} to {slot_name(row)}"
    text = f"{fault}: {moved}, and the leak is {leak:.3g}."
    return text, Blur(name, row, column, value, leak)

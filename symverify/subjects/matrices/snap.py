"""The `snap` claim: exact matrices of a finite group lie within the tolerance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, OutOfBudget
from symverify.exact import brief
from symverify.spelling import option
from symverify.subjects.matrices import snapping
from symverify.subjects.matrices.description import describe
from symverify.subjects.matrices.findings import ClassRecord, PartRecord
from symverify.subjects.matrices.norms import Matrices, Near
from symverify.subjects.matrices.snapping import Found, Snapped
from symverify.subjects.matrices.statements import NearRepresentation
from symverify.subjects.permutations.request import Request

_HINT_SHARE = 0.1
_ROOM = 1.006  # so that a distance still holds when it is printed to three digits
_FAR = 0.5  # of a matrix's own norm


@dataclass(frozen=True)
class Snap:
    """`distances` are proved, one for each matrix. The group `is_finite` if the presented one is."""

    claim: Claim
    snapped: Snapped | None = None
    distances: Sequence[float] = ()
    is_finite: bool = False
    classes: Sequence[ClassRecord] = ()
    parts: Sequence[PartRecord] = ()
    found: Found | None = None


def prove_snap(
    matrices: Matrices,
    names: Sequence[str],
    request: Request,
    tolerance: float,
    relations: Sequence[Claim],
    meter: Meter,
) -> Snap:
    """Averaging guesses exact matrices, and `stability` shows that some exist, within a known error.

    One of the `relations` that no matrices so near can satisfy refutes.
    """
    given = request.presentation
    theorem = NearRepresentation(tolerance, given is not None)
    is_finite = bool(given and given.order)
    if broken := next((claim for claim in relations if claim.verdict == "refuted"), None):
        witness: Any = broken.certificate
        detail = f"No matrices so near satisfy {witness.relation}."
        return Snap(
            theorem.refuted(detail, witness), is_finite=is_finite or _closes(request, meter)
        )
    try:
        found = snapping.search(matrices, names, given, tolerance, meter)
        is_finite |= bool(found and found.group.is_whole)
        if found is None or not found.distance < max(tolerance, _FAR * Near(matrices[0]).most):
            advice = "" if given else f" If you know the group, give {option('presentation')}."
            if given and not is_finite:
                advice = f" To measure just the relations, give {option('relations_only')}."
            raise Incomplete(f"none were found. The group may be infinite, or too large.{advice}")
        snapped = snapping.prove_snapped(found, meter)
        classes, parts = describe(snapped, names, meter)
    except OutOfBudget as reason:
        return Snap(theorem.unknown(reason), is_finite=is_finite or _closes(request, meter))
    exact = map(snapped.in_users_basis, snapped.multiplied.generators)
    distances = [(Near(matrix) - own).most for matrix, own in zip(matrices, exact)]
    if not (distance := max(distances)) < np.inf:
        return Snap(
            theorem.unknown(Incomplete("the basis is too nearly singular.")), is_finite=is_finite
        )
    if distance > tolerance:
        why = Incomplete(
            f"the nearest that were found, for a group of order {brief(snapped.multiplied.ladder.order)}, "
            f"are {distance:.3g} away. {option('snap_tolerance', f'{1.05 * distance:.2g}')} would do."
        )
        return Snap(theorem.unknown(why), is_finite=is_finite)
    distances = [min(_ROOM * own, tolerance) for own in distances]
    claim = theorem.proved(f"The furthest is within {max(distances):.3g}, in the spectral norm.")
    return Snap(claim, snapped, distances, is_finite, classes, parts, found)


def _closes(request: Request, meter: Meter) -> bool:
    with suppress(OutOfBudget):
        return bool(request.presentation and snapping.is_seen_finite(request.presentation, meter))
    return False


def other_group(
    matrices: Matrices, names: Sequence[str], tolerance: float, meter: Meter
) -> list[str]:
    snap = prove_snap(matrices, names, Request(), tolerance, [], meter.share(_HINT_SHARE))
    if snap.snapped is None:
        return []
    order = brief(snap.snapped.multiplied.ladder.order)
    return [f"With no presentation, they snap to a group of order {order}."]

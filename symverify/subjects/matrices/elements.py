"""Matrices for the jobs that need them exact, and the element that a word or a matrix stands for."""

import math
import os
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.algebra.words.action import Action
from symverify.algebra.words.parser import WordParser
from symverify.budget import Meter
from symverify.errors import Incomplete, InputError, Refuted, blaming
from symverify.io.matrix_texts import MATRIX_READERS
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators, require_used
from symverify.settings import Reading
from symverify.spelling import option
from symverify.subjects.matrices.norms import Matrices, Near
from symverify.subjects.matrices.prove import as_matrices
from symverify.subjects.matrices.snap import prove_snap
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.settings import Snapping

_DOING = "looking for the target among the exact matrices"
_ROUNDING = (
    1e-6  # of a distance that is found as the root of a difference, as a fraction of the sizes
)


@dataclass(frozen=True)
class ExactMatrices:
    """`action` generates the same group as the exact matrices do."""

    stored: OperatorSet
    action: Action
    snapped: Snapped

    def matrix(self, element: Images) -> Near:
        return self.snapped.in_users_basis(self.snapped.multiplied.at(element[None])[0])


def snap_matrices(operators: Any, settings: Snapping, meter: Meter) -> ExactMatrices:
    """Raises `OutOfBudget` unless the snap is proved."""
    stored = read_operators(operators, settings)
    require_used(settings, [stored], ())
    tolerance = settings.snap_tolerance
    snap = prove_snap(as_matrices(stored), stored.names, Request(), tolerance, [], meter)
    if snap.snapped is None:
        reason = snap.claim.detail.partition(" If you know the group")[0]
        raise snap.claim.why_unknown(f"{stored.title} has no exact matrices: {reason}")
    return ExactMatrices(stored, Action(stored.names, snap.snapped.images), snap.snapped)


def is_word(target: Any) -> bool:
    return isinstance(target, str) and not (
        "".join(target.split()).startswith("[[") or ("." in target and os.path.isfile(target))  # noqa: PTH113
    )


def element_of(target: Any, found: ExactMatrices, settings: Snapping, meter: Meter) -> Images:
    """A word's element, or one whose exact matrix is within the snap's tolerance of a matrix.

    Raises `Refuted` if there is none.
    """
    with blaming("the target"):
        if is_word(target):
            if "=" in target:
                raise InputError("write a word in the matrices' names, or a matrix.")
            names = {name: name for name in found.action.names}
            return found.action.evaluate(WordParser(names, 0).claim(target)[0].left, meter)
        matrix = _matrix(target, settings, found.stored.slots)
    basis, tolerance = found.snapped.basis, settings.snap_tolerance
    turned = np.linalg.solve(basis, matrix @ basis)
    element, apart = _nearest(turned, found.snapped, meter)
    if (distance := (Near(matrix) - found.matrix(element)).most) <= tolerance:
        return element
    # A spectral distance in the user's basis is at least this much of a Frobenius one in the unitary.
    root, condition = math.sqrt(len(basis)), np.linalg.cond(basis)
    slack = (
        _ROUNDING * condition * (root + np.linalg.norm(turned)) + root * found.snapped.stable.error
    )
    if apart - slack > tolerance * root * condition:
        raise Refuted(
            f"no word reaches the target: no exact matrix is within {tolerance:g} of it. "
            f"The nearest that was found is {distance:.3g} away."
        )
    raise Incomplete(
        f"the target is {distance:.3g} from the nearest exact matrix that was found. "
        f"{option('snap_tolerance', f'{1.05 * distance:.2g}')} would do."
    )


def _matrix(target: Any, settings: Snapping, size: int) -> Matrices:
    if isinstance(target, str) and target.lstrip().startswith("["):
        target = dict(MATRIX_READERS[".txt"](target))
    plain = Reading(kind="matrix", orientation=settings.orientation)
    read = read_operators(target, plain)
    if read.values.shape != (1, size, size):
        raise InputError(f"expected a word, or one {size} by {size} matrix.")
    matrix: Matrices = as_matrices(read)[0]
    return matrix


def _nearest(target: Matrices, snapped: Snapped, meter: Meter) -> tuple[Images, float]:
    """The element nearest in the Frobenius norm, and how near. The group is met as two halves."""
    rungs, factors, size = snapped.multiplied.ladder.rungs, snapped.multiplied.factors, len(target)
    sizes = list(map(len, rungs))
    cut = min(range(len(sizes) + 1), key=lambda k: math.prod(sizes[:k]) + math.prod(sizes[k:]))
    meter.reserve(48 * size**2 * (math.prod(sizes[:cut]) + math.prod(sizes[cut:])), _DOING)
    first, second = (
        reduce(lambda x, y: (x[:, None] @ y).reshape(-1, size, size), half, np.eye(size)[None])
        for half in (factors[:cut], factors[cut:])
    )
    flat, best = second.reshape(len(second), -1), (-np.inf, 0)
    for number, own in enumerate(meter.each(first, _DOING)):
        overlaps = (flat @ (own.T @ target.conj()).ravel()).real
        best = max(best, (overlaps.max(), number * len(second) + int(overlaps.argmax())))
    element = np.arange(snapped.images.shape[1])
    for rung, place in zip(rungs, np.unravel_index(best[1], sizes)):
        element = element[rung.factors[place]]
    return element, math.sqrt(max(0, size + np.linalg.norm(target) ** 2 - 2 * best[0]))

"""The nearest exact operator to each operator, and how near it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from symverify import limits
from symverify.algebra.permutations.assignment import (
    best_assignment,
    clear_winner,
    potentials,
    runner_up_margin,
)
from symverify.algebra.permutations.images import Images, identity, is_permutation
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.io.arrays import Floats
from symverify.numerics.sums import Dyadic, exact_sums
from symverify.operators.operator_set import OperatorSet
from symverify.spelling import option

_MARGIN_SLOTS = 256
_EXACT_MARGIN_SLOTS = 64
_SURE_MARGIN = 1e-9  # of the largest entry: far more than rounding could add
_DOING = "snapping the operators"
_ENTRY_BYTES = 32  # the matrix in float64, and three more while its margin is found
_UNMETERED_ENTRIES = 4_096
_ASSIGNMENT_COST = 4  # multiplications for each of the cubically many steps that it may take


@dataclass(frozen=True, eq=False)
class Snap:
    """The exact operator `P` nearest to a matrix `M`, in the Frobenius norm.

    `leak` is the largest row or column sum of `abs(M - P)`, exactly. `margin` is by how much
    `sum(M * P)` beats the runner-up's; it is None if there is no runner-up or it was not sought.
    `unique` is None where that could not be settled exactly. It is `contested` if the columns'
    strict maxima do not give it.
    """

    images: Images
    leak: Fraction
    margin: float | None
    unique: bool | None
    signs: Images | int = 1
    contested: bool = False


@dataclass(frozen=True, eq=False)
class Exact:
    """Exact operators: command `c` moves slot `j` to `images[c, j]`, times `signs[c, j]`."""

    images: Images
    signs: Images
    signed: bool

    @classmethod
    def of(cls, snaps: Sequence[Snap], signed: bool) -> "Exact":
        images = np.array([snap.images for snap in snaps])
        signs = np.array([snap.signs for snap in snaps]).reshape(len(snaps), -1)
        return cls(images, np.broadcast_to(signs, images.shape), signed)

    @cached_property
    def invertible(self) -> bool:
        return is_permutation(self.images)

    @property
    def on_points(self) -> Images:
        """The images, or if signed those of 2n points, where point n + j is the negative of slot j."""
        if not self.signed:
            return self.images
        slots = self.images.shape[1]
        return np.hstack(
            [self.images + slots * (self.signs < 0), self.images + slots * (self.signs > 0)]
        )

    def subtract_from(self, matrix: Floats, command: int) -> Floats:
        """`matrix` less the command's exact matrix, in place."""
        matrix[self.images[command], identity(len(matrix))] -= self.signs[command]
        return matrix


def snap_all(operators: OperatorSet, kind: str, meter: Meter) -> list[Snap]:
    if len(operators.names) > limits.SNAPPED_OPERATORS:
        raise InputError(
            f"{len(operators.names):,} operators is past the limit of {limits.SNAPPED_OPERATORS:,} that can be "
            f"snapped. For mixing matrices, use {option('kind', 'stochastic')} or "
            f"{option('kind', 'doubly-stochastic')}."
        )
    values: Iterable[Any] = operators.values
    if operators.values.size > _UNMETERED_ENTRIES:
        values = meter.each(values, _DOING)
    if operators.matrices is None:
        if kind == "function":
            return [Snap(images, Fraction(0), 1.0, True) for images in values]
        return list(map(_snap_images, values))
    snap = {"permutation": _snap_matrix, "signed": _snap_signed, "function": _snap_function}[kind]
    meter.reserve(_ENTRY_BYTES * operators.slots**2, _DOING)
    return [snap(matrix, meter) for matrix in values]


def _snap_signed(matrix: Floats, meter: Meter) -> Snap:
    """Flipping one sign is also a runner-up."""
    snap = _snap_matrix(np.abs(matrix, dtype=float), meter)
    main = matrix[snap.images, identity(len(matrix))]
    flip = 2 * float(np.abs(main).min())
    margin = flip if snap.margin is None else min(flip, snap.margin)
    signs = np.where(main < 0, -1, 1)
    return replace(snap, margin=margin, unique=snap.unique if flip else False, signs=signs)


def _snap_function(matrix: Floats, meter: Meter) -> Snap:
    matrix = np.asarray(matrix, float)
    images, ranked = matrix.argmax(axis=0), np.sort(matrix, axis=0)
    margin = float((ranked[-1] - ranked[-2]).min()) if len(matrix) > 1 else None
    return Snap(images, _leak(matrix, images, meter), margin, margin != 0)


def _leak(matrix: Floats, images: Images, meter: Meter) -> Fraction:
    return max(
        sums[sums.argmax()] for sums in (_leak_sums(matrix, images, axis, meter) for axis in (0, 1))
    )


def _snap_images(images: Images) -> Snap:
    if is_permutation(images):
        return Snap(images, Fraction(0), 2.0 if len(images) > 1 else None, True)
    # Slots that merge keep one of their own; the rest take the empty rows, in any order.
    nearest = np.full(len(images), -1)
    taken, first = np.unique(images, return_index=True)
    nearest[first] = taken
    nearest[nearest < 0] = np.setdiff1d(identity(len(images)), taken)
    return Snap(nearest, Fraction(max(2, int(np.bincount(images).max()) - 1)), 0.0, False)


def _snap_matrix(matrix: Floats, meter: Meter) -> Snap:
    matrix = np.asarray(matrix, float)
    slots, images = len(matrix), clear_winner(matrix)
    contested = images is None
    unique: bool | None = None if contested else True
    if images is None and not meter.affords(_ASSIGNMENT_COST * slots**3):
        # Any permutation serves to refute: one within a tolerance below 1/2 would be a clear winner.
        images = _snap_images(matrix.argmax(axis=0)).images
        return Snap(images, _leak(matrix, images, meter), None, None)
    images = best_assignment(matrix) if images is None else images
    leak = _leak(matrix, images, meter)
    margin: Any = None
    if slots > 1 and (slots <= _MARGIN_SLOTS or leak < 0.1):
        margin = runner_up_margin(matrix, images)
    if not unique and margin is not None and _is_sure(margin, matrix):
        unique = True
    elif not unique and slots <= _EXACT_MARGIN_SLOTS:
        margin = runner_up_margin(_exactly(matrix), images)
        unique = None if margin < 0 else bool(margin > 0)
    margin = None if margin is None else max(0.0, float(margin))
    return Snap(images, leak, margin, unique, contested=contested)


def potentials_of(matrix: Floats, snap: Snap, signed: bool) -> list[Fraction]:
    """What to take from each row so that a unique snap has each column's strict maximum."""
    scores = np.abs(matrix, dtype=float) if signed else np.asarray(matrix, float)
    if not _is_sure(margin := runner_up_margin(scores, snap.images), scores):
        scores = _exactly(scores)
        margin = runner_up_margin(scores, snap.images)
    return list(map(Fraction, potentials(scores, snap.images, margin)))


def _is_sure(margin: float, matrix: Floats) -> bool:
    return bool(margin > _SURE_MARGIN * np.abs(matrix).max())


def _exactly(matrix: Floats) -> Any:
    return np.vectorize(Fraction, [object])(matrix)


def _leak_sums(matrix: Floats, images: Images, axis: int, meter: Meter) -> Dyadic:
    """The exact sums of `abs(M - P)` along `axis`."""
    columns = identity(len(matrix))
    sign = np.where(matrix[images, columns] < 1, -1, 1)
    terms = np.abs(matrix)
    terms[images, columns] = sign * matrix[images, columns]
    ones = sign if axis == 0 else np.bincount(images, sign, len(matrix))
    return exact_sums(terms, axis, meter).plus(-ones)

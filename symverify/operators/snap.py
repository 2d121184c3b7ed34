"""The nearest permutation to each operator, and how near it is."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.assignment import best_assignment, clear_winner, runner_up_margin
from symverify.algebra.permutations import Images, identity, is_identity
from symverify.operators.operator_set import Floats, OperatorSet, dense
from symverify.operators.sums import Dyadic, exact_sums

_MARGIN_SLOTS = 256
_EXACT_MARGIN_SLOTS = 64


@dataclass(frozen=True, eq=False)
class Snap:
    """The permutation `P` nearest to a matrix `M`, in the Frobenius norm.

    `leak` is the largest row or column sum of `abs(M - P)`, exactly. `margin` is by how much
    `sum(M * P)` beats the runner-up's; it is None if there is no runner-up or it was not sought.
    `unique` is None where that could not be settled exactly.
    """

    images: Images
    leak: Fraction
    margin: float | None
    unique: bool | None


@dataclass(frozen=True, eq=False)
class Exact:
    """Exact operators: command `c` moves slot `j` to `images[c, j]`, times `signs[c, j]`."""

    images: Images
    signs: Images

    @cached_property
    def invertible(self) -> bool:
        return bool((np.sort(self.images, axis=1) == identity(self.images.shape[1])).all())

    @cached_property
    def matrices(self) -> NDArray[np.float64]:
        return dense(self.images).astype(float) * self.signs[:, None]


def snap_all(operators: OperatorSet) -> list[Snap]:
    if operators.matrices is None:
        return [_snap_images(images) for images in operators.values]
    return [_snap_matrix(matrix.astype(np.float64)) for matrix in operators.matrices]


def _snap_images(images: Images) -> Snap:
    if is_identity(np.sort(images)):
        return Snap(images, Fraction(0), 2.0 if len(images) > 1 else None, True)
    # Slots that merge keep one of their own; the rest take the empty rows, in any order.
    nearest = np.full(len(images), -1)
    taken, first = np.unique(images, return_index=True)
    nearest[first] = taken
    nearest[nearest < 0] = np.setdiff1d(identity(len(images)), taken)
    return Snap(nearest, Fraction(max(2, int(np.bincount(images).max()) - 1)), 0.0, False)


def _snap_matrix(matrix: Floats) -> Snap:
    slots, images = len(matrix), clear_winner(matrix)
    unique: bool | None = None if images is None else True
    images = best_assignment(matrix) if images is None else images
    leak = max(sums[sums.argmax()] for sums in (leak_sums(matrix, images, axis) for axis in (0, 1)))
    margin: Any = None
    if not unique and slots <= _EXACT_MARGIN_SLOTS:
        margin = runner_up_margin(np.vectorize(Fraction, [object])(matrix), images)
        unique = None if margin < 0 else bool(margin > 0)
    elif slots > 1 and (slots <= _MARGIN_SLOTS or leak < 0.1):
        margin = runner_up_margin(matrix, images)
    return Snap(images, leak, None if margin is None else max(0.0, float(margin)), unique)


def leak_sums(matrix: Floats, images: Images, axis: int) -> Dyadic:
    """The exact sums of `abs(M - P)` along `axis`."""
    columns = identity(len(matrix))
    sign = np.where(matrix[images, columns] < 1, -1, 1)
    terms = np.abs(matrix)
    terms[images, columns] = sign * matrix[images, columns]
    ones = sign if axis == 0 else np.bincount(images, sign, len(matrix))
    return exact_sums(terms, axis).plus(-ones)

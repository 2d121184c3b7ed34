"""Guessing exact matrices near the stored ones, and a basis in which they are unitary."""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.characters.ladder import Ladder
from symverify.budget import Meter
from symverify.subjects.matrices.images import Multiplied, chosen, mean_product
from symverify.subjects.matrices.norms import Matrices, adjoint, frobenius

_DOING = "averaging over the group"
_MOST_ROUNDS = 40
_SETTLED = 1e-7  # a round squares the defect, so one that moves this little leaves only rounding
_WORST_AXES = 1e7  # the condition number of eigenvectors that can be used
_FURTHEST = 1.0  # of a generator's own size


@dataclass(frozen=True, eq=False)
class Guess:
    """The matrices `basis @ unitary @ inv(basis)`."""

    unitary: Matrices
    basis: Matrices

    @property
    def matrices(self) -> Matrices:
        found: Matrices = self.basis @ self.unitary @ np.linalg.inv(self.basis)
        return found


@np.errstate(all="ignore")
def averaged(ladder: Ladder, stored: Matrices, meter: Meter) -> Guess | None:
    """None if the matrices are not near any representation of the group."""
    try:
        found = _settled(Multiplied.of(ladder, stored, np.linalg.inv(stored), meter), False)
        if found is None:
            return None
        basis = np.linalg.cholesky(found.mean_of_conjugates(np.eye(stored.shape[-1])))
        unitary = nearest_unitary(np.linalg.solve(basis, found.generators @ basis))
        found = _settled(Multiplied.of(ladder, unitary, adjoint(unitary), meter), True)
        return None if found is None else Guess(nearest_unitary(found.generators), basis)
    except np.linalg.LinAlgError:
        return None


def nearest_unitary(matrices: Matrices) -> Matrices:
    left, _, right = np.linalg.svd(matrices)
    found: Matrices = left @ right
    return found


def _settled(multiplied: Multiplied, is_unitary: bool) -> Multiplied | None:
    """Each letter s becomes the mean of `f(s g) @ inv(f(g))` over a subgroup, from the smallest up.

    Once the subgroup below is right, that mean depends only on the rung's own factor of g.
    """
    ladder, meter, first = multiplied.ladder, multiplied.meter, multiplied.generators
    if not ladder.rungs:
        same = np.eye(len(first[0]), dtype=first.dtype)
        return Multiplied(ladder, dict.fromkeys(multiplied.matrices, same), meter)
    if len(first) == 1:
        return _root_of_unity(multiplied)
    matrices = dict(multiplied.matrices)
    moving = Multiplied(ladder, matrices, meter)
    for _ in range(_MOST_ROUNDS):
        before, below = dict(matrices), list[Matrices]()
        for level in reversed(range(len(ladder.rungs))):
            below.insert(0, moving.factors_at(level))
            inverses = adjoint(below[0]) if is_unitary else np.linalg.inv(below[0])
            for letter in meter.each(ladder.letters_from(level), _DOING):
                matrices[letter] = mean_product(
                    chosen(below, ladder.products(level, letter)), inverses
                )
            below = (
                [moving.factors_at(own) for own in range(level, len(ladder.rungs))] if level else []
            )
        if not (frobenius(moving.generators - first) < _FURTHEST * frobenius(first)).all():
            return None
        if all(
            frobenius(matrices[x] - old) < _SETTLED * frobenius(old) for x, old in before.items()
        ):
            return moving
    return None


def _root_of_unity(multiplied: Multiplied) -> Multiplied | None:
    """With one generator s of order n, that mean is `((n - 1) s + s^(1 - n)) / n`: Newton's method."""
    ladder, meter, first = multiplied.ladder, multiplied.meter, multiplied.generators
    root, order = _with_nearest_roots(first[0], ladder.order)[None], ladder.order
    for _ in meter.each(range(_MOST_ROUNDS), _DOING):
        step = (np.linalg.matrix_power(root, 1 - order) - root) / order
        if not frobenius((root := root + step) - first) < _FURTHEST * frobenius(first):
            return None
        if order * frobenius(step) < _SETTLED * frobenius(root):
            return Multiplied.of(ladder, root, np.linalg.inv(root), meter)
    return None


def _with_nearest_roots(matrix: Matrices, order: int) -> Matrices:
    """Each eigenvalue becomes the nearest root of unity, which Newton's method alone may miss."""
    values, axes = np.linalg.eig(matrix)
    if not np.linalg.cond(axes) < _WORST_AXES:
        return matrix
    roots = np.exp(2j * np.pi / order * np.rint(np.angle(values) * order / (2 * np.pi)))
    found: Matrices = matrix + axes * (roots - values) @ np.linalg.inv(axes)
    return found if np.iscomplexobj(matrix) else found.real

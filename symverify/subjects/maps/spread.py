"""The `equivariance` claim: a linear map commutes with two actions, for the whole group.

docs/soundness/mixers.md gives the argument.
"""

from fractions import Fraction

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.permutations.images import Images, class_roots, follow, identity, invert
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import from_path, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, OutOfBudget
from symverify.exact import as_written, rounded_up
from symverify.io.arrays import Floats
from symverify.subjects.maps.statements import Asymmetry, MapCommutes, Spread

_DOING = "finding the orbits of the entries"
_ENTRY_BYTES = 72


def prove_equivariant(
    weights: Floats, source: Action, target: Action, tolerance: float, meter: Meter
) -> Claim:
    """Decide whether every entry of `W @ source(g) - target(g) @ W` is within `tolerance`, for every word g.

    Those entries are the differences `W[target(g)[i], source(g)[j]] - W[i, j]`. The generators
    give the orbits of the pairs (i, j), and the largest spread of `W` on an orbit is exactly the
    largest entry for any g, however long its word.
    """
    question = MapCommutes(tolerance)
    try:
        meter.reserve(_ENTRY_BYTES * weights.size, _DOING)
        values = weights.astype(float, copy=False).ravel()
        moves = (
            (identity(weights.size), (rows[:, None] * source.degree + columns).ravel())
            for rows, columns in meter.each(zip(target.images, source.images), _DOING)
        )
        low, high = _widest(values, class_roots(weights.size, moves))
        spread = Fraction(values[high]) - Fraction(values[low])
        if spread <= as_written(tolerance):
            return question.proved(
                f"The largest is {float(spread):.2g}.", Spread(rounded_up(spread))
            )
        path = _path(source, target, low, high, meter)
        after, before = follow(target.images, path, meter), follow(source.images, path, meter)
    except OutOfBudget as reason:
        return question.unknown(reason)
    row, column = high // source.degree, low % source.degree
    left = weights[row, before[column]]
    right = weights[invert(after)[row], column]
    if Fraction(float(left)) - Fraction(float(right)) != spread:
        raise Inconsistent("the word that was found to break the symmetry does not.")
    word = spell(from_path(source.names, path))
    detail = f"For g = {word[:200]}, entry [{row}, {column}] is {left:.6g} on the left and {right:.6g} on the right."
    return question.refuted(detail, Asymmetry(word, row, column, rounded_up(spread)))


def _widest(values: Floats, roots: Images) -> tuple[int, int]:
    """Where the least and the greatest value are, on an orbit on which they are farthest apart.

    Rounding keeps the order of differences, and those that round alike are told apart by their
    rounding errors, which are exact (Knuth's two-sum).
    """
    least, greatest = values.copy(), values.copy()  # only the entries at roots change
    np.minimum.at(least, roots, values)
    np.maximum.at(greatest, roots, values)
    spreads = greatest - least
    tied = np.flatnonzero(spreads == spreads.max())
    first, second = greatest[tied], -least[tied]
    part = spreads.max() - first
    errors = (first - (spreads.max() - part)) + (second - part)
    orbit = np.flatnonzero(roots == roots[tied[errors.argmax()]])
    return int(orbit[values[orbit].argmin()]), int(orbit[values[orbit].argmax()])


def _path(source: Action, target: Action, start: int, end: int, meter: Meter) -> list[int]:
    """A shortest word from one entry to another, each held as its row and its column."""
    moves = np.hstack([target.images, source.images + target.degree])
    pairs = np.column_stack(np.divmod([start, end], source.degree)) + np.array([0, target.degree])
    ball = Ball(pairs[0], moves, meter)
    while (state := int(ball.states.find(pairs[1:])[0])) < 0:
        ball.grow(source.degree * target.degree)
    return ball.path(state)

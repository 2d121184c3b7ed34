"""The `equivariance` claim: a linear map commutes with two actions, for the whole group."""

from fractions import Fraction

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.ball import Ball
from symverify.algebra.permutations import Images, classes, compose, invert
from symverify.algebra.words import from_path, spell
from symverify.arrays import Floats
from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.exact import as_written, rounded_up
from symverify.proofs.claim import Claim, Question


def prove_equivariant(
    weights: Floats, source: Action, target: Action, tolerance: float, meter: Meter
) -> Claim:
    """Decide whether every entry of `W @ source(g) - target(g) @ W` is within `tolerance`, for every word g.

    Those entries are the differences `W[target(g)[i], source(g)[j]] - W[i, j]`. The generators
    give the orbits of the pairs (i, j), and the largest spread of `W` on an orbit is exactly the
    largest entry for any g, however long its word.
    """
    statement = f"for every g, each entry of W @ source(g) - target(g) @ W is within {tolerance:g}"
    question = Question("equivariance", "stored", statement)
    values = weights.astype(float).ravel()
    try:
        meter.reserve(48 * weights.size * len(source.names), "finding the orbits of the entries")
        entries = target.images[:, :, None] * source.degree + source.images[:, None]
        moves = entries.reshape(len(source.names), -1)
        orbits = classes(weights.size, np.tile(np.arange(weights.size), len(moves)), moves.ravel())
        ends = [(orbit[values[orbit].argmin()], orbit[values[orbit].argmax()]) for orbit in orbits]
        spread, low, high = max((Fraction(values[b]) - Fraction(values[a]), a, b) for a, b in ends)
        if spread <= as_written(tolerance):
            return question.proved(f"The largest is {float(spread):.2g}.", error=rounded_up(spread))
        path = _path(moves, int(low), int(high), meter)
    except OutOfBudget as reason:
        return question.unknown(reason)
    after = compose(target.images[path], target.degree)
    before = compose(source.images[path], source.degree)
    row, column = int(high) // source.degree, int(low) % source.degree
    left = weights[row, before[column]]
    right = weights[invert(after)[row], column]
    if Fraction(float(left)) - Fraction(float(right)) != spread:
        return question.unknown("the word that was found did not replay.")
    word = spell(from_path(source.names, path))
    detail = f"For g = {word[:200]}, entry [{row}, {column}] is {left:.6g} on the left and {right:.6g} on the right."
    return question.refuted(detail, word=word, row=row, column=column, error=rounded_up(spread))


def _path(moves: Images, start: int, end: int, meter: Meter) -> list[int]:
    ball = Ball(np.array([start]), moves, meter)
    while (state := int(ball.states.find(np.array([[end]]))[0])) < 0:
        ball.grow(moves.shape[1])
    return ball.path(state)

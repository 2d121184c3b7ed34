"""Among the exact matrices that differ only by a change of basis, those nearest to the stored ones."""

from dataclasses import replace

import numpy as np

from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.subjects.matrices.averaging import Guess
from symverify.subjects.matrices.norms import Matrices, adjoint, spectral

_ROUNDS = 12
_STEPS = 40  # of conjugate gradients in a round, for matrices of `_USUAL_WORK`
_USUAL_WORK = 2 * 64**3
_MOST_STEPS = 600
_NEAR_ENOUGH = 1.15  # times a bound from below
_LEAST_WEIGHT = 1e-3
_ONLY_ROUNDING = 1e-14  # of the largest entry
_SOLVED, _BEST_SOLVED = 1e-8, 1e-26  # of the first slope's square
_DOING = "looking for the nearest exact matrices"


def nearest(guess: Guess, stored: Matrices, meter: Meter) -> Guess:
    """Lawson's method: least squares, weighted ever more towards where the gaps are largest.

    The weighted mean square that is left is also a bound from below, to first order. A skewed basis
    makes the least squares ill-conditioned, so they get more steps. If the budget ends first, the best
    so far is returned.
    """
    size, skew = stored.shape[-1], float(np.linalg.cond(guess.basis))
    steps = max(_STEPS * _USUAL_WORK / (len(stored) * size**3), _STEPS // 2) * max(1, skew / 2)
    steps, solved = int(min(steps, _MOST_STEPS, size**2)), max(_SOLVED / skew**6, _BEST_SOLVED)
    weights, best = np.broadcast_to(np.eye(size), stored.shape), guess
    least = spectral(gaps := stored - (exact := guess.matrices)).max()
    for _ in range(_ROUNDS):
        if least < _ONLY_ROUNDING * np.abs(stored).max():
            break
        try:
            change = _least_squares(exact, gaps, weights, steps, solved, meter)
            expected = gaps - (change @ exact - exact @ change)
            guess = replace(guess, basis=guess.basis + change @ guess.basis)
            gaps = stored - (exact := guess.matrices)
        except (OutOfBudget, np.linalg.LinAlgError):
            break
        if not (distance := spectral(gaps).max()) < np.inf:
            break
        best, least = (guess, distance) if distance < least else (best, least)
        squares = np.vdot(expected, weights @ expected).real / np.einsum("sii->", weights).real
        if least**2 <= _NEAR_ENOUGH**2 * squares or not expected.any():
            break
        scaled = expected / spectral(expected).max()
        values, axes = np.linalg.eigh(scaled @ adjoint(scaled))
        root = axes * (np.maximum(values, 0)[:, None] + _LEAST_WEIGHT) ** 0.25 @ adjoint(axes)
        weights = root @ weights @ root
        weights = weights / np.abs(weights).max() + _LEAST_WEIGHT * np.eye(size)
    return best


def _least_squares(
    exact: Matrices, gaps: Matrices, weights: Matrices, steps: int, solved: float, meter: Meter
) -> Matrices:
    """The A for which `A @ exact - exact @ A` is nearest to `gaps`, by conjugate gradients.

    Each slope is made orthogonal to the earlier ones again, or rounding would stall the descent.
    """
    back = adjoint(exact)

    def pulled(rest: Matrices) -> Matrices:
        weighted = weights @ rest
        found: Matrices = (weighted @ back - back @ weighted).sum(axis=0)
        return found

    direction = slope = pulled(gaps)
    meter.reserve(steps * slope.nbytes, _DOING)
    found, earlier = np.zeros_like(slope), np.empty((steps, slope.size), slope.dtype)
    size = np.vdot(slope, slope).real
    floor = max(solved * size, 1e-20 * np.vdot(gaps, gaps).real)
    for step in meter.each(range(steps), _DOING):
        pushed = pulled(direction @ exact - exact @ direction)
        if not (size > floor and (bend := np.vdot(direction, pushed).real) > 0):
            break
        earlier[step], seen = slope.ravel() / np.sqrt(size), earlier[: step + 1]
        found, slope = found + size / bend * direction, slope - size / bend * pushed
        slope -= ((seen @ slope.ravel().conj()).conj() @ seen).reshape(slope.shape)
        size, last = np.vdot(slope, slope).real, size
        direction = slope + size / last * direction
    return found

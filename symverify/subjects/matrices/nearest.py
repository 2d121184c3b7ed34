"""Among the exact matrices that differ only by a change of basis, those nearest to the stored ones."""

from dataclasses import replace

import numpy as np

from symverify.budget import Meter
from symverify.subjects.matrices.averaging import Guess
from symverify.subjects.matrices.norms import Matrices, adjoint, spectral

_ROUNDS = 8
_STEPS = 40  # of conjugate gradients in a round, for matrices of `_USUAL_WORK`
_USUAL_WORK = 2 * 64**3
_MOST_STEPS = 400
_NEAR_ENOUGH = 1.15  # times a bound from below
_LEAST_WEIGHT = 1e-3


def nearest(guess: Guess, stored: Matrices, meter: Meter) -> Guess:
    """Lawson's method: least squares, weighted ever more towards where the gaps are largest.

    The weighted mean square that is left is also a bound from below, to first order.
    """
    size = stored.shape[-1]
    steps = int(np.clip(_STEPS * _USUAL_WORK / (len(stored) * size**3), _STEPS // 2, _MOST_STEPS))
    weights, best = np.broadcast_to(np.eye(size), stored.shape), guess
    least = spectral(stored - (exact := guess.matrices)).max()
    for _ in meter.each(range(_ROUNDS), "looking for the nearest exact matrices"):
        change = _least_squares(exact, stored - exact, weights, steps)
        guess = replace(guess, basis=guess.basis + change @ guess.basis)
        gaps = stored - (exact := guess.matrices)
        if not (distance := spectral(gaps).max()) < np.inf:
            break
        best, least = (guess, distance) if distance < least else (best, least)
        below = np.sqrt(np.vdot(gaps, weights @ gaps).real / np.einsum("sii->", weights).real)
        if least <= _NEAR_ENOUGH * below:
            break
        values, axes = np.linalg.eigh(gaps @ adjoint(gaps) / distance**2)
        root = axes * (np.maximum(values, 0)[:, None] + _LEAST_WEIGHT) ** 0.5 @ adjoint(axes)
        weights = root @ weights @ root
        weights = weights / np.abs(weights).max() + _LEAST_WEIGHT * np.eye(size)
    return best


def _least_squares(exact: Matrices, gaps: Matrices, weights: Matrices, steps: int) -> Matrices:
    """The A for which `A @ exact - exact @ A` is nearest to `gaps`, by conjugate gradients."""
    back = adjoint(exact)

    def pulled(rest: Matrices) -> Matrices:
        weighted = weights @ rest
        found: Matrices = (weighted @ back - back @ weighted).sum(axis=0)
        return found

    found, direction = np.zeros_like(exact[0]), (slope := pulled(gaps))
    size = first = np.vdot(slope, slope).real
    floor = max(1e-10 * first, 1e-20 * np.vdot(gaps, gaps).real)
    for _ in range(steps):
        if not size > floor:
            break
        pushed = pulled(direction @ exact - exact @ direction)
        stride = size / np.vdot(direction, pushed).real
        found, slope = found + stride * direction, slope - stride * pushed
        size, last = np.vdot(slope, slope).real, size
        direction = slope + size / last * direction
    return found

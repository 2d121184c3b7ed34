"""What one command's examples say about its operator."""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.assignment import best_assignment, runner_up_margin
from symverify.errors import count
from symverify.io.arrays import Floats

_PRECISION = 1e-6  # differences below this fraction of the states' spread are rounding
_DECISIVE_LOG_ODDS = 12.0
_STANDARD_ERRORS = 6.0


@dataclass(frozen=True)
class Estimate:
    """The permutation that the examples show, or the blur they show and the `doubt` about it."""

    matrix: Floats
    doubt: str | None = None


def estimate_operator(states: Floats, next_states: Floats) -> Estimate:
    """Find the permutation of least squared error, then test that it is all there is to see.

    It must beat the runner-up decisively, and a least-squares fit of what it leaves unexplained
    must be no more than noise, in either state, accounts for.
    """
    scale = max(states.std(), 1e-9 * np.abs(states).max(), 1e-300)
    before, after = states / scale, next_states / scale
    size, slots = before.shape
    centre = before.mean(axis=1, keepdims=True)
    scores = (after - centre).T @ (before - centre)
    images = best_assignment(scores)
    matrix = np.eye(slots)[:, images]
    residual = after - before @ matrix.T
    variance = max((residual**2).mean(), _PRECISION**2)

    spectrum, axes = np.linalg.eigh(before.T @ before)
    seen = spectrum > 1e-11 * spectrum[-1]
    precision = (axes[:, seen] / spectrum[seen]) @ axes[:, seen].T
    blur = residual.T @ before @ precision
    blurred = np.clip(matrix + blur, 1e-12, 1)

    if runner_up_margin(scores, images) < _DECISIVE_LOG_ODDS * variance:
        even = np.full((slots, slots), 1 / slots)
        return Estimate(even, "the examples are too few, alike or noisy to tell its slots apart")
    spare = size - int(seen.sum())
    if spare < 3:
        if variance < 0.02**2:
            return Estimate(matrix)
        return Estimate(
            blurred, f"noise cannot be told from blur with only {count(size, 'example')}"
        )
    noise = ((residual - before @ blur.T) ** 2).sum() / (spare * slots) + _PRECISION**2
    errors = _STANDARD_ERRORS * (1 + 4 / spare) * np.sqrt(noise * precision.diagonal())
    attenuation = 2 * noise * size * np.abs(precision).max(axis=0)
    excess = np.abs(blur) - errors - attenuation
    if excess.max() <= 0:
        return Estimate(matrix)
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    return Estimate(
        blurred,
        f"its examples do not follow a permutation: entry [{row}, {column}] fits as "
        f"{(matrix + blur)[row, column]:.4g}",
    )

"""Lower bounds on a Linear/ReLU stack's outputs over boxes, by linear bound propagation (CROWN).

docs/soundness/drift.md gives the argument.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symverify.io.arrays import Floats

Layer = tuple[Floats, Floats]

_UNDERFLOW = 1e-200
# Keeps the choice of a lower slope clear of symmetric ranges, so that the checker makes the same.
_TILT = 1 + 2**-20


@dataclass(frozen=True)
class _Relaxation:
    """`lower * z <= relu(z) <= upper * z + offset` on each box, where `abs(z) <= size`."""

    lower: Floats
    upper: Floats
    offset: Floats
    size: Floats


def evaluate(layers: Sequence[Layer], points: Floats) -> Floats:
    for weight, bias in layers[:-1]:
        points = np.maximum(points @ weight.T + bias, 0)
    return points @ layers[-1][0].T + layers[-1][1]


def lower_bounds(layers: Sequence[Layer], low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """For each box and output, a true lower bound and the slopes of the plane that gave it."""
    relaxations: list[_Relaxation] = []
    size = np.maximum(np.abs(low), np.abs(high))
    for depth, (weight, bias) in enumerate(layers[:-1]):
        both = (np.vstack([weight, -weight]), np.concatenate([bias, -bias]))
        bounds, _ = _substitute([*layers[:depth], both], relaxations, low, high)
        least, most = bounds[:, : len(bias)], -bounds[:, len(bias) :]
        size = (size @ np.abs(weight).T + np.abs(bias)) * (1 + 1e-9) + _UNDERFLOW
        relaxations.append(_relax(least, most, size))
    return _substitute(layers, relaxations, low, high)


def _relax(least: Floats, most: Floats, size: Floats) -> _Relaxation:
    """Any slope from 0 to 1 is sound, so the rounding of the chord's slope does no harm."""
    unstable = ~((least >= 0) | (most <= 0))
    chord = np.divide(most, most - least, out=(least >= 0) * 1.0, where=unstable).clip(0, 1)
    offset = np.where(unstable, np.maximum(-chord * least, (1 - chord) * most) * (1 + 1e-15), 0)
    return _Relaxation(
        np.where(unstable, most > -least * _TILT, chord), chord, offset, size + offset
    )


def _substitute(
    layers: Sequence[Layer], relaxations: Sequence[_Relaxation], low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Work back from the last layer to the input, then minimise over each box.

    No intermediate is larger than the last layer's coefficients applied to the sizes in absolute
    value, so a few units of that in each layer cover all the rounding here. A slope that
    underflows is multiplied by no more than a size.
    """

    def apply(matrices: Any, vectors: Floats) -> Floats:
        return (matrices @ vectors[:, :, None])[:, :, 0]

    slopes, constant = layers[-1]
    scale = np.abs(constant)
    for (weight, bias), relaxed in zip(layers[-2::-1], relaxations[::-1]):
        scale = scale + apply(np.abs(slopes), relaxed.size)
        negative = np.minimum(slopes, 0)
        constant = constant + apply(negative, relaxed.offset)
        slopes = (
            slopes * relaxed.lower[:, None] + negative * (relaxed.upper - relaxed.lower)[:, None]
        )
        constant = constant + slopes @ bias
        slopes = (slopes.reshape(-1, len(weight)) @ weight).reshape(len(low), -1, weight.shape[1])
    inputs = np.maximum(np.abs(low), np.abs(high))
    scale = scale + apply(np.abs(slopes), inputs)
    value = constant + apply(np.maximum(slopes, 0), low) + apply(np.minimum(slopes, 0), high)
    operations = sum(sum(weight.shape[1:]) + 16 for weight, _ in layers)
    sizes = sum(relaxed.size.sum(axis=1) for relaxed in relaxations) + inputs.sum(axis=1)
    bounds = value - operations * 2.0**-50 * scale - _UNDERFLOW * (1 + sizes[:, None])
    slopes = np.broadcast_to(slopes, (len(low), *slopes.shape[-2:]))
    return np.where(np.isfinite(bounds), bounds, -np.inf), slopes

"""Symmetric forms with one negative direction: joining them, and the metric in which that is done."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import Images
from symverify.budget import BLOCK_ENTRIES, Meter
from symverify.io.arrays import Floats
from symverify.subjects.sequences.networks import Recurrence

DOING = "bounding the hidden states"
# For each term of a sum: 128 of float64's roundings, which leaves room for the checker's own.
SLACK = 2.0**-46
# Each join trades the cone's angle against its reach in the direction that the two differ.
_AXIS_WEIGHT = 0.6
_FLOOR = 2.0
_FAINTEST = 1e-6


def in_blocks(function: Callable[..., Floats], meter: Meter, *stacks: Floats) -> Floats:
    """`function`, which treats each item of the `stacks` alone, with ticks along the way."""
    if stacks[0].size <= BLOCK_ENTRIES:
        return function(*stacks)
    blocks = meter.blocks(stacks[0], DOING)
    return np.concatenate([function(*(stack[block] for stack in stacks)) for block in blocks])


@lru_cache(maxsize=1)
def identity(size: int) -> Floats:
    return np.eye(size)


@lru_cache(maxsize=1)
def lower_triangle(size: int) -> NDArray[np.bool_]:
    return np.tri(size, dtype=bool)


def norms(forms: Floats) -> Floats:
    """Frobenius norms, which bound the spectral ones."""
    entries = forms.reshape(*forms.shape[:-2], -1)
    return np.sqrt(np.vecdot(entries, entries))


def raised(forms: Floats, lifts: Floats) -> Floats:
    """Each form plus its lift times the identity."""
    return forms + lifts[..., None, None] * identity(forms.shape[-1])


def doubt(forms: Floats) -> float:
    """How far a computed eigenvalue can be off, as a fraction of its form's norm."""
    return forms.shape[-1] ** 2 * SLACK


def lens_of(network: Recurrence, meter: Meter) -> Floats:
    """Coordinates in which a direction's length is its effect on later outputs."""
    centred = network.readout - network.readout.mean(axis=0)
    now = later = centred.T @ centred + 1e-100 * np.eye(len(network.start))
    for _ in meter.each(range(32), DOING):
        later = (network.transitions.mT @ later @ network.transitions).sum(axis=0)
        later += 1e-4 * now / np.trace(now)
        later /= np.trace(later)
    values, axes = np.linalg.eigh(later)
    return (axes * np.sqrt(np.maximum(values, 0) + _FAINTEST)).T


def gauges_of(forms: Floats, points: Floats, lens: Floats) -> Floats:
    """For each cone, the unit functional along its axis that is positive at its point."""
    gauges = np.linalg.eigh(lens @ forms @ lens.T)[1][:, :, 0] @ lens
    signs = np.sign(np.vecdot(gauges, points))
    return gauges * (signs / np.sqrt(np.vecdot(gauges, gauges)))[:, None]


def joined(forms: Floats, group: Images, lens: Floats, meter: Meter) -> Floats:
    """For each group, from 0 up, a form above all of its members. Neighbours are joined in rounds."""
    order = group.argsort(kind="stable")
    forms, group = forms[order], group[order]
    while len(group) > group[-1] + 1:
        firsts = (np.arange(len(group)) - group.searchsorted(group)) % 2 == 0
        (seconds,) = (~firsts).nonzero()
        forms[seconds - 1] = in_blocks(
            partial(_above, lens=lens), meter, forms[seconds - 1], forms[seconds]
        )
        forms, group = forms[firsts], group[firsts]
    return forms


def _above(left: Floats, right: Floats, lens: Floats) -> Floats:
    """The mean plus the absolute value of half the difference, in a metric fitted to the cone.

    Whatever rounding does to that, the result is then raised until it is seen to be above both.
    """
    mean, half = (left + right) / 2, (left - right) / 2
    values, axes = np.linalg.eigh(lens @ mean @ lens.T)
    half = axes.mT @ lens @ half @ lens.T @ axes
    metric = np.abs(values)
    axis, widths = metric[:, :1], metric[:, 1:]
    tilt = half[:, 1:, 0] ** 2 / np.maximum(axis, 1e-300)
    widths += (tilt + _FLOOR / max(1, widths.shape[1]) * widths).sum(axis=1, keepdims=True)
    axis *= _AXIS_WEIGHT
    metric = np.sqrt(metric + 1e-100)
    gaps, directions = np.linalg.eigh(half / metric[:, :, None] / metric[:, None])
    directions = np.linalg.inv(lens) @ axes @ (metric[:, :, None] * directions)
    above = mean + (directions * np.abs(gaps)[:, None]) @ directions.mT
    above = (above + above.mT) / 2
    both = np.array([left, right])
    shortfall = np.maximum(0, -np.linalg.eigvalsh(above - both)[..., 0].min(axis=0))
    sizes = norms(above) + norms(both).sum(axis=0)
    return raised(above, shortfall + doubt(above) * sizes)

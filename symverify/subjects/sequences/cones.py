"""For how many commands a network's output is the machine's, on every word.

The output ignores the hidden state's length, so the states that words of one length reach in one
machine state are enclosed in a cone. A cone is a symmetric form D with one negative direction:
no functional f with f.D.f < 0 vanishes on it. A command maps D to A D A^T exactly, and any form
above two others encloses both. docs/kinds.md gives the argument.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import general_rounding
from symverify.numerics.formats import Format
from symverify.subjects.sequences.machine import Machine, Recurrence
from symverify.subjects.sequences.magnitudes import Magnitudes

_LONGEST = 20_000
_WORK = 4e9
# Each join trades the cone's angle against its reach in the direction that the two differ.
_AXIS_WEIGHT = 0.6
_FLOOR = 2.0
_FAINTEST = 1e-6
_DOING = "bounding the hidden states"
_DECOMPOSITIONS = 20  # multiplications, in cubes of the size, that joining two forms takes


def safe_depths(network: Recurrence, machine: Machine, form: Format, meter: Meter) -> Iterator[int]:
    """Yield 1, 2, 3, ... for as long as every word of that length gives the machine's output.

    Each reached state has a cone, and a point in it that tells its two halves apart.
    """
    transitions, readout, size = network.transitions, network.readout, len(network.start)
    deepest = _affordable_depth(network, machine, meter)
    scales = _in_blocks(
        lambda part: np.linalg.norm(np.abs(part), 2, axis=(1, 2)), meter, transitions
    )
    sizes = np.linalg.norm(readout, axis=1)
    errors, readout_errors = (_rounding(part, size, form) for part in (scales, sizes))
    limits = 2.0**form.scale * size**0.5, form.largest / (2 * max(1, scales.max(), sizes.max()))
    lens = _lens(network, meter)

    length = np.linalg.norm(network.start[None], axis=1)
    states, points = np.zeros(1, np.intp), network.start[None] / length
    forms = 2.0**-44 * np.eye(size) - points[:, :, None] * points[:, None]
    magnitudes = Magnitudes.of(forms, points, length, length)
    if not magnitudes.within(*limits):
        return
    for depth in range(1, deepest + 1):
        meter.tick(f"{_DOING} ({depth:,} commands)")
        states = machine.moves[:, states].ravel()
        moved = _moved(forms, points, transitions, _blur(scales, errors), lens, meter)
        if moved is None:
            return
        forms, points = moved
        reached, first, group = np.unique(states, return_index=True, return_inverse=True)
        forms = _joined(forms, group, lens, meter)
        gauges = _in_blocks(partial(_gauges, lens=lens), meter, forms, points[first])
        by_command = group.reshape(len(transitions), -1)
        magnitudes = magnitudes.after(transitions, errors, by_command, forms, gauges)
        outputs = machine.outputs[reached]
        if not (
            magnitudes.within(*limits) and _outputs_hold(readout, readout_errors, outputs, forms)
        ):
            return
        if ((points @ readout.T).argmax(axis=1) != outputs[group]).any():
            return  # a margin that cannot vanish has the wrong sign on a part that was joined
        yield depth
        states, points = reached, points[first]


def _affordable_depth(network: Recurrence, machine: Machine, meter: Meter) -> int:
    size, labels = len(network.start), len(network.readout)
    meter.reserve(64 * machine.moves.size * size * max(size, labels), _DOING)
    meter.expect(_DECOMPOSITIONS * size**3, _DOING)
    cost = machine.moves.size * (_DECOMPOSITIONS * size**3 + labels * size**2)
    return max(2 * machine.radius, min(_LONGEST, int(_WORK / cost)))


def _in_blocks(function: Callable[..., Floats], meter: Meter, *stacks: Floats) -> Floats:
    """`function`, which treats each item of the `stacks` alone, with ticks along the way."""
    blocks = meter.blocks(stacks[0], _DOING)
    return np.concatenate([function(*(stack[block] for stack in stacks)) for block in blocks])


def _rounding(norms: Floats, size: int, form: Format) -> Floats:
    """What rounding, the executor's and that done here, adds to linear maps of those `norms`."""
    return (general_rounding(form, size) + size * 2.0**-46) * norms + size**2 * form.underflow


def _moved(
    forms: Floats, points: Floats, transitions: Floats, blur: Floats, lens: Floats, meter: Meter
) -> tuple[Floats, Floats] | None:
    """Each cone and its point after each command, rescaled. None if one is no longer a cone."""
    size = points.shape[1]
    inflation = blur[:, None] * np.linalg.norm(forms, axis=(1, 2))
    meter.expect(2 * len(transitions) * forms.size * size, _DOING)
    forms = transitions[:, None] @ forms @ transitions.mT[:, None]
    forms = (forms + inflation[..., None, None] * np.eye(size)).reshape(-1, size, size)
    points = (points @ transitions.mT).reshape(-1, size)
    lengths = np.linalg.norm(points, axis=1)
    if not (np.isfinite(forms).all() and lengths.all()):
        return None
    axes = -_in_blocks(lambda part: np.linalg.eigvalsh(lens @ part @ lens.T)[:, 0], meter, forms)
    return (forms / axes[:, None, None], points / lengths[:, None]) if (axes > 0).all() else None


def _gauges(forms: Floats, points: Floats, lens: Floats) -> Floats:
    """For each cone, the unit functional along its axis that is positive at its point."""
    gauges = np.linalg.eigh(lens @ forms @ lens.T)[1][:, :, 0] @ lens
    signs = np.sign((gauges * points).sum(axis=1))
    return gauges * (signs / np.linalg.norm(gauges, axis=1))[:, None]


def _blur(size: Floats, error: Floats) -> Floats:
    """With |A| <= size and |E| <= error, (A + E) D (A + E)^T is at most A D A^T plus this times |D|."""
    return (2 * size + error) * error * 1.001


def _lens(network: Recurrence, meter: Meter) -> Floats:
    """Coordinates in which a direction's length is its effect on later outputs."""
    centred = network.readout - network.readout.mean(axis=0)
    now = later = centred.T @ centred + 1e-100 * np.eye(len(network.start))
    for _ in meter.each(range(32), _DOING):
        later = (network.transitions.mT @ later @ network.transitions).sum(axis=0)
        later += 1e-4 * now / np.trace(now)
        later /= np.trace(later)
    values, axes = np.linalg.eigh(later)
    return (axes * np.sqrt(np.maximum(values, 0) + _FAINTEST)).T


def _outputs_hold(readout: Floats, errors: Floats, outputs: Images, forms: Floats) -> bool:
    """Whether, on each cone, the margin of its output over each other label cannot vanish."""
    margins = readout[outputs][:, None] - readout
    sizes = np.linalg.norm(readout, axis=1)
    slack = _blur(sizes[outputs][:, None] + sizes, errors[outputs][:, None] + errors)
    values = ((margins @ forms) * margins).sum(axis=2)
    values += slack * np.linalg.norm(forms, axis=(1, 2))[:, None]
    values[np.arange(len(outputs)), outputs] = -1
    return bool((values < 0).all())


def _joined(forms: Floats, group: Images, lens: Floats, meter: Meter) -> Floats:
    """For each group, a form above all of its members. Neighbours are joined in rounds."""
    order = np.argsort(group, kind="stable")
    forms, group = forms[order], group[order]
    while True:
        place = np.arange(len(group)) - np.searchsorted(group, group)
        seconds = np.flatnonzero(place % 2)
        if not len(seconds):
            return forms
        forms[seconds - 1] = _in_blocks(
            partial(_above, lens=lens), meter, forms[seconds - 1], forms[seconds]
        )
        forms, group = forms[place % 2 == 0], group[place % 2 == 0]


def _above(left: Floats, right: Floats, lens: Floats) -> Floats:
    """The mean plus the absolute value of half the difference, in a metric fitted to the cone.

    Whatever rounding does to that, the result is then raised until it is seen to be above both.
    """
    mean, half = (left + right) / 2, (left - right) / 2
    values, axes = np.linalg.eigh(lens @ mean @ lens.T)
    half = axes.mT @ lens @ half @ lens.T @ axes
    widths = np.abs(values[:, 1:])
    tilt = half[:, 1:, 0] ** 2 / np.maximum(np.abs(values[:, :1]), 1e-300)
    widths = widths + tilt.sum(axis=1, keepdims=True) + _FLOOR * widths.mean(axis=1, keepdims=True)
    metric = np.sqrt(np.hstack([_AXIS_WEIGHT * np.abs(values[:, :1]), widths]) + 1e-100)
    gaps, directions = np.linalg.eigh(half / metric[:, :, None] / metric[:, None])
    directions = np.linalg.inv(lens) @ axes @ (metric[:, :, None] * directions)
    joined = mean + (directions * np.abs(gaps)[:, None]) @ directions.mT
    joined = (joined + joined.mT) / 2
    shortfall = np.maximum(
        0, -np.linalg.eigvalsh(np.stack([joined - left, joined - right]))[..., 0].min(axis=0)
    )
    sizes = sum(np.linalg.norm(form, axis=(1, 2)) for form in (joined, left, right))
    lift = shortfall + len(joined[0]) ** 2 * 2.0**-46 * sizes
    return joined + lift[:, None, None] * np.eye(len(joined[0]))

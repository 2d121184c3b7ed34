"""Cones that hold every hidden state that the words of one length reach, and one command's step.

The output ignores the hidden state's length, so the states that words of one length reach in one
machine state are enclosed in a cone. A cone is a symmetric form D with one negative direction:
no functional f with f.D.f < 0 vanishes on it. A command maps D to A D A^T exactly, and any form
above two others encloses both. docs/soundness/sequences.md gives the argument.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import general_rounding
from symverify.numerics.formats import Format
from symverify.subjects.sequences.cones.forms import (
    DOING,
    SLACK,
    doubt,
    gauges_of,
    in_blocks,
    joined,
    lens_of,
    lower_triangle,
    norms,
    raised,
)
from symverify.subjects.sequences.cones.magnitudes import Gains, Magnitudes, ratios, reach_of
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Recurrence

_NORM_MARGIN = 1 + 2.0**-20  # keeps a norm a strict bound once it is rounded to float32
_MARGIN = 1.001  # covers the rounding of a bound, and of a unit vector's length
_START_WIDTH = 2.0**-44


@dataclass(frozen=True, eq=False)
class Cones:
    """One for each of `states`. On each, `|h| <= reach * (gauge @ h)`."""

    states: Images
    forms: Floats
    gauges: Floats
    reach: Floats

    @classmethod
    def of(cls, states: Images, forms: Floats, gauges: Floats) -> "Cones":
        return cls(states, forms, gauges, reach_of(forms, gauges))

    @property
    def entries(self) -> Floats:
        """The forms' lower triangles, row by row."""
        return self.forms[:, lower_triangle(self.forms.shape[1])].ravel()


@dataclass(frozen=True, eq=False)
class Step:
    """Each cone, moved by each command and multiplied by its scale, lies in one of `cones`."""

    scales: Floats
    cones: Cones
    gains: Gains

    @property
    def numbers(self) -> list[Floats]:
        return [self.scales.ravel(), self.cones.gauges.ravel(), self.cones.entries]


class Stepper:
    """Moves cones as `network` does in `form`. What it gives is exact in the type `storage`."""

    def __init__(self, network: Recurrence, machine: Machine, form: Format, meter: Meter) -> None:
        self.network, self.machine, self.meter = network, machine, meter
        self.storage: Any = np.float64 if form.name == "float64" else np.float32
        size = len(network.start)
        self.norms = self.stored(in_blocks(_spectral_norms, meter, network.transitions))
        plain, absolute = self.norms.T
        rows = np.linalg.norm(network.readout, axis=1)
        relative = general_rounding(form, size) + size * SLACK
        self._errors = relative * absolute + size**2 * form.underflow
        self._blurs = _blur(plain, self._errors) + size * SLACK * absolute**2
        self._rows, self._row_errors = rows, relative * rows + size**2 * form.underflow
        largest = form.largest / (2 * max(1, absolute.max(), rows.max()))
        self._limits = 2.0**form.scale * size**0.5 * _MARGIN, largest
        self.lens = lens_of(network, meter)

    def stored(self, values: NDArray[Any]) -> Floats:
        return values.astype(self.storage).astype(np.float64)

    def lifts(self, forms: Floats) -> Floats:
        """More than storing each form can lower it."""
        return (np.finfo(self.storage).epsneg + doubt(forms)) * _MARGIN * norms(forms)

    def stored_above(self, forms: Floats) -> Floats:
        return self.stored(raised((forms + forms.mT) / 2, self.lifts(forms)))

    def start(self) -> tuple[Cones, Magnitudes]:
        length = np.linalg.norm(self.network.start[None], axis=1)
        unit = self.network.start[None] / length
        forms = raised(-unit[:, :, None] * unit[:, None], np.array([_START_WIDTH]))
        return Cones.of(np.zeros(1, np.intp), forms, unit), Magnitudes(length, length)

    def step(self, cones: Cones, like: Step | None = None) -> Step | None:
        """The cones one command later, if their outputs hold. `like` gives the scales and gauges."""
        moved, group = self.moved(cones), self.group(cones)
        if not np.isfinite(moved).all():
            return None
        scales = like.scales if like else self.scales(moved)
        if not ((scales > 0) & (scales < np.inf)).all():
            return None
        scaled = (moved * scales[..., None, None]).reshape(-1, *moved.shape[2:])
        forms = self.stored_above(joined(scaled, group.ravel(), self.lens, self.meter))
        if not np.isfinite(forms).all():
            return None
        states = np.empty(len(forms), np.intp)
        states[group] = self.machine.moves[:, cones.states]
        after = Cones.of(
            states, forms, like.cones.gauges if like else self._gauges(cones, forms, group)
        )
        if not self.outputs_hold(after):
            return None
        return Step(scales, after, self.gains(cones, after, group))

    def group(self, cones: Cones) -> Images:
        """By command and cone, the place of the next state among those that are reached."""
        targets = self.machine.moves[:, cones.states]
        reached = np.zeros(len(self.machine.outputs), np.intp)
        reached[targets] = 1
        return reached.cumsum()[targets] - 1

    def moved(self, cones: Cones) -> Floats:
        """By command and cone, a form that holds the next hidden state however it is rounded."""
        transitions, forms = self.network.transitions, cones.forms
        self.meter.expect(2 * len(transitions) * forms.size * forms.shape[1], DOING)
        lifts = self._blurs[:, None] * norms(forms)
        return raised(transitions[:, None] @ forms @ transitions.mT[:, None], lifts)

    def scales(self, moved: Floats) -> Floats:
        """The factors that give every cone an axis of one length, as a join needs."""
        lens, forms = self.lens, moved.reshape(-1, *moved.shape[2:])
        axes = in_blocks(
            lambda part: np.linalg.eigvalsh(lens @ part @ lens.T)[:, 0], self.meter, forms
        )
        return self.stored(-1 / axes).reshape(moved.shape[:2])

    def gains(self, before: Cones, after: Cones, group: Images) -> Gains:
        pulled_back = (after.gauges[group] @ self.network.transitions).swapaxes(0, 1)
        middle, radius = ratios(before.forms, before.gauges, pulled_back)
        radius = radius.T + _MARGIN * self._errors[:, None] * before.reach
        return Gains(group, middle.T - radius, middle.T + radius, after.reach)

    def in_range(self, magnitudes: Magnitudes, reach: Floats) -> bool:
        """Whether nothing overflows, and underflow is as small as the errors allow for."""
        return magnitudes.within(reach, *self._limits)

    def outputs_hold(self, cones: Cones) -> bool:
        """Whether, on each cone, its output's margin over each other label is positive.

        The margin cannot vanish there, and `margin.D.gauge < 0` gives it the gauge's sign.
        """
        readout, outputs = self.network.readout, self.machine.outputs[cones.states]
        margins = readout[outputs][:, None] - readout
        sizes, errors = (part[outputs][:, None] + part for part in (self._rows, self._row_errors))
        pulled = margins @ cones.forms
        values = np.vecdot(pulled, margins) + _blur(sizes, errors) * norms(cones.forms)[:, None]
        values = np.maximum(values, (pulled @ cones.gauges[:, :, None])[..., 0])
        values[np.arange(len(outputs)), outputs] = -1
        return bool((values < 0).all())

    def _gauges(self, before: Cones, forms: Floats, group: Images) -> Floats:
        """Each is positive where the centre of a cone from `before` lands."""
        centres = -(before.forms @ before.gauges[:, :, None])[..., 0]
        points = np.empty(forms.shape[:2])
        points[group] = centres @ self.network.transitions.mT
        return self.stored(in_blocks(partial(gauges_of, lens=self.lens), self.meter, forms, points))


def _spectral_norms(matrices: Floats) -> Floats:
    """For each matrix, bounds on its norm and on that of its absolute values."""
    both = np.stack([matrices, np.abs(matrices)], axis=1)
    return np.linalg.norm(both, 2, axis=(2, 3)) * _NORM_MARGIN


def _blur(size: Floats, error: Floats) -> Floats:
    """With |A| <= size and |E| <= error, (A + E) D (A + E)^T is at most A D A^T plus this times |D|."""
    return (2 * size + error) * error * _MARGIN

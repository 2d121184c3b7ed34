"""Bounds on the hidden state's length, which cones ignore but overflow and underflow do not."""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.io.arrays import Floats

_SLACK = 1e-6


@dataclass(frozen=True)
class Magnitudes:
    """On cone `i`, `low[i] <= gauges[i] @ h <= high[i]` and `|h| <= reach[i] * (gauges[i] @ h)`."""

    forms: Floats
    gauges: Floats
    reach: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, forms: Floats, gauges: Floats, low: Floats, high: Floats) -> "Magnitudes":
        """`gauges` are unit functionals that are positive on the cones."""
        coordinates = np.broadcast_to(np.eye(gauges.shape[1]), forms.shape)
        middle, radius = _ratios(forms, gauges, coordinates)
        return cls(forms, gauges, np.linalg.norm(np.abs(middle) + radius, axis=1), low, high)

    def after(
        self, transitions: Floats, errors: Floats, group: Images, forms: Floats, gauges: Floats
    ) -> "Magnitudes":
        """Command `c` errs by `errors[c] * |h|` and takes cone `i` into cone `group[c, i]`."""
        middle, radius = _ratios(
            self.forms, self.gauges, (gauges[group] @ transitions).swapaxes(0, 1)
        )
        radius = radius.T + errors[:, None] * self.reach
        low, high = np.full(len(forms), np.inf), np.zeros(len(forms))
        np.minimum.at(low, group, (middle.T - radius) * self.low)
        np.maximum.at(high, group, (middle.T + radius) * self.high)
        return Magnitudes.of(forms, gauges, low, high)

    def within(self, least: float, most: float) -> bool:
        return bool((self.low >= least).all() and (self.high * self.reach <= most).all())


def _ratios(forms: Floats, gauges: Floats, functionals: Floats) -> tuple[Floats, Floats]:
    """The middle and radius of `(u @ h) / (g @ h)` over each cone.

    `u - t * g` can vanish on the cone only for `t` between the roots of a quadratic.
    """
    pulled = forms @ gauges[:, :, None]
    a, b = (gauges[:, None] @ pulled)[:, 0], (functionals @ pulled)[..., 0]
    c = ((functionals @ forms) * functionals).sum(axis=2)
    spread = np.sqrt(np.maximum(b * b - a * c, 0)) + _SLACK * (np.abs(b) + np.sqrt(np.abs(a * c)))
    return b / a, np.where(a < 0, spread / np.abs(a), np.inf)

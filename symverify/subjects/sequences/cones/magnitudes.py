"""Bounds on the hidden state's length, which cones ignore but overflow and underflow do not.

A cone's gauge `g` is a functional that is positive on it, and `g @ h` stands for the length.
"""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.io.arrays import Floats
from symverify.subjects.sequences.cones.forms import SLACK, identity, norms

_ROOT_SLACK = 1e-6  # far more than the square root of float64's rounding
_UNDERFLOW = 2.0**-300


@dataclass(frozen=True)
class Gains:
    """Command `c` takes cone `i` into cone `group[c, i]`, and multiplies the gauge by between
    `least[c, i]` and `most[c, i]`. There, `|h|` is at most `reach` times the gauge."""

    group: Images
    least: Floats
    most: Floats
    reach: Floats

    def either(self, other: "Gains") -> "Gains":
        """The gains on every blend of two sets of cones that share their gauges."""
        least, most = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        return Gains(self.group, least, most, np.maximum(self.reach, other.reach))


@dataclass(frozen=True)
class Magnitudes:
    """On cone `i`, the gauge is between `low[i]` and `high[i]`."""

    low: Floats
    high: Floats

    def after(self, gains: Gains) -> "Magnitudes":
        low, high = np.full(len(gains.reach), np.inf), np.zeros(len(gains.reach))
        np.minimum.at(low, gains.group, gains.least * self.low)
        np.maximum.at(high, gains.group, gains.most * self.high)
        return Magnitudes(low, high)

    def within(self, reach: Floats, least: float, most: float) -> bool:
        return bool(self.low.min() >= least and (self.high * reach).max() <= most)


def reach_of(forms: Floats, gauges: Floats) -> Floats:
    """The most that `|h| / (g @ h)` can be on each cone."""
    middle, radius = ratios(forms, gauges, identity(gauges.shape[1]))
    extents = np.abs(middle) + radius
    return np.sqrt(np.vecdot(extents, extents))


def ratios(forms: Floats, gauges: Floats, functionals: Floats) -> tuple[Floats, Floats]:
    """The middle and radius of `(u @ h) / (g @ h)` over each cone.

    `u - t * g` can vanish on the cone only for `t` between the roots of a quadratic. Raising its first
    and last coefficients covers the rounding of all three.
    """
    slack = gauges.shape[1] * SLACK * norms(forms)[:, None]
    pulled = forms @ gauges[:, :, None]
    a = (gauges[:, None] @ (pulled + (slack * gauges)[:, :, None]))[:, 0]
    middle = (functionals @ pulled)[..., 0] / a
    product = np.vecdot(functionals @ forms + slack[:, None] * functionals, functionals) / a
    radius = np.sqrt(np.maximum(middle * middle - product, 0))
    radius += _ROOT_SLACK * (np.abs(middle) + np.sqrt(np.abs(product))) + _UNDERFLOW
    return middle, np.where(a < 0, radius, np.inf)

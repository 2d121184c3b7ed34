"""The functions of one number that a cell may apply, and how close each is to a line on a range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from symverify.io.arrays import Floats

Map = Callable[[Floats], Floats]

# Torch's functions are taken to err by no more than this many roundings of their result, or of 1.
ACCURACY = 16
_OWN_ERROR = 2.0**-47  # of NumPy's functions and the sums below, with room for the checker's
_LEAST_WIDTH = 1e-300


@dataclass(frozen=True)
class Function:
    """Less a line of some slope, it is least and greatest at the ends of a range or at its `bends`.

    With no `bends` it is a wave, or a jump. Its error is measured against its size plus `floor`.
    """

    value: Map
    bends: Callable[[Floats], Sequence[Floats | float]] | None
    floor: float = 0
    is_monotone: bool = True
    roundings: int = ACCURACY


def _both(place: Floats) -> list[Floats]:
    return [place, -place]


def _tanh_bend(slope: Floats) -> Floats:
    return np.arccosh(1 / np.sqrt(np.clip(slope, 0, 1)))


def _erf(x: Floats) -> Floats:
    from scipy.special import erf

    found: Floats = erf(x)
    return found


def _erf_bend(slope: Floats) -> Floats:
    return np.sqrt(-np.log(np.clip(slope * np.sqrt(np.pi) / 2, 0, 1)))


def _logit(share: Floats) -> Floats:
    share = np.clip(share, 0, 1)
    return np.log(share) - np.log1p(-share)


FUNCTIONS = {
    "tanh": Function(np.tanh, lambda a: _both(_tanh_bend(a)), 1),
    "sigmoid": Function(
        lambda x: np.tanh(x * 0.5) * 0.5 + 0.5, lambda a: _both(2 * _tanh_bend(4 * a)), 1
    ),
    "erf": Function(_erf, lambda a: _both(_erf_bend(a)), 1),
    "softplus": Function(lambda x: np.logaddexp(0, x), lambda a: [_logit(a)], 1),
    "exp": Function(np.exp, lambda a: [np.log(np.abs(a))]),
    "log": Function(np.log, lambda a: [1 / np.abs(a)], 1),
    "log1p": Function(np.log1p, lambda a: [1 / np.abs(a) - 1], 1),
    "sqrt": Function(np.sqrt, lambda a: [0.25 / (a * a)], roundings=2),
    # The root of a sum of squares, which only its enclosure can take below zero.
    "length": Function(
        lambda x: np.sqrt(np.maximum(x, 0)), lambda a: [0.25 / (a * a), 0.0], roundings=2
    ),
    "rsqrt": Function(lambda x: 1 / np.sqrt(x), lambda a: [np.abs(2 * a) ** (-2 / 3)], roundings=4),
    "reciprocal": Function(lambda x: 1 / x, lambda a: _both(1 / np.sqrt(np.abs(a))), roundings=1),
    "relu": Function(lambda x: np.maximum(x, 0), lambda _: [0.0], roundings=0),
    "square": Function(np.square, lambda a: [a / 2], is_monotone=False, roundings=1),
    "sin": Function(np.sin, None, 1, is_monotone=False),
    "cos": Function(np.cos, None, 1, is_monotone=False),
    "above": Function(lambda x: np.heaviside(x, 0), None, roundings=0),
    "at least": Function(lambda x: np.heaviside(x, 1), None, roundings=0),
}


def line_through(
    name: str, low: Floats, high: Floats, *, level: bool
) -> tuple[Floats | None, Floats, Floats, Floats]:
    """A slope, and the least and greatest that the function less `slope * x` is; then its greatest size.

    Any slope is sound, and the chord's leaves least. A `level` line has None. NaN stands for undefined.
    """
    function = FUNCTIONS[name]
    if name in ("sin", "cos"):
        return _wave(name, low, high, level)
    ends = [function.value(low), function.value(high)]
    size = np.maximum(np.abs(ends[0]), np.abs(ends[1]))
    if name == "reciprocal":
        size = np.where((low > 0) | (high < 0), size, np.nan)
    slack = _OWN_ERROR * (size + function.floor)
    slope = None
    if function.bends and not (level and function.is_monotone):
        slope = (ends[1] - ends[0]) / np.maximum(high - low, _LEAST_WIDTH) * (not level)
        ends = [ends[0] - slope * low, ends[1] - slope * high]
        for bend in function.bends(slope):
            place = np.clip(bend, low, high)
            ends.append(function.value(place) - slope * place)
        slack += _OWN_ERROR * np.abs(slope) * np.maximum(high, -low)
    least, most = np.minimum(ends[0], ends[1]), np.maximum(ends[0], ends[1])
    for end in ends[2:]:
        least, most = np.minimum(least, end), np.maximum(most, end)
    return None if level else slope, least - slack, most + slack, size


def _wave(
    name: str, low: Floats, high: Floats, level: bool
) -> tuple[Floats | None, Floats, Floats, Floats]:
    """The tangent at the middle, which is off by at most half the square of the distance."""
    middle, reach = (low + high) / 2, (high - low) / 2 + _OWN_ERROR * np.maximum(high, -low)
    value, slope = (np.sin(middle), np.cos(middle))[:: 1 if name == "sin" else -1]
    slope, is_wide = slope if name == "sin" else -slope, reach > 1
    gap = reach * reach / 2 + _OWN_ERROR * (1 + np.abs(middle))
    if level:
        gap, slope = gap + np.abs(slope) * reach, 0 * slope
    slope, value = (
        np.where(is_wide, 0, slope),
        np.where(is_wide, 0 * middle, value - slope * middle),
    )
    gap = np.where(is_wide, 1, gap)
    return None if level else slope, value - gap, value + gap, np.ones_like(value)

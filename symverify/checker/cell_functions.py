"""The functions of one number that a cell may apply, each held between two parallel lines."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# 32 roundings, of the sizes of the value and of the line. Python's functions err by a few, and the
# rest covers the sums here and in `Enclosure.through`. A turning point that is slightly off is the
# true one for a slope that is a few roundings off, so it is covered too.
_LINE_ERROR = 2.0**-48
_LIBRARY_ROUNDINGS = 16
Band = tuple[float, float, float, float]
_NO_BAND = 0.0, math.nan, math.nan, math.nan


@dataclass(frozen=True)
class CellFunction:
    """The machine's result errs by at least `roundings` units of the value's size plus `floor`.

    `turns(slope)` has each place where the derivative passes `slope`, and may have others. Without
    it the function is a jump, or a wave if it has a `derivative`.
    """

    value: Callable[[float], float]
    turns: Callable[[float], Iterable[float]] | None
    roundings: int = _LIBRARY_ROUNDINGS
    floor: float = 0
    derivative: Callable[[float], float] | None = None
    has_pole: bool = False

    def band(self, low: float, high: float, is_level: bool) -> Band:
        """A slope, the least and most that `value(x) - slope * x` is, and a bound on the value's size.

        The last three are NaN if the function may be undefined or overflow.
        """
        if not -math.inf < low <= high < math.inf or (self.has_pole and low <= 0 <= high):
            return _NO_BAND
        try:
            slope, offsets, size = (self._tangent if self.derivative else self._chord)(
                low, high, is_level
            )
        except (ValueError, ArithmeticError):
            return _NO_BAND
        slack = _LINE_ERROR * (size + self.floor + abs(slope) * max(high, -low))
        if not math.isfinite(sum(offsets) + slack):
            return _NO_BAND
        return slope, min(offsets) - slack, max(offsets) + slack, size

    def _chord(self, low: float, high: float, is_level: bool) -> tuple[float, list[float], float]:
        first, last = self.value(low), self.value(high)
        is_level = is_level or self.turns is None or low == high
        slope = 0.0 if is_level else (last - first) / (high - low)
        offsets = [first - slope * low, last - slope * high]
        if self.turns:
            offsets += [self.value(x) - slope * x for x in self.turns(slope) if low < x < high]
        return slope, offsets, max(abs(first), abs(last))

    def _tangent(self, low: float, high: float, is_level: bool) -> tuple[float, list[float], float]:
        """A wave's second derivative is at most 1, which bounds Taylor's remainder."""
        middle = (low + high) / 2
        reach = (high - low) / 2 + _LINE_ERROR * max(high, -low)
        if reach > 1 or self.derivative is None:
            return 0.0, [-1.0, 1.0], 1.0
        value, slope, gap = self.value(middle), self.derivative(middle), reach * reach / 2
        if is_level:
            slope, gap = 0.0, gap + abs(slope) * reach
        return slope, [value - slope * middle - gap, value - slope * middle + gap], 1.0


def _either_side(place: float) -> tuple[float, float]:
    return -place, place


def _tanh_turns(slope: float) -> Iterable[float]:
    """The derivative is `1 / cosh(x)^2`."""
    return _either_side(math.acosh(1 / math.sqrt(slope))) if 0 < slope <= 1 else ()


def _erf_turns(slope: float) -> Iterable[float]:
    share = slope * math.sqrt(math.pi) / 2
    return _either_side(math.sqrt(-math.log(share))) if 0 < share <= 1 else ()


def _root_turns(slope: float) -> Iterable[float]:
    return (0.0, 0.25 / slope / slope) if slope > 0 else ()


CELL_FUNCTIONS = {
    "tanh": CellFunction(math.tanh, _tanh_turns, floor=1),
    "sigmoid": CellFunction(
        lambda x: (1 + math.tanh(x / 2)) / 2,
        lambda slope: [2 * x for x in _tanh_turns(4 * slope)],
        floor=1,
    ),
    "erf": CellFunction(math.erf, _erf_turns, floor=1),
    "softplus": CellFunction(
        lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
        lambda slope: [math.log(slope / (1 - slope))] if 0 < slope < 1 else [],
        floor=1,
    ),
    "exp": CellFunction(math.exp, lambda slope: [math.log(slope)] if slope > 0 else []),
    "log": CellFunction(math.log, lambda slope: [1 / slope] if slope > 0 else [], floor=1),
    "log1p": CellFunction(math.log1p, lambda slope: [1 / slope - 1] if slope > 0 else [], floor=1),
    "sqrt": CellFunction(math.sqrt, _root_turns, 2),
    "length": CellFunction(lambda x: math.sqrt(max(x, 0)), _root_turns, 2),
    "rsqrt": CellFunction(
        lambda x: 1 / math.sqrt(x),
        lambda slope: [math.pow(-2 * slope, -2 / 3)] if slope < 0 else [],
        4,
    ),
    "reciprocal": CellFunction(
        lambda x: 1 / x,
        lambda slope: _either_side(1 / math.sqrt(-slope)) if slope < 0 else (),
        1,
        has_pole=True,
    ),
    "relu": CellFunction(lambda x: max(x, 0.0), lambda _: [0.0], 0),
    "square": CellFunction(lambda x: x * x, lambda slope: [slope / 2], 1),
    "sin": CellFunction(math.sin, None, floor=1, derivative=math.cos),
    "cos": CellFunction(math.cos, None, floor=1, derivative=lambda x: -math.sin(x)),
    "above": CellFunction(lambda x: float(x > 0), None, 0),
    "at least": CellFunction(lambda x: float(x >= 0), None, 0),
}

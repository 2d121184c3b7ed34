"""For every entry of a value, bounds that hold over the reals, and whether it is defined at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from symverify.budget import Meter
from symverify.graph.lowering import shifted, tested
from symverify.graph.primitives import Value, beneath
from symverify.numerics import intervals
from symverify.numerics.intervals import DOWN, UP, Array

FINITE, MASKED, UNDEFINED = range(3)  # a masked entry is finite or minus infinity

_FIXED_RANGES = {
    "sigmoid": (0, 1),
    "hardsigmoid": (0, 1),
    "atan": (-2, 2),
    **dict.fromkeys(("tanh", "sin", "cos", "erf"), (-1, 1)),
    **dict.fromkeys(("exp", "softplus", "sqrt", "rsqrt"), (0, UP)),
}
_INCREASING: dict[str, Callable[[Array], Array]] = {
    "exp": np.exp,
    "sqrt": np.sqrt,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


@dataclass(frozen=True)
class Range:
    """Arrays that broadcast to a value's shape. The first three speak of its finite entries.

    `floors[axes]` is a lower bound on every sum along `axes` of a value that is never negative.
    """

    low: Array = field(default_factory=lambda: np.array(DOWN))
    high: Array = field(default_factory=lambda: np.array(UP))
    nonzero: Array = field(default_factory=lambda: np.array(False))
    state: Array = field(default_factory=lambda: np.array(FINITE))
    floors: dict[tuple[int, ...], float] = field(default_factory=dict)

    @property
    def ends(self) -> tuple[Array, Array]:
        return self.low, self.high

    @property
    def positive(self) -> Array:
        return (self.low >= 0) & self.nonzero


def _range(low: Any, high: Any, nonzero: Any = False, state: Any = FINITE, **more: Any) -> Range:
    return Range(
        np.asarray(low, float),
        np.asarray(high, float),
        np.asarray(nonzero),
        np.asarray(state),
        **more,
    )


class Ranges:
    """The range of each value beneath `roots`, where the sources in `non_negative` are so.

    `sharpen(self, value)` may raise a value's lower bounds before later values use them.
    """

    def __init__(
        self,
        roots: Sequence[Value],
        non_negative: Sequence[Value],
        meter: Meter,
        sharpen: Callable[["Ranges", Value], None] | None = None,
    ) -> None:
        self.values = beneath(roots)
        self.known: dict[Value, Range] = {}
        for value in self.values:
            meter.tick("bounding the module's values")
            with np.errstate(all="ignore"):
                found = _range(0, UP) if value in non_negative else self._of(value)
            self.known[value] = _tidied(found, value)
            if sharpen:
                sharpen(self, value)

    def __getitem__(self, value: Value) -> Range:
        return self.known[value]

    def first_undefined(self, root: Value) -> Value | None:
        """The operation from which NaN or infinity may reach `root`."""
        if not self[root].state.any():
            return None
        doubtful = beneath([root], lambda value: bool(self[value].state.any()))
        return next((v for v in doubtful if (self[v].state == UNDEFINED).any()), root)

    def plain(self, value: Value) -> Value:
        """A value that broadcasts to the same entries, past maxima whose winner is known."""
        while True:
            if value.kind == "move" and value.detail.expands:
                (value,) = value.operands
            elif value.kind == "max" and (winner := self._winner(value)) is not None:
                value = winner
            else:
                return value

    def simplex(self, value: Value) -> tuple[int, ...] | None:
        """The axes along which `value` sums to 1, if it is built to."""
        if value.kind != "div":
            return None
        defined = value.operands[2].detail is None and not self[value].state.any()
        return self._normalises(value) if defined else None

    def _winner(self, maximum: Value) -> Value | None:
        for a, b in (maximum.operands, maximum.operands[::-1]):
            finite = not (self[a].state.any() or self[b].state.any())
            if finite and a.shape == maximum.shape and (self[a].low >= self[b].high).all():
                return a
        return None

    def _normalises(self, quotient: Value) -> tuple[int, ...] | None:
        """The axes, if `quotient` divides a value by its own sum along them."""
        numerator, divisor = map(self.plain, quotient.operands[:2])
        if divisor.kind != "sum" or numerator.shape != quotient.shape:
            return None
        return (
            divisor.detail
            if self.plain(divisor.operands[0]) is numerator
            and divisor.operands[0].shape == numerator.shape
            else None
        )

    def _of(self, value: Value) -> Range:
        parts = [self[operand] for operand in value.operands]
        match value.kind:
            case "constant":
                return _constant(value.detail)
            case "move":
                return _moved(value, parts)
            case "add":
                return _added(value, *parts)
            case "mul":
                return _multiplied(value, *parts)
            case "reciprocal":
                return _reciprocal(value, parts[0])
            case "div":
                return _divided(value, parts[0], parts[1], parts[2], self._normalises(value))
            case "max":
                if (winner := self._winner(value)) is not None:
                    return self[winner]
                return _larger(value, *parts)
            case "where":
                return _chosen(value, *parts[1:])
            case "function":
                return _function(value, parts[0])
            case "cast":
                return parts[0]
            case "sum" | "amax" | "logsumexp" | "softmax" | "hardmax":
                return _along(value, parts[0])
            case "unknown":
                return Range(state=np.array(UNDEFINED))
        if not value.dtype.is_floating_point:
            return Range()
        state = np.array(UNDEFINED if any(part.state.any() for part in parts) else FINITE)
        signed = value.kind not in ("matmul", "scatter") or any((p.low < 0).any() for p in parts)
        return _range(DOWN if signed else 0, UP, state=state)


def _tidied(found: Range, value: Value) -> Range:
    """Entries that are all alike are kept once, so that most ranges cost nothing."""
    low, high, state = found.low, found.high, found.state
    if value.dtype == torch.bool:
        low, high = np.maximum(low, 0), np.minimum(high, 1)
    unbounded = np.isnan(low) | np.isnan(high) | (state == UNDEFINED)
    low, high = np.where(unbounded, DOWN, low), np.where(unbounded, UP, high)
    nonzero = (found.nonzero | (low > 0) | (high < 0)) & ~unbounded
    arrays = (low, high, nonzero, state)
    once = [np.array(a.flat[0]) if a.size and (a == a.flat[0]).all() else a for a in arrays]
    return _range(*once, floors=found.floors)


def _strict(*parts: Range) -> Array:
    """The state of an operation that needs finite operands."""
    return np.where(sum(part.state for part in parts) > 0, UNDEFINED, FINITE)


def _constant(values: Array) -> Range:
    near = values.astype(float)
    state = np.where(near == DOWN, MASKED, np.where(np.isfinite(near), FINITE, UNDEFINED))
    slack = np.where(np.abs(near) > 2**53, np.abs(near) * 2.0**-52, 0) * (values.dtype.kind != "f")
    low, high = np.where(state, DOWN, near - slack), np.where(state, UP, near + slack)
    return _range(low, high, state=state)


def _moved(value: Value, parts: list[Range]) -> Range:
    def moved(arrays: list[Array]) -> Array:
        alike = all(array.ndim == 0 and array == arrays[0] for array in arrays)
        return arrays[0] if alike else value.moved(arrays)

    names = ("low", "high", "nonzero", "state")
    return _range(*(moved([getattr(part, name) for part in parts]) for name in names))


def _added(value: Value, a: Range, b: Range) -> Range:
    low, high = intervals.plus(a.low, b.low, DOWN), intervals.plus(a.high, b.high, UP)
    one_sign = ((a.low >= 0) & (b.low >= 0)) | ((a.high <= 0) & (b.high <= 0))
    if shifted(value, "amax") or shifted(value, "logsumexp"):
        high = np.minimum(high, 0)
    return _range(low, high, one_sign & (a.nonzero | b.nonzero), np.maximum(a.state, b.state))


def _multiplied(value: Value, a: Range, b: Range) -> Range:
    low, high = intervals.product(a.ends, b.ends)
    if value.operands[0] is value.operands[1]:
        low = np.maximum(low, 0)
    keeps_a, keeps_b = (other.positive & (other.state == FINITE) for other in (b, a))
    state = np.where(keeps_a, a.state, np.where(keeps_b, b.state, _strict(a, b)))
    return _range(low, high, a.nonzero & b.nonzero, state)


def _reciprocal(value: Value, a: Range) -> Range:
    above, below = a.low >= 0, a.high <= 0
    low = np.where(above, intervals.inverse(np.abs(a.high), DOWN), DOWN)
    low = np.where(below & ~above, -intervals.inverse(np.abs(a.high), UP), low)
    high = np.where(above, intervals.inverse(np.abs(a.low), UP), np.where(below, 0, UP))
    defined = (a.nonzero | (value.detail is not None)) & (a.state == FINITE)
    empty = above & below  # a guarded zero, whose reciprocal is never selected
    low, high = np.where(empty, DOWN, low), np.where(empty, UP, high)
    return _range(low, high, True, np.where(defined, FINITE, UNDEFINED))


def _divided(
    value: Value, a: Range, divisor: Range, reciprocal: Range, axes: tuple[int, ...] | None
) -> Range:
    """A part of a sum of parts that are not negative is at most that sum."""
    found = _multiplied(value, a, reciprocal)
    if (a.low < 0).any() or found.state.any() or value.operands[2].detail is not None:
        return found
    if value.operands[0].shape != value.shape or not divisor.positive.all():
        return found
    least = reciprocal.low.min()
    floors = {
        along: float(intervals.times(np.array(floor), least, DOWN))
        for along, floor in a.floors.items()
    }
    if axes is not None:
        return replace(found, high=np.minimum(found.high, 1), floors=floors | {axes: 1.0})
    return replace(found, floors=floors)


def _larger(value: Value, a: Range, b: Range) -> Range:
    lows = (np.where(part.state == FINITE, part.low, DOWN) for part in (a, b))
    low = np.maximum(*lows)
    first, second = value.operands
    state = np.where(
        np.maximum(a.state, b.state) == UNDEFINED, UNDEFINED, np.minimum(a.state, b.state)
    )
    nonzero = (a.positive & (a.state == FINITE)) | (b.positive & (b.state == FINITE))
    if second.kind == "mul" and second.operands[0] is first and second.operands[1].is_number(-1):
        low, nonzero = np.maximum(low, 0), a.nonzero
    return _range(low, np.maximum(a.high, b.high), nonzero | (a.nonzero & b.nonzero), state)


def _chosen(value: Value, *branches: Range) -> Range:
    condition, *operands = value.operands
    narrowed = []
    for holds, operand, part in zip((True, False), operands, branches):
        least, most, nonzero = tested(condition, operand, holds)
        low, high = np.maximum(part.low, least), np.minimum(part.high, most)
        narrowed.append(_range(low, high, part.nonzero | nonzero, part.state))
    a, b = narrowed
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return _range(low, high, a.nonzero & b.nonzero, np.maximum(a.state, b.state))


def _function(value: Value, a: Range) -> Range:
    name = value.detail
    low, high = map(np.array, _FIXED_RANGES.get(name, (DOWN, UP)))
    if name in _INCREASING:
        least = np.where(a.state == FINITE, a.low, DOWN)
        low = np.fmax(low, intervals.positive(_INCREASING[name](least), DOWN))
        high = np.fmin(high, intervals.positive(_INCREASING[name](a.high), UP))
    domains = {"sqrt": a.low >= 0, "log1p": a.low > -1}
    defined = domains.get(name, a.positive if name.startswith(("log", "rsqrt")) else True)
    to_zero = name in ("exp", "sigmoid", "softplus")  # from minus infinity
    state = np.where(defined & (a.state <= (MASKED if to_zero else FINITE)), FINITE, UNDEFINED)
    nonzero = a.state == FINITE if to_zero else name in ("sqrt", "rsqrt") and a.nonzero
    peak = shifted(value.operands[0], "amax") if name == "exp" and not state.any() else None
    return _range(low, high, nonzero, state, floors={peak[1]: 1.0} if peak else {})


def _along(value: Value, a: Range) -> Range:
    axes, shape = value.detail, value.operands[0].shape
    low, high, nonzero, state = (np.broadcast_to(x, shape) for x in (*a.ends, a.nonzero, a.state))
    worst = state.max(axes, keepdims=True)
    if value.kind == "sum":
        least = intervals.total(low, axes, DOWN)
        one_sign = (low >= 0).all(axes, keepdims=True)
        floors = [floor for along, floor in a.floors.items() if set(along) <= set(axes)]
        least = np.maximum(
            np.where(one_sign, np.maximum(least, 0), least), max(floors, default=DOWN)
        )
        some = one_sign & nonzero.any(axes, keepdims=True)
        return _range(least, intervals.total(high, axes, UP), some, worst)
    if value.kind == "hardmax":
        return _range(0, 1, floors={axes: 1.0})
    # With every entry masked, a maximum is minus infinity, and a softmax is NaN.
    peak = np.where(worst == UNDEFINED, UNDEFINED, state.min(axes, keepdims=True))
    if value.kind == "softmax":
        undefined = np.where(peak == FINITE, FINITE, UNDEFINED)
        return _range(
            0, 1, state == FINITE, undefined, floors={} if undefined.any() else {axes: 1.0}
        )
    least = np.where(state == FINITE, low, DOWN).max(axes, keepdims=True)
    if value.kind == "logsumexp":
        return _range(least, UP, state=peak)
    positive = ((low >= 0) & nonzero & (state == FINITE)).any(axes, keepdims=True)
    return _range(least, high.max(axes, keepdims=True), positive, peak)

"""What is known of one entry, and how each primitive carries that forward."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from .directed import (
    DOWNWARD,
    LIBRARY_ERROR,
    UPWARD,
    bound_in_format,
    bound_inverse,
    bound_product,
    bound_sum,
    bound_total,
    ends_of_product,
    relative_error,
)
from .rounding import Format

# The states of an entry, from best to worst.
FINITE = 0
MASKED = 1  # finite or minus infinity
UNDEFINED = 2

FUNCTION_RANGES = {
    **dict.fromkeys(("sigmoid", "hardsigmoid"), (0.0, 1.0)),
    **dict.fromkeys(("tanh", "sin", "cos", "erf"), (-1.0, 1.0)),
    "atan": (-2.0, 2.0),
    **dict.fromkeys(("exp", "softplus", "raised_elu", "sqrt", "rsqrt"), (0.0, UPWARD)),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "nan_to_num"), (DOWNWARD, UPWARD)),
}
_LARGEST_EXPONENT = 690  # of an exponential that a float holds with room to spare
_TORCH_FUNCTION_ROUNDINGS = 16  # more than Torch's exp, sigmoid and sqrt err by


def _capped_exp(x: float) -> float:
    return math.exp(x) if x < _LARGEST_EXPONENT else math.inf


_INCREASING: dict[str, Callable[[float], float]] = {
    "exp": _capped_exp,
    "sqrt": lambda x: math.sqrt(max(x, 0)),
    "sigmoid": lambda x: 1 / (1 + _capped_exp(-max(x, 1 - _LARGEST_EXPONENT))),
}


class Span(NamedTuple):
    """The first three speak of an entry where it is finite."""

    low: float = DOWNWARD
    high: float = UPWARD
    nonzero: bool = False
    state: int = FINITE

    @property
    def positive(self) -> bool:
        return self.low >= 0 and self.nonzero and self.state == FINITE


NO_SPAN = Span(state=UNDEFINED)


def span_of(low: float, high: float, nonzero: bool = False, state: int = FINITE) -> Span:
    return NO_SPAN if state == UNDEFINED else Span(low, high, nonzero or low > 0 or high < 0, state)


def constant_span(number: float) -> Span:
    near = float(number)
    if not math.isfinite(near):
        return Span(state=MASKED if near == DOWNWARD else UNDEFINED)
    if near == number:
        return span_of(near, near)
    return span_of(math.nextafter(near, DOWNWARD), math.nextafter(near, UPWARD))


def rounded_span(form: Format, keeps_nonzero: bool, a: Span) -> Span:
    low, high = bound_in_format(a.low, form, DOWNWARD), bound_in_format(a.high, form, UPWARD)
    return span_of(low, high, a.nonzero and keeps_nonzero, a.state)


def added_span(a: Span, b: Span) -> Span:
    low, high = bound_sum(a.low, b.low, DOWNWARD), bound_sum(a.high, b.high, UPWARD)
    one_sign = min(a.low, b.low) >= 0 or max(a.high, b.high) <= 0
    return span_of(low, high, one_sign and (a.nonzero or b.nonzero), max(a.state, b.state))


def multiplied_span(a: Span, b: Span) -> Span:
    strict = UNDEFINED if a.state or b.state else FINITE
    state = a.state if b.positive else b.state if a.positive else strict
    return span_of(*ends_of_product(a[:2], b[:2]), a.nonzero and b.nonzero, state)


def reciprocal_span(guarded: bool, a: Span) -> Span:
    if a.state or not (a.nonzero or guarded):
        return NO_SPAN
    if a.low >= 0 and a.high > 0:
        return span_of(bound_inverse(a.high, DOWNWARD), bound_inverse(a.low, UPWARD), True)
    if a.high <= 0 and a.low < 0:
        return span_of(-bound_inverse(-a.high, UPWARD), 0.0, True)
    return Span(nonzero=True)


def larger_span(a: Span, b: Span) -> Span:
    if UNDEFINED in (a.state, b.state):
        return NO_SPAN
    low = max(DOWNWARD if part.state else part.low for part in (a, b))
    low = min(a.low, b.low) if a.state and b.state else low
    nonzero = a.positive or b.positive or (a.nonzero and b.nonzero)
    return span_of(low, max(a.high, b.high), nonzero, min(a.state, b.state))


def either_span(a: Span, b: Span) -> Span:
    low, high = min(a.low, b.low), max(a.high, b.high)
    return span_of(low, high, a.nonzero and b.nonzero, max(a.state, b.state))


def function_span(name: str, form: Format | None, a: Span) -> Span:
    """With a `form`, of what the machine computes, which is taken to stay in the function's range."""
    if name == "nan_to_num":
        return Span() if a.state else a
    to_zero = name in ("exp", "sigmoid", "softplus")  # from minus infinity
    domains = {"sqrt": a.low >= 0, "log1p": a.low > -1}
    defined = domains.get(name, a.positive or not name.startswith(("log", "rsqrt")))
    if not defined or a.state > (MASKED if to_zero else FINITE):
        return NO_SPAN
    low, high = FUNCTION_RANGES[name]
    if name in _INCREASING:
        error = LIBRARY_ERROR + (relative_error(form, _TORCH_FUNCTION_ROUNDINGS) if form else 0)
        least = 0.0 if a.state or a.low < 1 - _LARGEST_EXPONENT else _INCREASING[name](a.low)
        least = min(least, math.exp(_LARGEST_EXPONENT - 1)) * (1 - error)
        underflow = 2.0 ** (form.least if form else -1022)
        low = max(low, bound_sum(least, -underflow, DOWNWARD))
        high = min(high, bound_sum(_INCREASING[name](a.high) * (1 + error), underflow, UPWARD))
    never_zero = not (form or a.state) and (to_zero or name in ("raised_elu", "rsqrt"))
    return span_of(low, high, never_zero or (name == "sqrt" and a.nonzero))


def summed_span(form: Format | None, floor: float, lane: Counter[Span]) -> Span:
    """A computed sum grows with each term, and is within a rounding a term of the exact one."""
    error = relative_error(form, lane.total() - 1) if form else 0.0

    def end(side: int, way: float) -> float:
        exact = bound_total(((span[side], n) for span, n in lane.items()), way)
        size = bound_total(((abs(span[side]), n) for span, n in lane.items()), UPWARD)
        return bound_sum(exact, math.copysign(bound_product(size, error, UPWARD), way), way)

    low, one_sign = end(0, DOWNWARD), all(span.low >= 0 for span in lane)
    low = max(low, floor, *(span.low for span in lane if one_sign))
    nonzero = one_sign and any(span.nonzero for span in lane)
    return span_of(low, end(1, UPWARD), nonzero, max(span.state for span in lane))


def peak_span(lane: Counter[Span]) -> Span:
    """The largest entry. With every entry masked, that is minus infinity."""
    found, *others = lane
    for span in others:
        found = larger_span(found, span)
    return found


def share_span(form: Format | None, a: Span, peak: Span) -> Span:
    """An entry of a softmax, which is NaN if all of its lane is masked."""
    if peak.state:
        return NO_SPAN
    if form:
        return Span(0.0, 1 + relative_error(form, _TORCH_FUNCTION_ROUNDINGS))
    return Span(0.0, 1.0, not a.state)

"""Arithmetic on bounds, rounded towards `way`. A result that is plainly exact stays as it is."""

import math
from collections.abc import Iterable

from .rounding import Format

DOWNWARD = -math.inf
UPWARD = math.inf
Ends = tuple[float, float]
LIBRARY_ERROR = 2.0**-40  # far more than Python's exp, log and sqrt err by


def bound_sum(a: float, b: float, way: float) -> float:
    total = a + b
    if math.isnan(total):
        return way
    lost = (a - (total - (total - a))) + (b - (total - a))  # Knuth's two-sum
    return total if lost == 0 or math.isinf(a) or math.isinf(b) else math.nextafter(total, way)


def bound_product(a: float, b: float, way: float) -> float:
    """Zero times an infinite bound is zero, since the bounded values are finite."""
    if a == 0 or b == 0:
        return 0.0
    if abs(a) in (1, math.inf) or abs(b) in (1, math.inf):
        return float(a * b)
    rounded = math.nextafter(a * b, way)
    return max(rounded, 0.0) if (a > 0) == (b > 0) else min(rounded, 0.0)


def ends_of_product(a: Ends, b: Ends) -> Ends:
    return (
        min(bound_product(x, y, DOWNWARD) for x in a for y in b),
        max(bound_product(x, y, UPWARD) for x in a for y in b),
    )


def bound_inverse(a: float, way: float) -> float:
    """For an `a` that is not negative."""
    if a == 0:
        return math.inf
    return 1 / a if a in (1, math.inf) else math.nextafter(1 / a, way)


def bound_total(counted: Iterable[tuple[float, int]], way: float) -> float:
    """The sum of numbers, each given with how often it occurs."""
    total = 0.0
    for number, times in counted:
        total = bound_sum(total, bound_product(number, times, way), way)
    return total


def bound_in_format(bound: float, form: Format, way: float) -> float:
    """The next number of `form`. Rounding is monotonic, so no rounded result passes it."""
    if form.bits == 53 or not 0 < abs(bound) < math.inf:
        return bound
    step = max(math.frexp(bound)[1], form.least + 1) - form.bits
    units = (math.ceil if way == UPWARD else math.floor)(math.ldexp(bound, -step))
    return float(units * 2.0**step)


def relative_error(form: Format, roundings: int) -> float:
    """At least `(1 + unit)^roundings - 1`."""
    exponent = roundings * math.log1p(form.unit)
    return math.expm1(exponent) * (1 + LIBRARY_ERROR) if exponent < 200 else math.inf

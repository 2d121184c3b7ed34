"""Whole expressions, computed on vectors, each result with a bound on its error.

The bounds assume IEEE double precision, and that `log` and `exp` err by at most 2 ulp.
"""

import math
import sys
from decimal import Context, Decimal
from typing import Any

from symverify.errors import InputError
from symverify.subjects.embeddings.expression import postfix
from symverify.subjects.embeddings.geometry import (
    DIMENSION,
    ZERO,
    Linear,
    Logarithmic,
    require_shape,
)
from symverify.subjects.embeddings.single import single_space

# A value, a bound on its distance from the true one, and whether the true one is a whole number.
Bounded = tuple[float, float, bool]

_UNIT = 2.0**-53
_LIBRARY = 4 * _UNIT
_OUTWARD = 1 + 2.0**-40
_TINY = 1e-322
_WIDE = Context(prec=40)
_OVERFLOW = "overflow: a value is past 1.8e308, the largest float64."
_UNDERFLOW = "underflow: a value is nearer to zero than 2.3e-308, the least normal float64."


class Result(float):
    """A float within `error_bound` of the true value. `str` gives only the digits that it supports."""

    error_bound: float = 0.0

    @property
    def value(self) -> float:
        return float(self)

    def __str__(self) -> str:
        exact = Decimal(float(self))
        if abs(self) <= self.error_bound:
            return f"0 ± {2.1 * self.error_bound:.1e}" if self.error_bound else "0"
        place = math.ceil(math.log10(2 * self.error_bound)) if self.error_bound else -400
        shown = exact.quantize(Decimal(1).scaleb(max(place, exact.adjusted() - 16)), context=_WIDE)
        if not shown:
            return f"{float(self):.0e} ± {self.error_bound + abs(self) / 2:.0e}"
        plain = shown.as_tuple().exponent <= 0 and shown.adjusted() > -7  # type: ignore[operator]
        return format(shown.normalize(_WIDE), "f" if plain else "e")


class Calculator:
    """Adds and subtracts in the linear embedding, and does the rest in the logarithmic one."""

    def __init__(self, dim: int = DIMENSION) -> None:
        require_shape(dim, 1.0)
        space = single_space(dim)
        self._linear, self._log = Linear(space), Logarithmic(space)

    def compute(self, expression: str) -> Result:
        """The value of `expression`. Raises `InputError` where it has none.

        >>> print(create_unified_model().compute("1847*392"))
        724024
        """
        stack: list[Bounded] = []
        try:
            for token in postfix(expression):
                if token in ("sqrt", "cbrt"):
                    stack.append((2.0 + (token == "cbrt"), 0.0, True))
                    token = "root"
                if token == "negate":
                    stack[-1] = -stack[-1][0], *stack[-1][1:]
                elif token in _OPERATIONS:
                    right = stack.pop()
                    stack[-1] = _settled(*_OPERATIONS[token](self, stack[-1], right))
                else:
                    stack.append(_literal(token))
        except OverflowError:
            raise InputError(_OVERFLOW) from None
        result = Result(stack[0][0] + 0.0)
        result.error_bound = stack[0][1]
        return result

    def _add(self, a: Bounded, b: Bounded, sign: int = 1) -> Bounded:
        rounded, linear = math.fsum((a[0], sign * b[0])), self._linear  # raises on overflow
        operation = linear.add if sign > 0 else linear.subtract
        value = linear.decode(operation(linear.encode(a[0]), linear.encode(b[0])))
        lost = abs(math.fsum((a[0], sign * b[0], -rounded))) + abs(value - rounded)
        return value, a[1] + b[1] + lost, a[2] and b[2]

    def _multiply(self, a: Bounded, b: Bounded) -> Bounded:
        log = self._log
        value, rounding = self._decode(
            log.multiply(log.encode(a[0]), log.encode(b[0])), _size(a) + _size(b)
        )
        carried = abs(a[0]) * b[1] + abs(b[0]) * a[1] + a[1] * b[1]
        if (a[1] or b[1]) and (a[0] or a[1]) and (b[0] or b[1]):
            carried += _TINY
        return value, carried + rounding, a[2] and b[2]

    def _divide(self, a: Bounded, b: Bounded) -> Bounded:
        _require_divisor(b)
        log = self._log
        value, rounding = self._decode(
            log.divide(log.encode(a[0]), log.encode(b[0])), _size(a) + _size(b)
        )
        least = abs(b[0]) - b[1]
        error = (
            rounding
            + a[1] / least
            + (abs(value) + rounding) * (b[1] / least)
            + _TINY * bool(a[0] or a[1])
        )
        # A quotient of whole numbers is whole, or at least 1/b away from every whole number.
        whole = a[2] and b[2] and (abs(value - round(value)) + error) * (abs(b[0]) + b[1]) < 0.5
        return value, error, whole

    def _power(self, base: Bounded, exponent: Bounded) -> Bounded:
        y, dy, whole = exponent
        if base[0] < base[1] and not (whole and dy == 0):
            raise InputError(
                f"{_negative(base)} needs an exponent that is exactly whole. For a root, write root(x, n)."
            )
        if y == dy == 0:
            return 1.0, 0.0, True
        if y <= dy:
            _require_divisor(base)
        vector = self._log.power(self._log.encode(base[0]), y)
        return *self._raised(vector, base, y, dy), base[2] and whole and y > dy

    def _root(self, base: Bounded, degree: Bounded) -> Bounded:
        if not (degree[2] and degree[1] == 0 and degree[0] >= 1):
            raise InputError("the degree of a root must be a positive whole number.")
        if base[0] < base[1] and degree[0] % 2 == 0:
            raise InputError(f"{_negative(base)} has no real even root.")
        vector = self._log.root(self._log.encode(base[0]), degree[0])
        return *self._raised(vector, base, 1 / degree[0], _UNIT / degree[0]), False

    def _raised(self, vector: Any, base: Bounded, y: float, dy: float) -> tuple[float, float]:
        """The value and error of `base` to a power within `dy` of `y`."""
        value, rounding = self._decode(vector, abs(y) * _size(base))
        if abs(base[0]) <= base[1]:
            most = (abs(base[0]) + base[1]) * _OUTWARD
            reach = max(most ** (y - dy), most ** (y + dy)) * (1 + 1e-9) + _TINY if most else 0.0
            return value, abs(value) + reach
        blur = math.log1p(base[1] / (abs(base[0]) - base[1]))
        spread = (abs(y) * blur + dy * (_size(base) + blur)) * _OUTWARD
        return value, rounding + (abs(value) + rounding) * math.expm1(spread) + _TINY

    def _decode(self, vector: Any, logs: float) -> tuple[float, float]:
        """The number, and the error from logarithms of total size `logs`, one operation and `exp`."""
        value = self._log.decode(vector)
        if abs(value) < sys.float_info.min and not vector[..., ZERO]:
            raise InputError(_UNDERFLOW)
        relative = math.expm1((_LIBRARY + _UNIT) * logs * _OUTWARD + _LIBRARY * _OUTWARD)
        return value, abs(value) * relative + _TINY * bool(value)


_OPERATIONS: dict[str, Any] = {
    "+": Calculator._add,
    "-": lambda self, a, b: self._add(a, b, -1),
    "*": Calculator._multiply,
    "/": Calculator._divide,
    "^": Calculator._power,
    "root": Calculator._root,
}


def create_unified_model(dim: int = DIMENSION) -> Calculator:
    """A calculator that works on vectors of dimension `dim`."""
    return Calculator(dim)


def _literal(text: str) -> Bounded:
    value = float(text)
    if len(text) < 16 and text.isdigit():
        return value, 0.0, True
    if math.isinf(value):
        raise OverflowError
    if not text.partition("e")[0].strip("0."):
        return 0.0, 0.0, True
    if value < sys.float_info.min:
        raise InputError(_UNDERFLOW)
    written = Decimal(text)
    error = 0.0 if written == Decimal(value) else max(math.ulp(value) / 2, _TINY)
    return value, error, written == written.to_integral_value()


def _settled(value: float, error: float, whole: bool) -> Bounded:
    """A whole number known to within a quarter is known exactly."""
    if not math.isfinite(abs(value) + 2 * error):
        raise OverflowError
    if whole and error < 0.25:
        return float(round(value)), 0.0, True
    return value, error * _OUTWARD, whole


def _size(number: Bounded) -> float:
    return abs(math.log(abs(number[0]))) if number[0] else 0.0


def _require_divisor(divisor: Bounded) -> None:
    if abs(divisor[0]) <= divisor[1]:
        near = f"a value that may be zero ({divisor[0]:.2g} ± {divisor[1]:.2g})"
        raise InputError(f"division by {near if divisor[1] else 'zero'}.")


def _negative(base: Bounded) -> str:
    return "a negative number" if -base[0] > base[1] else "a value that may be negative"

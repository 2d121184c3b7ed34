"""Writing exact numbers."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache


@lru_cache(maxsize=4)
def _decimal(number: int | Decimal) -> Decimal:
    """A report writes one order several times, and converting a huge one takes a second."""
    return Decimal(number)


def digits(number: int) -> str:
    """Every digit of `number`, however many; `str` refuses more than 4,300."""
    return f"{_decimal(number):f}"


def brief(number: int | Decimal) -> str:
    """`number` in full if it is short, else in scientific notation."""
    return f"{number:,}" if number < 10**24 else f"about {_decimal(number):.3e}"


def as_written(value: float) -> Fraction:
    """The decimal that a user typed: 0.01 is 1/100."""
    return Fraction(repr(float(value)))


def rounded_up(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)

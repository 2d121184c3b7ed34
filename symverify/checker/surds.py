"""Exact polynomials whose coefficients are sums of square roots, as Clebsch-Gordan coefficients are."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

Product = tuple[int, ...]  # its variables in order, with repeats
# The factor, never zero, of the square root of a whole number times a monomial.
Surds = dict[tuple[int, Product], Fraction]

SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_WRITTEN_ROOT = re.compile(r"(-?)sqrt\(([1-9]\d{0,30}/[1-9]\d{0,30})\)")


def rational(value: Fraction | float) -> Surds:
    return {(1, ()): Fraction(value)} if value else {}


def square_root(square: Fraction, sign: int = 1) -> Surds:
    """Squares of small primes come out of the root, so that equal numbers are written alike."""
    radicand, factor = square.numerator * square.denominator, Fraction(sign, square.denominator)
    for prime in SMALL_PRIMES:
        while radicand and radicand % prime**2 == 0:
            radicand, factor = radicand // prime**2, factor * prime
    return {(radicand, ()): factor} if radicand else {}


def spell_root(square: Fraction, sign: int) -> str:
    return f"{'-' if sign < 0 else ''}sqrt({square.numerator}/{square.denominator})"


def read_root(value: Any) -> tuple[Fraction, int] | None:
    """The square and the sign of a constant's entry, if it is written as a root."""
    found = isinstance(value, str) and _WRITTEN_ROOT.fullmatch(value)
    return (Fraction(found[2]), -1 if found[1] else 1) if found else None


def surd_of(value: Any) -> Surds | None:
    """A constant's entry, unless it is not finite."""
    if root := read_root(value):
        return square_root(*root)
    return None if value is None or isinstance(value, str) else rational(value)


def as_rational(number: Surds) -> Fraction | None:
    return None if number.keys() - {(1, ())} else number.get((1, ()), Fraction(0))


def reciprocal_of(number: Surds) -> Surds | None:
    """For one root times a fraction."""
    if len(number) != 1:
        return None
    (((radicand, monomial), factor),) = number.items()
    return None if monomial else {(radicand, ()): 1 / (factor * radicand)}


def gathered(terms: Iterable[tuple[tuple[int, Product], Fraction]]) -> Surds:
    found: Surds = {}
    for key, factor in terms:
        found[key] = found[key] + factor if key in found else factor
    return {key: factor for key, factor in found.items() if factor}


def total_of(parts: Iterable[Surds]) -> Surds:
    return gathered(term for part in parts for term in part.items())


def product_of(first: Surds, second: Surds) -> Surds:
    terms = []
    for (left, own), factor in first.items():
        for (right, other), times in second.items():
            shared = math.gcd(left, right)
            key = left * right // shared**2, tuple(sorted(own + other))
            terms.append((key, factor * times if shared == 1 else factor * times * shared))
    return gathered(terms)

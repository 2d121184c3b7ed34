"""Exact polynomials whose coefficients are sums of square roots, as Clebsch-Gordan coefficients are."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

Product = tuple[int, ...]  # its variables in order, with repeats. `~v` is one over `v`
# The factor, never zero, of the square root of a whole number times a monomial.
Surds = dict[tuple[int, Product], Fraction]

SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_WRITTEN_ROOT = re.compile(r"(-?)sqrt\(([1-9]\d{0,30}/[1-9]\d{0,30})\)(?:/([1-9]\.\d{1,30}))?")


class Root(NamedTuple):
    """The square root of `square`, times a `factor` that is not zero."""

    square: Fraction
    factor: Fraction


def rational(value: Fraction | float) -> Surds:
    return {(1, ()): Fraction(value)} if value else {}


def square_root(square: Fraction, times: Fraction | int = 1) -> Surds:
    """Squares of small primes come out of the root, so that equal numbers are written alike."""
    radicand, factor = square.numerator * square.denominator, Fraction(times, square.denominator)
    for prime in SMALL_PRIMES:
        while radicand and radicand % prime**2 == 0:
            radicand, factor = radicand // prime**2, factor * prime
    return {(radicand, ()): factor} if radicand else {}


def spell_root(square: Fraction, sign: int, divisor: float = 1) -> str:
    root = f"{'-' if sign < 0 else ''}sqrt({square.numerator}/{square.denominator})"
    return root if divisor == 1 else f"{root}/{divisor}"


def read_root(value: Any) -> Root | None:
    """A constant's entry, if it is written as a root, or as one over a decimal."""
    if not (found := isinstance(value, str) and _WRITTEN_ROOT.fullmatch(value)):
        return None
    return Root(Fraction(found[2]), (-1 if found[1] else 1) / Fraction(found[3] or 1))


def surd_of(value: Any) -> Surds | None:
    """A constant's entry, unless it is not finite."""
    if root := read_root(value):
        return square_root(*root)
    return None if value is None or isinstance(value, str) else rational(value)


def as_rational(number: Surds) -> Fraction | None:
    return None if number.keys() - {(1, ())} else number.get((1, ()), Fraction(0))


def reciprocal_of(number: Surds) -> Surds | None:
    """For a single term."""
    if len(number) != 1:
        return None
    (((radicand, monomial), factor),) = number.items()
    return {(radicand, monomial_of(~own for own in monomial)): 1 / (factor * radicand)}


def monomial_of(variables: Iterable[int]) -> Product:
    """A variable cancels with its reciprocal."""
    found = sorted(variables)
    for inverse in [own for own in found if own < 0] if found and found[0] < 0 else ():
        if ~inverse in found:
            found.remove(inverse)
            found.remove(~inverse)
    return tuple(found)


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
            key = left * right // shared**2, monomial_of(own + other)
            terms.append((key, factor * times if shared == 1 else factor * times * shared))
    return gathered(terms)

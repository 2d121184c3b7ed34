"""Polynomials with exact coefficients, in terms that are named by numbers."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

Monomial = tuple[int, ...]  # terms, the latest first
TermPolynomial = dict[Monomial, Any]  # with coefficients that are whole or Fractions, never zero

ONE: TermPolynomial = {(): 1}


def polynomial_sum(parts: Iterable[TermPolynomial]) -> TermPolynomial:
    found: TermPolynomial = {}
    for part in parts:
        for monomial, coefficient in part.items():
            found[monomial] = found.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in found.items() if coefficient}


def polynomial_multiple(a: TermPolynomial, factor: Any) -> TermPolynomial:
    return {monomial: factor * coefficient for monomial, coefficient in a.items()} if factor else {}


def polynomial_product(a: TermPolynomial, b: TermPolynomial) -> TermPolynomial:
    return sum_of_products([(a, b)])


def sum_of_products(pairs: Iterable[tuple[TermPolynomial, TermPolynomial]]) -> TermPolynomial:
    found: TermPolynomial = {}
    for a, b in pairs:
        for left, x in a.items():
            for right, y in b.items():
                monomial = left + right
                if left and right and left[-1] < right[0]:
                    monomial = tuple(sorted(monomial, reverse=True))
                found[monomial] = found.get(monomial, 0) + x * y
    return {monomial: coefficient for monomial, coefficient in found.items() if coefficient}


def exact_number(number: Any) -> Any:
    fraction = Fraction(number)
    return fraction.numerator if fraction.denominator == 1 else fraction


def polynomial_difference(a: TermPolynomial, b: TermPolynomial) -> TermPolynomial:
    return polynomial_sum([a, polynomial_multiple(b, -1)])

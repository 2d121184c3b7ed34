"""Showing that a polynomial in a graph's entries is never negative, in exact arithmetic.

A polynomial is linear in any one occurrence of a term, so it is least at an end of that term's
range. Where that is too coarse, the latest terms are written out, and a maximum or a comparison
splits the question into cases. Each case comes with a premise, of which a multiple that is not
negative may be taken away.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from .graph_polynomials import (
    ONE,
    Monomial,
    TermPolynomial,
    exact_number,
    polynomial_difference,
    polynomial_multiple,
    polynomial_product,
    polynomial_sum,
)
from .graph_terms import Terms
from .ledger import Tick

_OPENING_DEPTHS = (2, 5, 12)
_MOST_SIGN_STEPS = 12_000  # monomials looked at
_MOST_SIGN_MONOMIALS = 600
_HIGHEST_SIGN_DEGREE = 12
_OPENED_KINDS = (
    "add",
    "mul",
    "div",
    "where",
    "sum",
    "scatter",
    "matmul",
    "max",
    "compare",
    "reciprocal",
)
_WIDEST_OPENED_PRODUCT = 256


class _Premise(NamedTuple):
    """`polynomial` is not negative, and if `strict` not zero either."""

    polynomial: TermPolynomial
    strict: bool = False


_Case = tuple[TermPolynomial, list[_Premise]]


class _TooLong(Exception):
    """The steps allowed for one polynomial are used up."""


def never_negative(terms: Terms, polynomial: TermPolynomial, tick: Tick) -> bool:
    """False if that could not be shown. Every term of `polynomial` must be finite."""
    signs = _Signs(terms, tick)
    try:
        return any(signs.holds(polynomial, [], math.inf, depth) for depth in _OPENING_DEPTHS)
    except (_TooLong, RecursionError):
        return False


class _Signs:
    def __init__(self, terms: Terms, tick: Tick) -> None:
        self._terms, self._tick, self._steps = terms, tick, 0
        self._sign_of = cache(
            lambda monomial: math.prod(map(self._term_sign, _odd_terms(monomial)))
        )

    def holds(
        self, goal: TermPolynomial, premises: list[_Premise], below: float, depth: int
    ) -> bool:
        """Looks `depth` values deep, into terms that are `below` a number."""
        if len(goal) > _MOST_SIGN_MONOMIALS or any(len(m) > _HIGHEST_SIGN_DEGREE for m in goal):
            return False
        if self._follows(goal, premises) or self._contradicts(premises):
            return True
        seen = {t for p in (goal, *(p.polynomial for p in premises)) for m in p for t in m}
        openable = [term for term in seen if term < below and self._opens(term)]
        if not (depth and openable):
            return False
        latest = max(openable)
        value = self._terms.owner(latest)
        if value.kind == "reciprocal":
            below, cases = latest, [(self._times_divisor(goal, latest), premises)]
        elif value.kind in ("max", "compare"):
            below, cases = latest, list(self._split(goal, premises, latest))
        else:
            written = {t: self._terms.definition(t) or {} for t in openable if t >= value.first}
            below, cases = value.first, [_written_out(goal, premises, written)]
        if all(self.holds(*case, below, depth - 1) for case in cases):
            return True
        return self.holds(goal, premises, below, depth - 1)

    def _opens(self, term: int) -> bool:
        value, span = self._terms.owner(term), self._terms.span(term)
        if value.kind not in _OPENED_KINDS or span.state:
            return False
        if value.kind == "reciprocal":
            return value.detail is None and span.low >= 0
        if value.kind in ("max", "compare"):
            return not any(self._terms.span(other).state for other in self._terms.operands(term))
        return value.kind != "matmul" or value.operands[0].shape[-1] <= _WIDEST_OPENED_PRODUCT

    def _times_divisor(self, goal: TermPolynomial, reciprocal: int) -> TermPolynomial:
        """`goal` times the divisor, which is positive."""
        rest, factor = _split_at(goal, reciprocal)
        divisor = self._terms.form(self._terms.operands(reciprocal)[0])
        return polynomial_sum([polynomial_product(rest, divisor), factor])

    def _split(self, goal: TermPolynomial, premises: list[_Premise], term: int) -> Iterator[_Case]:
        value = self._terms.owner(term)
        a, b = map(self._terms.form, self._terms.operands(term))
        ahead, behind = polynomial_difference(a, b), polynomial_difference(b, a)
        results = (a, b, b) if value.kind == "max" else _TRUTH_BY_ORDER[value.detail]
        if results[0] == results[2]:
            cases = [(results[0], [_Premise(side, True)]) for side in (ahead, behind)]
            cases.append((results[1], [_Premise(ahead), _Premise(behind)]))
        else:
            strict = results[1] == results[2]
            cases = [
                (results[0], [_Premise(ahead, strict)]),
                (results[2], [_Premise(behind, not strict)]),
            ]
        for result, added in cases:
            yield _written_out(goal, added + premises, {term: result})

    def _follows(self, goal: TermPolynomial, premises: list[_Premise]) -> bool:
        if self._evident(goal):
            return True
        for place, premise in enumerate(premises):
            for factor in _quotients_of(goal, premise.polynomial):
                if self._sign(factor) > 0:
                    rest = polynomial_difference(
                        goal, polynomial_product(factor, premise.polynomial)
                    )
                    if self._follows(rest, premises[place + 1 :]):
                        return True
        return False

    def _contradicts(self, premises: list[_Premise]) -> bool:
        return any(
            self._follows(
                polynomial_multiple(p.polynomial, -1), [q for q in premises if q is not p]
            )
            for p in premises
            if p.strict
        )

    def _evident(self, goal: TermPolynomial) -> bool:
        """Whether the terms' ranges alone show it."""
        self._tick()
        self._steps += 1 + len(goal)
        if self._steps > _MOST_SIGN_STEPS:
            raise _TooLong
        doubtful = [monomial for monomial, c in goal.items() if self._sign_of(monomial) * c <= 0]
        if not doubtful:
            return True
        others = (m for m in goal if m not in doubtful[:1])
        for term in (term for monomial in (doubtful[0], *others) for term in monomial):
            if (corners := self._corners(goal, term)) is not None:
                return all(map(self._evident, corners))
        return False

    def _corners(self, goal: TermPolynomial, term: int) -> Sequence[TermPolynomial] | None:
        """Polynomials with one `term` fewer, such that `goal` is not negative if they are not."""
        lane = self._terms.simplex(term)
        if lane and all(self._terms.span(other).low >= 0 for other in lane):
            factors = []
            for other in lane:
                goal, factor = _split_at(goal, other)
                factors += [factor] if factor else []
            return [goal, *(polynomial_sum([goal, factor]) for factor in factors)]
        low, high = self._terms.span(term)[:2]
        ends = [end for end in (low, high) if math.isfinite(end)]
        if ends in ([], [0]):
            return None
        rest, factor = _split_at(goal, term)
        slopes = (
            [factor]
            if high == math.inf
            else [polynomial_multiple(factor, -1)]
            if low == -math.inf
            else []
        )
        if not slopes and (sign := self._sign(factor)):
            ends = [low if sign > 0 else high]
        at_ends = (
            polynomial_sum([rest, polynomial_multiple(factor, exact_number(end))]) for end in ends
        )
        return [*slopes, *at_ends]

    def _sign(self, polynomial: TermPolynomial) -> int:
        """1 if no monomial can be negative, -1 if none can be positive, and otherwise 0."""
        signs = {self._sign_of(m) * (1 if c > 0 else -1) for m, c in polynomial.items()}
        return signs.pop() if len(signs) == 1 else 0

    def _term_sign(self, term: int) -> int:
        span = self._terms.span(term)
        return 1 if span.low >= 0 else -1 if span.high <= 0 else 0


# What a comparison gives when its first operand is the greater, when they tie, and when it is the less.
_TRUTH_BY_ORDER: dict[str, tuple[TermPolynomial, ...]] = {
    "gt": (ONE, {}, {}),
    "ge": (ONE, ONE, {}),
    "eq": ({}, ONE, {}),
}


def _odd_terms(monomial: Monomial) -> list[int]:
    return [term for term, power in Counter(monomial).items() if power % 2]


def _without_terms(monomial: Monomial, taken: Monomial) -> Monomial | None:
    rest = list(monomial)
    for term in taken:
        if term not in rest:
            return None
        rest.remove(term)
    return tuple(rest)


def _split_at(polynomial: TermPolynomial, term: int) -> tuple[TermPolynomial, TermPolynomial]:
    """`rest` and `factor`, such that `polynomial` is `rest + term * factor`."""
    rest, factor = {}, {}
    for monomial, coefficient in polynomial.items():
        if (others := _without_terms(monomial, (term,))) is None:
            rest[monomial] = coefficient
        else:
            factor[others] = coefficient
    return rest, factor


def _quotients_of(goal: TermPolynomial, premise: TermPolynomial) -> Iterator[TermPolynomial]:
    """The monomials by which `premise` can be multiplied to cancel one of `goal`'s."""
    found = (
        (_without_terms(monomial, part), Fraction(coefficient) / own)
        for part, own in premise.items()
        for monomial, coefficient in goal.items()
    )
    return ({monomial: ratio} for monomial, ratio in dict.fromkeys(found) if monomial is not None)


def _written_out(
    goal: TermPolynomial, premises: list[_Premise], equal: dict[int, TermPolynomial]
) -> _Case:
    def substituted(polynomial: TermPolynomial) -> TermPolynomial:
        parts = []
        for monomial, coefficient in polynomial.items():
            part = {tuple(term for term in monomial if term not in equal): coefficient}
            for term in (term for term in monomial if term in equal):
                part = polynomial_product(part, equal[term])
                if len(part) > _MOST_SIGN_MONOMIALS:
                    raise _TooLong
            parts.append(part)
        return polynomial_sum(parts)

    return substituted(goal), [_Premise(substituted(p.polynomial), p.strict) for p in premises]

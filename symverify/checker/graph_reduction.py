"""Simplifying a polynomial by writing out its terms, from the latest value back to the inputs.

A step that keeps a total turns the sum of its outputs into the sum of its inputs, so the
polynomial is small again after each step, however many there are. Every rewriting is exact. The
stretches between two such points are kept, so that a solver can prove each of them as well.
"""

import heapq
from dataclasses import dataclass, field
from fractions import Fraction

from .graph_polynomials import (
    ONE,
    Monomial,
    TermPolynomial,
    polynomial_difference,
    polynomial_product,
    polynomial_sum,
)
from .graph_terms import Terms
from .graph_values import Primitive, values_beneath
from .ledger import Tick

_LONGEST_STRETCH = 24


@dataclass
class Stretch:
    """Under `definitions`, `change` is the sum of each cofactor times its `relation`.

    Each relation is `reciprocal * divisor - 1`, so the change is zero.
    """

    change: TermPolynomial = field(default_factory=dict)
    definitions: dict[int, TermPolynomial] = field(default_factory=dict)
    relations: list[tuple[TermPolynomial, TermPolynomial]] = field(default_factory=list)

    @property
    def multiplies(self) -> bool:
        return any(len(m) > 1 for definition in self.definitions.values() for m in definition)


@dataclass
class Reduction:
    """The polynomial equals `rest`, or else grew too large and `rest` is None.

    `suspects` are the values at which something first failed to cancel, the latest first.
    """

    stretches: list[Stretch] = field(default_factory=list)
    suspects: list[Primitive] = field(default_factory=list)
    rest: TermPolynomial | None = None


def reduced_polynomial(terms: Terms, start: TermPolynomial, tick: Tick, most: int) -> Reduction:
    """Stops once the polynomial has over `most` monomials."""
    return _Rewriting(terms, start, tick, most).run()


class _Rewriting:
    """Each monomial waits under the value of its latest term that has not had its turn."""

    def __init__(self, terms: Terms, start: TermPolynomial, tick: Tick, most: int) -> None:
        self._terms, self._tick, self._most = terms, tick, most
        self._waiting: dict[int, TermPolynomial] = {-1: {}}
        self._turns: list[int] = []
        self._found, self._stretch = Reduction(), Stretch()
        self._last, self._coefficients = start, {abs(c) for c in start.values()}
        self._leading: dict[int, tuple[int, TermPolynomial]] = {}
        self._put(start, 1 + max((monomial[0] for monomial in start if monomial), default=0))

    def run(self) -> Reduction:
        steps = 0
        while self._turns:
            value = self._terms.owner(-heapq.heappop(self._turns))
            if not self._take_turn(value):
                return self._found
            steps += 1
            linear = all(len(m) < 2 for waiting in self._waiting.values() for m in waiting)
            if (linear and self._stretch.multiplies) or steps == _LONGEST_STRETCH:
                self._cut()
                steps = 0
            if linear and not self._found.suspects:
                self._suspect_scaling(value)
        self._cut()
        self._found.rest = self._last
        return self._found

    def _put(self, polynomial: TermPolynomial, below: int) -> None:
        waiting, owner = self._waiting, self._terms.owner
        for monomial, coefficient in polynomial.items():
            first = -1
            for term in monomial:
                if term < below:
                    first = owner(term).first
                    break
            if first not in waiting:
                waiting[first] = {}
                heapq.heappush(self._turns, -first)
            bucket = waiting[first]
            if now := bucket.get(monomial, 0) + coefficient:
                bucket[monomial] = now
            else:
                del bucket[monomial]

    def _take_turn(self, value: Primitive) -> bool:
        low, high = value.first, value.first + value.size
        monomials = self._without_divisors(self._waiting.pop(low), low, high)
        definitions, stuck = self._stretch.definitions, False
        for monomial, coefficient in monomials.items():
            self._tick()
            result = {tuple(term for term in monomial if not low <= term < high): coefficient}
            for term in (term for term in monomial if low <= term < high):
                found = definitions.get(term) or self._terms.definition(term)
                if found is None:
                    found, stuck = {(term,): 1}, True
                    self._note_relation(term, value)
                else:
                    definitions[term] = found
                result = found if result == ONE else polynomial_product(result, found)
            self._put(result, low)
            if len(result) > 1 and sum(map(len, self._waiting.values())) > self._most:
                return False
        if stuck and value.kind != "source":
            self._found.suspects.append(value)
        return True

    def _note_relation(self, term: int, value: Primitive) -> None:
        if value.kind == "reciprocal" and (relation := self._terms.relation(term)):
            self._leading[term] = relation

    def _without_divisors(self, monomials: TermPolynomial, low: int, high: int) -> TermPolynomial:
        """Cancel each reciprocal against the latest term of its divisor, if that is in this turn."""
        while self._leading:
            self._tick()
            kept, replaced = {}, []
            for monomial, coefficient in monomials.items():
                reciprocal = next(
                    (t for t in monomial if self._cancels(t, monomial, low, high)), None
                )
                if reciprocal is None:
                    kept[monomial] = coefficient
                else:
                    replaced.append(self._cancelled(monomial, coefficient, reciprocal))
            if not replaced:
                break
            monomials = polynomial_sum([kept, *replaced])
        return monomials

    def _cancels(self, term: int, monomial: Monomial, low: int, high: int) -> bool:
        leading = self._leading[term][0] if term in self._leading else -1
        return low <= leading < high and leading in monomial

    def _cancelled(
        self, monomial: Monomial, coefficient: Fraction, reciprocal: int
    ) -> TermPolynomial:
        leading, equal = self._leading[reciprocal]
        others = list(monomial)
        others.remove(reciprocal)
        others.remove(leading)
        divisor = self._terms.divisor(reciprocal)
        cofactor = {tuple(others): coefficient / Fraction(divisor[leading,])}
        relation = polynomial_difference(polynomial_product({(reciprocal,): 1}, divisor), ONE)
        self._stretch.relations.append((cofactor, relation))
        return polynomial_product({tuple(others): coefficient}, equal)

    def _cut(self) -> None:
        now = polynomial_sum(self._waiting.values())
        self._stretch.change = polynomial_difference(self._last, now)
        if self._stretch.change:
            self._found.stretches.append(self._stretch)
        self._last, self._stretch = now, Stretch()

    def _suspect_scaling(self, value: Primitive) -> None:
        """A weight that was not in the balance is a sign that something was scaled or copied."""
        weights = {abs(c) for waiting in self._waiting.values() for c in waiting.values()}
        if not weights <= self._coefficients:
            folded = values_beneath(value.operands, lambda v: v.kind == "move" or _by_constant(v))
            scaling = [v for v in folded if _by_constant(v) and not v.operands[1].is_number(-1)]
            self._found.suspects += [v for v in (*scaling, value) if not v.asked][:1]
        self._coefficients |= weights


def _by_constant(value: Primitive) -> bool:
    return value.kind in ("mul", "div") and value.operands[1].kind == "constant"

"""Simplifying a polynomial by writing out its terms, from the latest value back to the inputs.

A step that keeps a total turns the sum of its outputs into the sum of its inputs, so the
polynomial is small again after each step, however many there are. This is only a search: each
stretch between two such points is an identity for Z3 to prove.
"""

import heapq
from dataclasses import dataclass, field
from fractions import Fraction

from symverify.budget import Meter
from symverify.graph.primitives import Value, beneath
from symverify.graph.terms import ONE, Monomial, Polynomial, Terms, product, scaled, total

_BYTES_A_MONOMIAL = 1_000
_LONGEST_STRETCH = 24


@dataclass
class Stretch:
    """Under `definitions`, `change` is the sum of each cofactor times its `relation`.

    Each relation is `reciprocal * divisor - 1`, so the change is zero.
    """

    change: Polynomial = field(default_factory=dict)
    definitions: dict[int, Polynomial] = field(default_factory=dict)
    relations: list[tuple[Polynomial, Polynomial]] = field(default_factory=list)

    @property
    def multiplies(self) -> bool:
        return any(len(m) > 1 for definition in self.definitions.values() for m in definition)


@dataclass
class Reduction:
    """The polynomial equals `rest`, or else grew too large and `rest` is None.

    `suspects` are the values at which something first failed to cancel, the latest first.
    """

    stretches: list[Stretch] = field(default_factory=list)
    suspects: list[Value] = field(default_factory=list)
    rest: Polynomial | None = None


def reduce(terms: Terms, start: Polynomial, meter: Meter, most: int) -> Reduction:
    """Stops once the polynomial has over `most` monomials."""
    return _Search(terms, start, meter, min(most, meter.bytes // _BYTES_A_MONOMIAL)).run()


class _Search:
    """Each monomial waits under the value of its latest term that has not had its turn."""

    def __init__(self, terms: Terms, start: Polynomial, meter: Meter, most: int) -> None:
        self._terms, self._meter, self._most = terms, meter, most
        self._waiting: dict[int, Polynomial] = {-1: {}}
        self._turns: list[int] = []
        self._found, self._stretch = Reduction(), Stretch()
        self._last, self._coefficients = start, {abs(c) for c in start.values()}
        self._leading: dict[int, tuple[int, Polynomial]] = {}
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

    def _put(self, polynomial: Polynomial, below: int) -> None:
        waiting, owner = self._waiting, self._terms.owner
        for monomial, coefficient in polynomial.items():
            first = next((owner(term).first for term in monomial if term < below), -1)
            if first not in waiting:
                waiting[first] = {}
                heapq.heappush(self._turns, -first)
            bucket = waiting[first]
            if now := bucket.get(monomial, 0) + coefficient:
                bucket[monomial] = now
            else:
                del bucket[monomial]

    def _take_turn(self, value: Value) -> bool:
        low, high = value.first, value.first + value.size
        monomials = self._without_divisors(self._waiting.pop(low), low, high)
        definitions, stuck = self._stretch.definitions, False
        for monomial, coefficient in monomials.items():
            self._meter.tick("simplifying the balance")
            result = {tuple(term for term in monomial if not low <= term < high): coefficient}
            for term in (term for term in monomial if low <= term < high):
                found = definitions.get(term) or self._terms.definition(term)
                if found is None:
                    found, stuck = {(term,): 1}, True
                    self._note_relation(term, value)
                else:
                    definitions[term] = found
                result = found if result == ONE else product(result, found)
            self._put(result, low)
            if len(result) > 1 and sum(map(len, self._waiting.values())) > self._most:
                return False
        if stuck and value.kind != "source":
            self._found.suspects.append(value)
        return True

    def _note_relation(self, term: int, value: Value) -> None:
        if value.kind == "reciprocal" and (relation := self._terms.relation(term)):
            self._leading[term] = relation

    def _without_divisors(self, monomials: Polynomial, low: int, high: int) -> Polynomial:
        """Cancel each reciprocal against the latest term of its divisor, if that is in this turn."""
        while self._leading:
            self._meter.tick("simplifying the balance")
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
            monomials = total([kept, *replaced])
        return monomials

    def _cancels(self, term: int, monomial: Monomial, low: int, high: int) -> bool:
        leading = self._leading[term][0] if term in self._leading else -1
        return low <= leading < high and leading in monomial

    def _cancelled(self, monomial: Monomial, coefficient: Fraction, reciprocal: int) -> Polynomial:
        leading, equal = self._leading[reciprocal]
        others = list(monomial)
        others.remove(reciprocal)
        others.remove(leading)
        divisor = self._terms.divisor(reciprocal)
        cofactor = {tuple(others): coefficient / Fraction(divisor[leading,])}
        relation = total([product({(reciprocal,): 1}, divisor), scaled(ONE, -1)])
        self._stretch.relations.append((cofactor, relation))
        return product({tuple(others): coefficient}, equal)

    def _cut(self) -> None:
        now = total(self._waiting.values())
        self._stretch.change = total([self._last, scaled(now, -1)])
        if self._stretch.change:
            self._found.stretches.append(self._stretch)
        self._last, self._stretch = now, Stretch()

    def _suspect_scaling(self, value: Value) -> None:
        """A weight that was not in the balance is a sign that something was scaled or copied."""
        weights = {abs(c) for waiting in self._waiting.values() for c in waiting.values()}
        if not weights <= self._coefficients:
            folded = beneath(value.operands, lambda v: v.kind == "move" or _by_constant(v))
            scaling = [v for v in folded if _by_constant(v) and not v.operands[1].is_number(-1)]
            self._found.suspects += [v for v in (*scaling, value) if not v.asked][:1]
        self._coefficients |= weights


def _by_constant(value: Value) -> bool:
    return value.kind in ("mul", "div") and value.operands[1].kind == "constant"

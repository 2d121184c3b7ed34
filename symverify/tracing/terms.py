"""Terms over the reals, shared and numbered, each with a range that holds its value."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from symverify.errors import OutOfBudget

MOST_TERMS = 20_000_000
INFINITY = "an infinite constant"


@dataclass(frozen=True)
class Range:
    """Ends are Fractions or infinite. With `positive`, the value is above zero."""

    low: Any = -math.inf
    high: Any = math.inf
    positive: bool = False


ANY, UNIT, NON_NEGATIVE = Range(), Range(0, 1), Range(0)
POSITIVE = Range(0, positive=True)
FRACTION = Range(0, 1, positive=True)


@dataclass(frozen=True)
class Term:
    """`origin` names the operation that a variable stands for, or is a constant's value.

    A `rest` is the last coordinate of a point of the simplex: 1 less its `parts`.
    """

    kind: Literal["constant", "variable", "sum", "product", "max", "rest", "reciprocal"]
    parts: tuple[int, ...] = ()
    origin: Any = None


class Terms:
    """Term 0 is zero. A term's parts always have smaller numbers."""

    def __init__(self) -> None:
        self.terms: list[Term] = []
        self.ranges: list[Range] = []
        self.exponentials: dict[int, int] = {}
        self.repeated: set[int] = set()  # terms that the module computes more than once
        self._numbers: dict[Term, int] = {}
        self._shares: dict[int, dict[int, int]] = {}
        self._masked = False
        self.constant(0)

    def _append(self, term: Term, known: Range, copies: int = 1) -> int:
        if len(self.terms) + copies > MOST_TERMS:
            raise OutOfBudget(f"the trace has over {MOST_TERMS:,} weights and terms.")
        self.terms += [term] * copies
        self.ranges += [known] * copies
        return len(self.terms) - copies

    def _shared(self, term: Term, known: Range) -> int:
        if term in self._numbers:
            self.repeated.add(self._numbers[term])
        else:
            self._numbers[term] = self._append(term, known)
        return self._numbers[term]

    def variable(self, origin: str, known: Range = ANY) -> int:
        return self._append(Term("variable", origin=origin), known)

    def variables(self, count: int, origin: str, known: Range) -> range:
        first = self._append(Term("variable", origin=origin), known, count)
        return range(first, first + count)

    def constant(self, value: Fraction | float) -> int:
        if not math.isfinite(value):
            self._masked = True
            return self.variable(INFINITY)
        exact = Fraction(value)
        return self._shared(Term("constant", origin=exact), Range(exact, exact, exact > 0))

    def above_zero(self, known: Range) -> Range:
        """An exponential's range. It reaches zero once minus infinity may be among its inputs."""
        return Range(known.low, known.high, known.positive and not self._masked)

    def simplex(self, size: int, origin: str) -> list[int]:
        free = [self.variable(origin, UNIT) for _ in range(size - 1)]
        return [*free, self._append(Term("rest", tuple(free), origin), UNIT)]

    def sum(self, parts: Iterable[int]) -> int:
        kept = tuple(sorted(int(part) for part in parts if part))
        if len(kept) < 2:
            return kept[0] if kept else 0
        ranges = [self.ranges[part] for part in kept]
        low, high = sum(r.low for r in ranges), sum(r.high for r in ranges)
        positive = low > 0 or (low == 0 and any(r.positive for r in ranges))
        return self._shared(Term("sum", kept), Range(low, high, positive))

    def product(self, left: int, right: int) -> int:
        a, b = self.ranges[left], self.ranges[right]
        ends = [x * y if x and y else 0 for x in (a.low, a.high) for y in (b.low, b.high)]
        low = max(min(ends), 0) if left == right else min(ends)
        term = Term("product", tuple(sorted((int(left), int(right)))))
        return self._shared(term, Range(low, max(ends), a.positive and b.positive))

    def negative(self, part: int) -> int:
        return self.product(self.constant(-1), part)

    def difference(self, left: int, right: int) -> int:
        return self.sum([left, self.negative(right)])

    def maximum(self, left: int, right: int) -> int:
        a, b = self.ranges[left], self.ranges[right]
        low = 0 if self.terms[right] == Term("product", self._pair(-1, left)) else -math.inf
        known = Range(max(a.low, b.low, low), max(a.high, b.high), a.positive or b.positive)
        return self._shared(Term("max", (int(left), int(right))), known)

    def minimum(self, left: int, right: int) -> int:
        return self.negative(self.maximum(self.negative(left), self.negative(right)))

    def quotient(self, top: int, bottom: int) -> int:
        """Exact where the divisor cannot be zero. Parts of a sum, over it, form a simplex."""
        term, known = self.terms[bottom], self.ranges[bottom]
        if term.kind == "constant" and term.origin:
            return self.product(top, self.constant(1 / term.origin))
        if not known.positive:
            return self.variable("a division whose divisor may be zero")
        if term.kind == "sum" and bottom not in self._shares:
            shared = all(self.ranges[part].low >= 0 for part in term.parts)
            self._shares[bottom] = self.shares(term.parts, "a normalisation") if shared else {}
        if top in self._shares.get(bottom, ()):
            return self._shares[bottom][top]
        return self.product(top, self._shared(Term("reciprocal", (int(bottom),)), POSITIVE))

    def shares(self, parts: Sequence[int], origin: str) -> dict[int, int]:
        shares = self.simplex(len(parts), origin)
        for part, share in zip(parts, shares):
            self.ranges[share] = FRACTION if self.ranges[part].positive else UNIT
        return dict(zip(parts, shares))

    def beneath(self, roots: Iterable[int], stop_at: Sequence[str] = ()) -> Iterator[int]:
        """`roots` and the terms they are made of, parts first, not looking inside `stop_at`."""
        seen, stack = set(), list(roots)
        while stack:
            if (number := int(stack.pop())) not in seen:
                seen.add(number)
                stack += () if self.terms[number].kind in stop_at else self.terms[number].parts
        return iter(sorted(seen))

    def _pair(self, value: int, part: int) -> tuple[int, ...]:
        return tuple(sorted((self.constant(value), int(part))))

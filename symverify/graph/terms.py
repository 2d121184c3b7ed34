"""Single entries of values, as exact polynomials in earlier entries.

A term is an entry's number. Nothing is worked out for an entry until it is asked about, so a
learned layer costs nothing unless a question depends on what is inside it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from symverify.graph.primitives import Places, Value, beneath
from symverify.graph.ranges import Range, Ranges

Monomial = tuple[int, ...]  # terms, the latest first
Polynomial = dict[Monomial, Any]  # with coefficients that are whole or Fractions, never zero

ONE: Polynomial = {(): 1}


def total(parts: Iterable[Polynomial]) -> Polynomial:
    found: Polynomial = {}
    for part in parts:
        for monomial, coefficient in part.items():
            found[monomial] = found.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in found.items() if coefficient}


def scaled(a: Polynomial, factor: Any) -> Polynomial:
    return {monomial: factor * coefficient for monomial, coefficient in a.items()} if factor else {}


def product(a: Polynomial, b: Polynomial) -> Polynomial:
    return sum_of_products([(a, b)])


def sum_of_products(pairs: Iterable[tuple[Polynomial, Polynomial]]) -> Polynomial:
    found: Polynomial = {}
    for a, b in pairs:
        for left, x in a.items():
            for right, y in b.items():
                monomial = tuple(sorted(left + right, reverse=True))
                found[monomial] = found.get(monomial, 0) + x * y
    return {monomial: coefficient for monomial, coefficient in found.items() if coefficient}


def _exact(number: Any) -> Any:
    fraction = Fraction(number)
    return fraction.numerator if fraction.denominator == 1 else fraction


class Terms:
    """The entries of the values beneath `roots`.

    With `ranges` they are real numbers. Without, they are what the machine computes: only sums and
    products are looked into, and every other entry is a number of its own.
    """

    def __init__(self, roots: list[Value], ranges: Ranges | None) -> None:
        self.ranges = ranges
        self._values = ranges.values if ranges else beneath(roots)
        self._firsts = [value.first for value in self._values]
        self._numbers: dict[Value, Places] = {}
        self._operands: dict[Value, list[Any]] = {}
        self._forms: dict[int, Polynomial] = {}
        self._ends: dict[Value, set[int]] = {}
        self._divisors: dict[int, Polynomial] = {}

    def owner(self, term: int) -> Value:
        return self._values[bisect_right(self._firsts, term) - 1]

    def numbers(self, value: Value) -> Places:
        """The term of each entry. A move has none of its own."""
        if value not in self._numbers:
            moves = beneath([value], lambda v: v.kind == "move" and v not in self._numbers)
            for part in (part for part in moves if part not in self._numbers):
                self._numbers[part] = (
                    part.moved([self._numbers[operand] for operand in part.operands])
                    if part.kind == "move"
                    else np.arange(part.first, part.first + part.size).reshape(part.shape)
                )
        return self._numbers[value]

    def bounds(self, term: int) -> tuple[float, float, bool, bool]:
        """Its least and greatest value, whether it is never zero, and whether it is finite."""
        value = self.owner(term)
        known = self.ranges[value] if self.ranges else Range()
        arrays = (known.low, known.high, known.nonzero, known.state)
        low, high, nonzero, state = (
            np.broadcast_to(a, value.shape).flat[term - value.first] if a.ndim else a
            for a in arrays
        )
        return float(low), float(high), bool(nonzero), not state

    def operands(self, term: int) -> list[int]:
        """For an entry of a pointwise value, the entries that it is made of."""
        value = self.owner(term)
        if value not in self._operands:
            whole = (np.broadcast_to(self.numbers(v), value.shape) for v in value.operands)
            self._operands[value] = [numbers.ravel().tolist() for numbers in whole]
        return [numbers[term - value.first] for numbers in self._operands[value]]

    def group(self, term: int) -> list[int]:
        """The entries that one entry of a sum covers, or that share its simplex."""
        value = self.owner(term)
        axes = self._simplex(value)
        numbers = self.numbers(value.operands[0] if axes is None else value)
        axes = value.detail if axes is None else axes
        index = np.unravel_index(term - value.first, value.shape)
        along = tuple(slice(None) if axis in axes else at for axis, at in enumerate(index))
        return np.ravel(numbers[along]).tolist()

    def form(self, term: int) -> Polynomial:
        """`term` itself, or what it plainly equals.

        That is so for constants, for arithmetic with a constant, for a maximum whose winner is
        known, and for the last entry of a point of the simplex, which is 1 less the others.
        Writing these out at once lets them cancel however early they were computed.
        """
        found = self._forms.get(term)
        if found is None:
            plain = self._plain(term, self.owner(term))
            found = self._forms[term] = {(term,): 1} if plain is None else plain
        return found

    def definition(self, term: int) -> Polynomial | None:
        """What a term that is its own form equals, or None if it is no polynomial."""
        value, form = self.owner(term), self.form
        match value.kind:
            case "add":
                return total(map(form, self.operands(term)))
            case "mul":
                return product(*map(form, self.operands(term)))
            case "div":
                return product(*map(form, self.operands(term)[::2]))
            case "where":
                condition, a, b = map(form, self.operands(term))
                return sum_of_products([(condition, a), (total([ONE, scaled(condition, -1)]), b)])
            case "sum":
                return total(map(form, self.group(term)))
            case "scatter":
                return total(map(form, self._arrivals(value)[term - value.first]))
            case "matmul":
                *batch, row, column = np.unravel_index(term - value.first, value.shape)
                left, right = (self.numbers(operand)[tuple(batch)] for operand in value.operands)
                pairs = map(form, left[row].tolist()), map(form, right[:, column].tolist())
                return sum_of_products(zip(*pairs))
        return None

    def divisor(self, reciprocal: int) -> Polynomial:
        """What the entry `reciprocal` is 1 over, with a sum written as its parts."""
        if reciprocal not in self._divisors:
            found = self.form(self.operands(reciprocal)[0])
            for kinds in (("sum", "add"), ("sum",)):
                found = total(scaled(self._parts(m, kinds), c) for m, c in found.items())
            self._divisors[reciprocal] = found
        return self._divisors[reciprocal]

    def relation(self, reciprocal: int) -> tuple[int, Polynomial] | None:
        """The latest term `t` of the divisor, and what `reciprocal * t` equals in earlier ones."""
        divisor = self.divisor(reciprocal) if self.ranges else {}
        if not (latest := max(divisor, default=())):
            return None
        rest = {
            (reciprocal, *monomial): -c for monomial, c in divisor.items() if monomial != latest
        }
        return latest[0], scaled(ONE | rest, _exact(1 / Fraction(divisor[latest])))

    def _parts(self, monomial: Monomial, kinds: tuple[str, ...]) -> Polynomial:
        inside = monomial and self.owner(monomial[0]).kind in kinds
        found = self.definition(monomial[0]) if inside else None
        return {monomial: 1} if found is None else found

    def _simplex(self, value: Value) -> tuple[int, ...] | None:
        if value.kind in ("softmax", "hardmax"):
            axes: tuple[int, ...] = value.detail
            return axes
        return self.ranges.simplex(value) if self.ranges else None

    def _ends_of_simplices(self, value: Value) -> set[int]:
        if value not in self._ends:
            axes = self._simplex(value)
            last = tuple(
                -1 if axis in (axes or ()) else slice(None) for axis in range(len(value.shape))
            )
            self._ends[value] = (
                set() if axes is None else set(np.ravel(self.numbers(value)[last]).tolist())
            )
        return self._ends[value]

    def _plain(self, term: int, value: Value) -> Polynomial | None:
        if term in self._ends_of_simplices(value):
            return ONE | {(other,): -1 for other in self.group(term)[:-1]}
        match value.kind:
            case "constant":
                number = value.detail.flat[term - value.first].item()
                return scaled(ONE, _exact(number)) if np.isfinite(number) else None
            case "reciprocal" if value.operands[0].kind == "constant":
                divisor = self.form(self.operands(term)[0])
                return {(): _exact(1 / Fraction(divisor[()]))} if () in divisor else None
            case "add" | "mul" | "div" if any(v.kind == "constant" for v in value.operands):
                found = self.definition(term)
                linear = found is not None and all(len(monomial) < 2 for monomial in found)
                return found if linear else None
            case "max" if self.ranges:
                a, b = self.operands(term)
                (a_low, a_high, _, a_finite), (b_low, b_high, _, b_finite) = map(
                    self.bounds, (a, b)
                )
                if a_finite and b_finite and (a_low >= b_high or b_low >= a_high):
                    return self.form(a if a_low >= b_high else b)
        return None

    def _arrivals(self, value: Value) -> Any:
        if value not in self._operands:
            arriving: Any = defaultdict(list)
            for target, term in zip(value.detail.tolist(), self.numbers(value.operands[0]).flat):
                arriving[target].append(int(term))
            self._operands[value] = arriving
        return self._operands[value]

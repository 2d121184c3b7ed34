"""Single entries of values, as exact polynomials in earlier entries.

A term is an entry's number. Nothing is worked out for an entry until it is asked about, so a
learned layer costs nothing unless a question depends on what is inside it.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

from .graph_facts import each_fact
from .graph_polynomials import (
    ONE,
    Monomial,
    TermPolynomial,
    exact_number,
    polynomial_multiple,
    polynomial_product,
    polynomial_sum,
    sum_of_products,
)
from .graph_ranges import Ranges
from .graph_rounding import is_arithmetic
from .graph_spans import Span
from .graph_values import Primitive, lanes_of, require_listable, values_beneath


class Terms:
    """The entries of the values beneath `roots`.

    Where the `ranges` are of what the machine computes, only sums and products are looked into,
    and every other entry is a number of its own.
    """

    def __init__(self, ranges: Ranges, roots: Sequence[Primitive]) -> None:
        self.ranges = ranges
        self._values = values_beneath(roots)
        self._firsts = [value.first for value in self._values]
        self._numbers: dict[Primitive, Sequence[int]] = {}
        self._operands: dict[Primitive, Any] = {}
        self._lanes: dict[Primitive, tuple[list[int], list[int]]] = {}
        self._forms: dict[int, TermPolynomial] = {}
        self._simplices: dict[Primitive, dict[int, list[int]]] = {}
        self._divisors: dict[int, TermPolynomial] = {}

    def owner(self, term: int) -> Primitive:
        return self._values[bisect_right(self._firsts, term) - 1]

    def numbers(self, value: Primitive) -> Sequence[int]:
        """The term of each entry. A move has none of its own."""
        if value not in self._numbers:
            moves = values_beneath([value], lambda v: v.kind == "move" and v not in self._numbers)
            for part in (part for part in moves if part not in self._numbers):
                self._numbers[part] = self._numbered(part)
        return self._numbers[value]

    def span(self, term: int) -> Span:
        value = self.owner(term)
        spans: list[Span] = self.ranges[value].spans
        return spans[(term - value.first) % len(spans)]

    def operands(self, term: int) -> list[int]:
        """For an entry of a pointwise value, the entries that it is made of."""
        value = self.owner(term)
        if value not in self._operands:
            whole = (each_fact(self.numbers(v), v.shape, value.shape) for v in value.operands)
            self._operands[value] = list(whole)
        return [numbers[term - value.first] for numbers in self._operands[value]]

    def simplex(self, term: int) -> list[int] | None:
        """The entries, `term` among them, that are built to sum to 1."""
        return self._simplices_of(self.owner(term)).get(term)

    def _simplices_of(self, value: Primitive) -> dict[int, list[int]]:
        if value not in self._simplices:
            axes, found = self.ranges.simplex(value), dict[int, list[int]]()
            if axes is not None:
                require_listable(value.size)
                starts, offsets = lanes_of(value.shape, axes)
                for start in starts:
                    lane = [value.first + start + offset for offset in offsets]
                    found.update(dict.fromkeys(lane, lane))
            self._simplices[value] = found
        return self._simplices[value]

    def form(self, term: int) -> TermPolynomial:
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

    def definition(self, term: int) -> TermPolynomial | None:
        """What a term that is its own form equals, or None if it is no polynomial."""
        value, form = self.owner(term), self.form
        if self.ranges.computed and not is_arithmetic(value):
            return None
        match value.kind:
            case "add":
                return polynomial_sum(map(form, self.operands(term)))
            case "mul":
                return polynomial_product(*map(form, self.operands(term)))
            case "div":
                return polynomial_product(*map(form, self.operands(term)[::2]))
            case "where":
                condition, a, b = map(form, self.operands(term))
                return sum_of_products(
                    [(condition, a), (polynomial_sum([ONE, polynomial_multiple(condition, -1)]), b)]
                )
            case "sum":
                return polynomial_sum(map(form, self._summands(value, term - value.first)))
            case "scatter":
                return polynomial_sum(map(form, self._arrivals(value)[term - value.first]))
            case "matmul":
                row, column = self._factors(value, term - value.first)
                return sum_of_products(zip(map(form, row), map(form, column)))
        return None

    def divisor(self, reciprocal: int) -> TermPolynomial:
        """What the entry `reciprocal` is 1 over, with a sum written as its parts."""
        if reciprocal not in self._divisors:
            found = self.form(self.operands(reciprocal)[0])
            for kinds in (("sum", "add"), ("sum",)):
                found = polynomial_sum(
                    polynomial_multiple(self._parts(m, kinds), c) for m, c in found.items()
                )
            self._divisors[reciprocal] = found
        return self._divisors[reciprocal]

    def relation(self, reciprocal: int) -> tuple[int, TermPolynomial] | None:
        """The latest term `t` of the divisor, and what `reciprocal * t` equals in earlier ones."""
        divisor = self.divisor(reciprocal) if not self.ranges.computed else {}
        if not (latest := max(divisor, default=())):
            return None
        rest = {
            (reciprocal, *monomial): -c for monomial, c in divisor.items() if monomial != latest
        }
        return latest[0], polynomial_multiple(
            ONE | rest, exact_number(1 / Fraction(divisor[latest]))
        )

    def _parts(self, monomial: Monomial, kinds: tuple[str, ...]) -> TermPolynomial:
        inside = monomial and self.owner(monomial[0]).kind in kinds
        found = self.definition(monomial[0]) if inside else None
        return {monomial: 1} if found is None else found

    def _numbered(self, value: Primitive) -> Sequence[int]:
        if value.kind != "move":
            return range(value.first, value.first + value.size)
        parts = [self._numbers[operand] for operand in value.operands]
        if value.detail is None:
            return parts[0]
        require_listable(sum(map(len, parts[1:])))
        joined = list(chain.from_iterable(parts)) if len(parts) > 1 else parts[0]
        return list(map(joined.__getitem__, value.places))

    def _summands(self, value: Primitive, entry: int) -> list[int]:
        if value not in self._lanes:
            self._lanes[value] = lanes_of(value.operands[0].shape, value.detail)
        (starts, offsets), numbers = self._lanes[value], self.numbers(value.operands[0])
        return [numbers[starts[entry] + offset] for offset in offsets]

    def _factors(self, value: Primitive, entry: int) -> tuple[Sequence[int], Sequence[int]]:
        """The row and the column that make one entry of a matrix product."""
        left, right = value.operands
        (rows, inner), columns = left.shape[-2:], right.shape[-1]
        row, column = divmod(entry, columns)
        top = row // rows * inner * columns
        return (
            self.numbers(left)[row * inner : (row + 1) * inner],
            self.numbers(right)[top + column : top + inner * columns : columns],
        )

    def _plain(self, term: int, value: Primitive) -> TermPolynomial | None:
        if (lane := self._simplices_of(value).get(term)) and term == lane[-1]:
            return ONE | {(other,): -1 for other in lane[:-1]}
        real = not self.ranges.computed
        match value.kind:
            case "constant":
                number = value.detail[(term - value.first) % len(value.detail)]
                return (
                    polynomial_multiple(ONE, exact_number(number))
                    if math.isfinite(number)
                    else None
                )
            case "reciprocal" if value.operands[0].kind == "constant":
                divisor = self.form(self.operands(term)[0])
                return {(): exact_number(1 / Fraction(divisor[()]))} if () in divisor else None
            case "add" | "mul" | "div" if any(v.kind == "constant" for v in value.operands):
                found = self.definition(term)
                linear = found is not None and all(len(monomial) < 2 for monomial in found)
                return found if linear else None
            case "function" if real and value.detail == "nan_to_num":
                (operand,) = self.operands(term)
                return None if self.span(operand).state else self.form(operand)
            case "max" if real:
                a, b = self.operands(term)
                first, second = self.span(a), self.span(b)
                apart = first.low >= second.high or second.low >= first.high
                if apart and not (first.state or second.state):
                    return self.form(a if first.low >= second.high else b)
        return None

    def _arrivals(self, value: Primitive) -> Any:
        if value not in self._operands:
            arriving: Any = defaultdict(list)
            for target, term in zip(value.places, self.numbers(value.operands[0])):
                arriving[target].append(term)
            self._operands[value] = arriving
        return self._operands[value]

"""Stretches of a graph that work on single components, checked as a whole.

`x * y` has no action if x and y are components of a vector, but the spherical harmonics that are
made of such products have one. So have a product with Clebsch-Gordan coefficients once it is
summed, and a slice of mixed irreps. A step with no action is written out as polynomials in the
components of steps that have one, until the polynomials are seen to move in some way again.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from itertools import product

from .component_tables import (
    MOST_COMPONENTS,
    ComponentTable,
    Untabulated,
    joined_tables,
    reshaped_table,
    sizes_of,
    spread,
    summed_table,
    taken_table,
    whole_axis,
)
from .covariants import Unknowns, each_index
from .ledger import Skipped, Tick
from .rigid_actions import INVARIANT, Leg, Rigid
from .steps import Lost, Shape, Step, Steps
from .surds import Surds, product_of, rational, surd_of, total_of
from .table_actions import guessed_actions, moves_as

_MOST_WORK = 2**20  # terms written since polynomials last had an action
_MOST_TERMS_KEPT = 64
_MOST_FACTORS = 64  # of one term. Each squaring doubles these, and the next
_MOST_FACTOR_BITS = 2**14  # of one coefficient
_DEEPEST_CONSTANT = 32  # steps through which an invariant is followed back to its constants
_SHARE_REACH = 4  # steps through which one is followed back to a share of a total
_LAYOUT = ("reshape", "permute", "expand")
_POLYNOMIAL = (*_LAYOUT, "cat", "take", "add", "mul", "div", "sum", "mean")


class Components:
    """`found` has the actions of the steps so far."""

    def __init__(
        self,
        steps: Steps,
        found: Sequence[Rigid | Lost],
        is_uniform: Callable[[int, Leg], bool],
        group: tuple[int, bool],
        tick: Tick,
    ) -> None:
        self._steps, self._found, self._is_uniform, self._tick = steps, found, is_uniform, tick
        self._unknowns, self._reflections = Unknowns(group[0], tick), group[1]
        self._tables: dict[int, ComponentTable] = {}
        self._kept: set[int] = set()  # steps with an action whose polynomials still matter
        self._depths: list[int | None] = []
        self._work = 0

    def action_of(self, index: int) -> Rigid | None:
        """For a step that the rules for whole tensors gave none."""
        with suppress(Untabulated, Skipped):
            table = self._written_out(index)
            for moves in guessed_actions(self._unknowns, table, self._reflections):
                if moves_as(self._unknowns, table, moves, self._reflections):
                    self._work = 0
                    if _is_worth_keeping(table):
                        self._kept.add(index)
                        self._tables[index] = table
                    return moves
            self._tables[index] = table
        return None

    def fits(self, index: int, moves: Rigid) -> bool:
        with suppress(Untabulated, Skipped):
            table = self._spread(index, self._steps[index].shape, moves.legs)
            return moves_as(self._unknowns, table, moves, self._reflections)
        return False

    def _table(self, index: int) -> ComponentTable:
        if index not in self._tables:
            if isinstance(moves := self._found[index], Lost):
                raise Untabulated
            self._tables[index] = self._looked_into(index, moves) or self._unknown(index, moves)
        return self._tables[index]

    def _looked_into(self, index: int, moves: Rigid) -> ComponentTable | None:
        """An invariant shows its numbers and its repeats. A layout has its operand's unknowns."""
        step = self._steps[index]
        if step.op == "given":
            return self._constant(index)
        if not step.static and self._steps.is_zero(index):
            return ComponentTable(step.shape, [], [{}])
        if moves == INVARIANT and self._is_softmax(step):
            return self._shares(index)
        if step.op in _LAYOUT or (moves == INVARIANT and self._depth(index) is not None):
            with suppress(Untabulated):
                return self._written_out(index)
        number = surd_of(self._steps.constant(index))
        return None if number is None else ComponentTable(step.shape, [], [number])

    def _is_softmax(self, step: Step) -> bool:
        is_named = step.op == "map" and step.detail["name"] == "_softmax"
        return is_named and self._steps[step.operands[-1]].op == "reduce"

    def _shares(self, index: int) -> ComponentTable:
        """A softmax is itself over its own total, which shows that it sums to 1."""
        step, own = self._steps[index], self._unknown(index, INVARIANT)
        total = summed_table(self._unknowns, own, self._steps[step.operands[-1]].detail["axes"])
        (divisor,) = spread(self._unknowns, total, step.shape, [], lambda _: False).entries
        share = product_of(own.entries[0], self._unknowns.reciprocal(divisor) or {})
        return ComponentTable(step.shape, [], [share])

    @cached_property
    def _sharing(self) -> set[int]:
        """The steps that divide by a total, as a weighted mean does, and those that make the total."""
        steps, found = self._steps, set[int]()
        for index, step in enumerate(steps):
            if self._is_softmax(step):
                found.add(index)
            elif _name_of(step) == "div":
                total = self._passed_through(step.operands[1])
                if _name_of(steps[total[-1]]) in ("sum", "mean"):
                    terms = self._passed_through(steps[total[-1]].operands[0])
                    is_masked = _name_of(steps[terms[-1]]) == "where"
                    found.update([index], total, terms if is_masked else terms[:-1])
        return found

    def _passed_through(self, index: int) -> list[int]:
        """From a step back to the one whose entries it only lays out anew, or adds to zeros."""
        path = [index]
        while (step := self._steps[path[-1]]).op in _LAYOUT or (
            _name_of(step) == "add" and self._steps.is_zero(step.operands[0])
        ):
            path.append(step.operands[-1])
        return path

    def _constant(self, index: int) -> ComponentTable | None:
        step, size = self._steps[index], math.prod(self._steps[index].shape)
        if size > (1 if step.detail["weight"] else MOST_COMPONENTS):
            return None
        values = map(self._steps.numbers.get, self._steps.symbols(index))
        entries = [number for number in map(surd_of, values) if number is not None]
        legs = [leg for axis in range(len(step.shape)) for leg in whole_axis(step.shape, axis)]
        return ComponentTable(step.shape, legs, entries) if len(entries) == size else None

    def _unknown(self, index: int, moves: Rigid) -> ComponentTable:
        indices = list(dict.fromkeys(each_index(moves)))
        legs = [own.leg for own in indices]
        if math.prod(sizes_of(legs)) > MOST_COMPONENTS:
            raise Untabulated
        first = self._first_alike[index]
        entry = partial(
            self._unknowns.entry, first if self._found[first] == moves else index, moves
        )
        entries = [
            entry(tuple(place for own, place in zip(indices, places) for _ in range(own.power)))
            for places in product(*map(range, sizes_of(legs)))
        ]
        return ComponentTable(self._steps[index].shape, legs, entries)

    @cached_property
    def _first_alike(self) -> list[int]:
        """For each step, the first that is the same function of the same steps.

        Two operations that rank alike may still break a tie differently.
        """
        firsts: dict[object, int] = {}
        found: list[int] = []
        maps = (step for step in self._steps if step.op == "map")
        positions = {step.operands[1] for step in maps if step.detail["name"] == "indexes"}
        for index, step in enumerate(self._steps):
            key: object = (step.op, repr(step.detail), *map(found.__getitem__, step.operands))
            if step.op == "given" and (index in positions or math.prod(step.shape) == 1):
                key = (step.shape, *self._steps.symbols(index))
            elif step.op in ("opaque", "rank") or not step.operands:
                key = index
            found.append(firsts.setdefault(key, index))
        return found

    def _depth(self, index: int) -> int | None:
        """How many polynomial steps it is from numbers or repeats that its action does not show."""
        for own in range(len(self._depths), index + 1):
            step = self._steps[own]
            known = [far for x in step.operands if (far := self._depths[x]) is not None]
            depth = min(known, default=_DEEPEST_CONSTANT) + 1
            if own in self._kept or _has_pattern(step):
                depth = 0
            elif own in self._sharing and self._found[own] == INVARIANT:
                depth = min(depth, _DEEPEST_CONSTANT - _SHARE_REACH)
            elif _name_of(step) not in _POLYNOMIAL or self._found[own] != INVARIANT:
                depth = _DEEPEST_CONSTANT + 1
            elif step.static and all(self._steps.constant(x) is not None for x in step.operands):
                depth = _DEEPEST_CONSTANT - 1
            self._depths.append(None if depth > _DEEPEST_CONSTANT else depth)
        return self._depths[index]

    def _spread(
        self, index: int, shape: Shape, legs: Sequence[Leg], order: Sequence[int] | None = None
    ) -> ComponentTable:
        is_uniform = partial(self._is_uniform, index)
        return spread(self._unknowns, self._table(index), shape, legs, is_uniform, order)

    def _spend(self, terms: int) -> None:
        self._tick()
        self._work += terms
        if self._work > _MOST_WORK:
            raise Untabulated

    def _written_out(self, index: int) -> ComponentTable:
        step = self._steps[index]
        if _name_of(step) not in (*_POLYNOMIAL, "where", "pick"):
            raise Untabulated
        tables = list(map(self._table, step.operands))
        self._spend(sum(table.terms for table in tables))
        first, shape = step.operands[0], tables[0].shape
        match step.op:
            case "reshape":
                return reshaped_table(tables[0], step.shape)
            case "permute":
                return self._spread(first, shape, [], step.detail["order"])
            case "expand":
                return self._spread(first, step.shape, [])
            case "take":
                last = len(shape) - 1
                is_held = _has_pattern(step) or any(leg.axis == last for leg in tables[0].legs)
                table = self._spread(first, shape, whole_axis(shape, last) if is_held else [])
                return taken_table(self._unknowns, table, step.shape, step.detail["indices"])
            case "cat":
                axis = step.detail["axis"]
                legs = [leg for table in tables for leg in table.legs if leg.axis != axis]
                parts = [
                    self._spread(x, table.shape, [*legs, *whole_axis(table.shape, axis)])
                    for x, table in zip(step.operands, tables)
                ]
                return joined_tables(parts, step.shape, axis)
            case "reduce":
                table = summed_table(self._unknowns, tables[0], step.detail["axes"])
                count = math.prod(shape) // math.prod(step.shape)
                share = rational(Fraction(1, count) if step.detail["name"] == "mean" else 1)
                return ComponentTable(
                    step.shape, table.legs, [product_of(x, share) for x in table.entries]
                )
            case "pick":
                return summed_table(self._unknowns, self._entrywise(step), [step.detail["axis"]])
        return self._entrywise(step)

    def _entrywise(self, step: Step) -> ComponentTable:
        name, tables = _name_of(step), list(map(self._table, step.operands))
        if name == "div":
            tables[1] = self._reciprocal(step.operands[1])
        elif name in ("where", "pick"):
            tables[0] = self._indicator(step.operands[0])
        shape = tuple(map(max, zip(*(table.shape for table in tables))))
        legs = [leg for table in tables for leg in table.legs]
        wide = [
            spread(self._unknowns, table, shape, legs, partial(self._is_uniform, operand))
            for operand, table in zip(step.operands, tables)
        ]
        rows = list(zip(*(table.entries for table in wide), strict=True))
        if name != "add":
            self._spend(sum(len(row[0]) * sum(map(len, row[1:])) for row in rows))
        rule = {"add": total_of, "where": _chosen}.get(name, lambda row: product_of(*row))
        entries = list(map(rule, rows))
        if not all(map(_is_small, entries)):
            raise Untabulated
        return ComponentTable(shape, wide[0].legs, entries)

    def _reciprocal(self, index: int) -> ComponentTable:
        table = self._table(index)
        entries = [x for x in map(self._unknowns.reciprocal, table.entries) if x]
        if len(entries) == len(table.entries):
            return ComponentTable(table.shape, table.legs, entries)
        return self._function_of(index, "reciprocal")

    def _indicator(self, index: int) -> ComponentTable:
        """One where a step is true, and zero elsewhere."""
        table = self._table(index)
        is_known = all(entry in ({}, rational(1)) for entry in table.entries)
        return table if is_known else self._function_of(index, "is true")

    def _function_of(self, index: int, name: str) -> ComponentTable:
        if self._found[index] != INVARIANT:
            raise Untabulated
        unknown = self._unknowns.still((name, self._first_alike[index]))
        return ComponentTable(self._steps[index].shape, [], [unknown])


def _name_of(step: Step) -> str:
    """Only a `map` can be a sum of two operands, and only a `reduce` one along axes."""
    names = {"map": ("add", "mul", "div", "where"), "reduce": ("sum", "mean")}.get(step.op)
    return step.op if names is None else step.detail["name"] if step.detail["name"] in names else ""


def _has_pattern(step: Step) -> bool:
    if step.op == "take":
        return len(set(step.detail["indices"])) < len(step.detail["indices"])
    return step.op == "given" and not step.detail["weight"] and math.prod(step.shape) > 1


def _is_small(value: Surds) -> bool:
    return all(
        len(monomial) <= _MOST_FACTORS
        and max(abs(factor.numerator), factor.denominator).bit_length() <= _MOST_FACTOR_BITS
        for (_, monomial), factor in value.items()
    )


def _is_worth_keeping(table: ComponentTable) -> bool:
    """Zero fits every action, and `x*x + y*y + z*z` may be one term of a longer formula."""
    is_product = any(monomial[1:] for entry in table.entries for _, monomial in entry)
    is_short = not table.legs and table.terms <= _MOST_TERMS_KEPT
    return not any(table.entries) or (is_short and is_product)


def _chosen(row: Sequence[Surds]) -> Surds:
    condition, if_true, if_false = row
    gap = total_of([if_true, product_of(rational(-1), if_false)])
    return total_of([if_false, product_of(condition, gap)])

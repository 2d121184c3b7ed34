"""Affine forms that hold whatever the machine computes in a cell, in any order of summation.

A form is a centre, plus a linear function of some unknowns, plus a rest of known size. Unknowns keep
track of how entries move together, which plain intervals forget. A form with none is an interval.
An entry that may overflow or be undefined is NaN, and then nothing is proved from it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from symverify.io.arrays import Floats
from symverify.numerics.accumulation import general_rounding
from symverify.numerics.formats import Format
from symverify.subjects.sequences.cell import Cell, Constant, Op, gathered, multiplied
from symverify.subjects.sequences.functions import FUNCTIONS, line_through

# For each term of a sum: 16 of float64's roundings, which leaves room for the checker's own.
OWN_ROUNDING = 2.0**-49
_OWN_TERMS = 4  # that an operation adds up beside its own

Product = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Forms:
    """A row for each word. `slopes` has one more axis in front, for the unknowns.

    Those lie in the unit ball if it `is_round`, and else each is from -1 to 1.
    """

    centre: Floats
    rest: Floats | None = None
    slopes: Floats | None = None
    is_round: bool = False

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Forms":
        return cls((low + high) / 2, (high - low) / 2 + OWN_ROUNDING * np.maximum(high, -low))

    @cached_property
    def radius(self) -> Floats:
        rest = np.zeros_like(self.centre) if self.rest is None else self.rest
        if self.slopes is None:
            return rest
        if self.is_round:
            spread = np.sqrt(np.einsum("m...,m...->...", self.slopes, self.slopes)) + 2.0**-500
        else:
            spread = np.abs(self.slopes).sum(axis=0)
        found: Floats = rest + spread * (1 + OWN_ROUNDING * len(self.slopes))
        return found

    @cached_property
    def size(self) -> Floats:
        return np.abs(self.centre) if self.is_exact else np.abs(self.centre) + self.radius

    @property
    def is_exact(self) -> bool:
        return self.rest is None and self.slopes is None

    @property
    def ends(self) -> tuple[Floats, Floats]:
        reach = self.radius + OWN_ROUNDING * self.size
        return self.centre - reach, self.centre + reach

    def __getitem__(self, rows: Any) -> "Forms":
        rest = None if self.rest is None else self.rest[rows]
        slopes = None if self.slopes is None else self.slopes[:, rows]
        return Forms(self.centre[rows], rest, slopes, self.is_round)


class Encloser:
    """Does a cell's operations on forms, as a machine with that format may."""

    def __init__(self, form: Format) -> None:
        self._form, self._tiny = form, 2.0 ** (form.least + 1)  # a result may be flushed to zero
        self._constants: dict[Op, Forms] = {}

    def steps(
        self, cell: Cell, states: Forms, tokens: Iterable[int] | None = None
    ) -> Iterator[tuple[Forms, Forms]]:
        """The next states and the logits, for each of the `tokens`."""
        for ends in cell.run(self.apply, states, tokens):
            after, logits = (_in_rows(own, len(states.centre)) for own in ends)
            yield after, logits

    @np.errstate(all="ignore")
    def apply(self, op: Op, given: list[Forms]) -> Forms:
        if op.kind == "constant":
            if op not in self._constants:
                self._constants[op] = Forms(op.detail.centre, op.detail.radius)
            return self._constants[op]
        if op.kind == "gather":
            return _gathered(given, op.detail)
        error, terms = self._error(op), op.detail[2] if op.kind == "matmul" else 1
        found: tuple[Any, Any, Any]
        match op.kind:
            case "add":
                first, second = given
                rest = _total(first.rest, second.rest, error * (first.size + second.size))
                found = first.centre + second.centre, rest, _total(first.slopes, second.slopes)
            case "mul" | "matmul":
                times: Any = partial(multiplied, sizes=op.detail) if op.detail else np.multiply
                found = _product(given[0], given[1], times, error)
            case "blend":
                found = _blend(given[0], given[1], given[2], error)
            case "function":
                found = _function(op.detail, given[0], error)
            case _:
                logits = given[0]
                blur = error * (logits.size.max(axis=-1, keepdims=True) + np.log(op.size) + 1)
                found = logits.centre, _total(logits.rest, blur + 0 * logits.centre), logits.slopes
        centre, rest, slopes = found
        rest = rest + terms * self._tiny * bool(op.roundings) + 2.0**-1000
        # The rest holds `error` times the terms' sizes, so it shows whether those could overflow.
        limit = error * self._form.largest / 2 if op.roundings else np.inf
        if not rest.max() < limit:
            rest = np.where(rest < limit, rest, np.nan)
        return Forms(centre, rest, slopes, any(own.is_round for own in given))

    def _error(self, op: Op) -> float:
        own = OWN_ROUNDING * (_OWN_TERMS + (op.detail[2] if op.kind == "matmul" else 0))
        if op.kind == "matmul":
            return own + float(general_rounding(self._form, op.roundings))
        return own + float(self._form.growth(op.roundings))


def _in_rows(forms: Forms, rows: int) -> Forms:
    if forms.centre.ndim == 2 and forms.rest is not None:
        return forms
    shape = rows, forms.centre.shape[-1]
    rest = np.broadcast_to(0.0 if forms.rest is None else forms.rest, shape)
    return replace(forms, centre=np.broadcast_to(forms.centre, shape), rest=rest)


def _total(*parts: Floats | None) -> Any:
    given = [part for part in parts if part is not None]
    return sum(given[1:], given[0]) if given else None


def _scaled(part: Floats | None, factor: Floats) -> Floats | None:
    return None if part is None else part * factor


def _gathered(parts: list[Forms], places: Any) -> Forms:
    def each(arrays: list[Floats | None]) -> Floats | None:
        if all(array is None for array in arrays):
            return None
        filled = [np.zeros_like(p.centre) if a is None else a for a, p in zip(arrays, parts)]
        return gathered(filled, places)

    centre = gathered([part.centre for part in parts], places)
    rest = each([part.rest for part in parts])
    rest = rest if rest is None else np.broadcast_to(rest, centre.shape)
    slopes = each([part.slopes for part in parts])
    return Forms(centre, rest, slopes, any(part.is_round for part in parts))


def _product(left: Forms, right: Forms, times: Product, error: float) -> tuple[Any, Any, Any]:
    slopes = _total(
        None if left.slopes is None else times(left.slopes, right.centre),
        None if right.slopes is None else times(left.centre, right.slopes),
    )
    if right.is_exact:
        rest = times(_total(left.rest, error * left.size), right.size)
    elif left.is_exact:
        rest = times(left.size, _total(right.rest, error * right.size))
    else:
        own = _total(left.rest, error * left.size)
        others = _total(right.rest, error * right.radius)
        rest = times(own, np.abs(right.centre)) + times(np.abs(left.centre), others)
        rest += times(left.radius, right.radius) * (1 + error)
    return times(left.centre, right.centre), rest, slopes


def _blend(share: Forms, first: Forms, second: Forms, error: float) -> tuple[Any, Any, Any]:
    gap, other = first.centre - second.centre, 1 - share.centre
    factors = (share, gap), (first, share.centre), (second, other)
    rest = _total(
        *(_scaled(own.rest, np.abs(factor)) for own, factor in factors),
        share.radius * (first.radius + second.radius),
        error * (1 + share.size) * (first.size + second.size),
    )
    slopes = _total(*(_scaled(own.slopes, factor) for own, factor in factors))
    return second.centre + share.centre * gap, rest, slopes


def _function(name: str, given: Forms, error: float) -> tuple[Any, Any, Any]:
    slope, least, most, size = line_through(name, *given.ends, level=given.slopes is None)
    centre, rest = (least + most) / 2, (most - least) / 2 + error * (size + FUNCTIONS[name].floor)
    if slope is None:
        return centre, rest, None
    rest = _total(rest, _scaled(given.rest, np.abs(slope)))
    return centre + slope * given.centre, rest, _scaled(given.slopes, slope)


@np.errstate(all="ignore")
def least_margins(logits: Forms, wanted: Any) -> Floats:
    """For each row, the least that the `wanted` logit can exceed each other by. NaN counts as none."""
    rows = np.arange(len(wanted))
    rest = logits.radius if logits.slopes is None else _total(logits.rest, 0 * logits.centre)
    rest = rest + OWN_ROUNDING * _OWN_TERMS * logits.size
    gaps = Forms(
        logits.centre[rows, wanted][:, None] - logits.centre,
        rest[rows, wanted][:, None] + rest,
        None if logits.slopes is None else logits.slopes[:, rows, wanted, None] - logits.slopes,
        logits.is_round,
    )
    margins = gaps.centre - gaps.radius
    margins[rows, wanted] = np.inf
    return np.nan_to_num(margins.min(axis=1), nan=-np.inf, posinf=np.inf, neginf=-np.inf)


def start_of(cell: Cell) -> Forms:
    start: Constant = cell.start
    return _in_rows(Forms(start.centre, start.radius), 1)

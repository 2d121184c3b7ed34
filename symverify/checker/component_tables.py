"""A tensor as a table with a polynomial for each of its components.

Only the table's legs are written out. The rest of the tensor, such as its batch and its channels, is
counted row by row as the places of each unknown, so its size costs nothing.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from .covariants import Unknowns
from .rigid_actions import Leg
from .steps import Shape, offsets, strides_of
from .surds import Surds, total_of

MOST_COMPONENTS = 2**16

IsUniform = Callable[[Leg], bool]


class Untabulated(Exception):
    """This has no table, or too large a one."""


@dataclass(frozen=True)
class ComponentTable:
    """`legs` are in the order of the tensor's entries, and `entries` run through them row by row."""

    shape: Shape
    legs: Sequence[Leg]
    entries: Sequence[Surds]

    @property
    def terms(self) -> int:
        return sum(map(len, self.entries)) + len(self.entries)


def whole_axis(shape: Shape, axis: int) -> list[Leg]:
    return [Leg(axis, 1, shape[axis])] if shape[axis] > 1 else []


def sizes_of(legs: Iterable[Leg]) -> list[int]:
    return [leg.size for leg in legs]


def joined_legs(legs: Sequence[Leg]) -> list[Leg]:
    """Neighbours on an axis become one leg."""
    found: list[Leg] = []
    for leg in legs:
        if found and found[-1][:2] == (leg.axis, leg.stride * leg.size):
            leg = leg._replace(size=leg.size * found.pop().size)
        found.append(leg)
    return found


def _digits(shape: Shape, legs: Sequence[Leg]) -> list[Leg]:
    """All of the shape as legs, in order, cut wherever one of `legs` begins or ends."""
    found = []
    for axis, size in enumerate(shape):
        ends = {x for leg in legs if leg.axis == axis for x in (leg.stride, leg.stride * leg.size)}
        for outer, inner in pairwise(sorted({1, size, *ends}, reverse=True)):
            if outer % inner or outer > size:
                raise Untabulated
            found.append(Leg(axis, inner, outer // inner))
    return found


def _split(digits: Sequence[Leg], legs: Sequence[Leg]) -> tuple[list[Leg], list[Leg]]:
    """Those of the digits that are in `legs`, and the others."""
    inside = [digit for digit in digits if any(map(digit.overlaps, legs))]
    return inside, [digit for digit in digits if digit not in inside]


def _strides(legs: Sequence[Leg]) -> dict[Leg, int]:
    return dict(zip(legs, strides_of(sizes_of(legs))))


def _view(parts: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Sizes and strides, with neighbours that run on from each other joined."""
    found: list[tuple[int, int]] = []
    for size, stride in parts:
        if found and found[-1][1] == size * stride:
            size *= found.pop()[0]
        found.append((size, stride))
    return tuple(found)


def spread(
    unknowns: Unknowns,
    table: ComponentTable,
    shape: Shape,
    wanted: Sequence[Leg],
    is_uniform: IsUniform,
    order: Sequence[int] | None = None,
) -> ComponentTable:
    """Broadcast to `shape`, with the `wanted` legs written out too, and then its axes put in `order`.

    Along a leg on which the tensor `is_uniform`, each component is the first one.
    """
    every = [*table.legs, *wanted]
    digits = _digits(shape, every)
    own = [digit for digit in digits if table.shape[digit.axis] > 1]
    in_table, in_unknowns = map(_strides, _split(own, table.legs))
    order = order or range(len(shape))
    legs, rest = _split(sorted(digits, key=lambda digit: order.index(digit.axis)), every)
    if math.prod(sizes := sizes_of(legs)) > MOST_COMPONENTS:
        raise Untabulated
    view = _view((digit.size, in_unknowns.get(digit, 0)) for digit in rest)
    is_plain = all(stride == 1 for _, stride in view) and len(view) < 2
    apart = [in_unknowns[x] if x in in_unknowns and not is_uniform(x) else 0 for x in legs]
    sources = list(zip(offsets(sizes, [in_table.get(x, 0) for x in legs]), offsets(sizes, apart)))
    made = {
        (place, start): table.entries[place]
        if is_plain and not start
        else unknowns.rearranged(table.entries[place], ("view", start, view))
        for place, start in dict.fromkeys(sources)
    }
    return ComponentTable(
        tuple(shape[axis] for axis in order),
        [leg._replace(axis=order.index(leg.axis)) for leg in legs],
        [made[source] for source in sources],
    )


def reshaped_table(table: ComponentTable, shape: Shape) -> ComponentTable:
    """Nothing moves. Each leg is cut where the new axes meet."""
    before, after, size = strides_of(table.shape), strides_of(shape), math.prod(shape)
    flat = joined_legs([Leg(0, x.stride * before[x.axis], x.size) for x in table.legs])
    legs = [
        Leg(axis, low // inner, high // low)
        for leg in flat
        for axis, inner in enumerate(after)
        if (low := max(leg.stride, inner))
        < (high := min(leg.stride * leg.size, inner * shape[axis]))
    ]
    _digits((size,), [*flat, *(Leg(0, inner, 1) for inner in after)])  # or it raises
    return ComponentTable(shape, legs, table.entries)


def taken_table(
    unknowns: Unknowns, table: ComponentTable, shape: Shape, indices: Sequence[int]
) -> ComponentTable:
    """As the step `take`. The last axis is either written out whole or not at all."""
    last, width = len(table.shape) - 1, table.shape[-1]
    legs = [leg for leg in table.legs if leg.axis != last]
    if len(legs) == len(table.legs):
        how = ("take", width, tuple(indices))
        return ComponentTable(
            shape, legs, [unknowns.rearranged(entry, how) for entry in table.entries]
        )
    if len(table.entries) // width * len(indices) > MOST_COMPONENTS:
        raise Untabulated
    starts = range(0, len(table.entries), width)
    legs += [*whole_axis(shape, last), *whole_axis(shape, last + 1)]
    return ComponentTable(
        shape, legs, [table.entries[start + i] for start in starts for i in indices]
    )


def joined_tables(tables: Sequence[ComponentTable], shape: Shape, axis: int) -> ComponentTable:
    """As the step `cat`, of tables that have the same other legs and all of `axis` written out."""
    before = [leg for leg in tables[0].legs if leg.axis < axis]
    after = [leg for leg in tables[0].legs if leg.axis > axis]
    rows = math.prod(sizes_of(before))
    entries = [
        entry
        for row in range(rows)
        for table in tables
        for width in [len(table.entries) // rows]
        for entry in table.entries[row * width : (row + 1) * width]
    ]
    return ComponentTable(shape, [*before, *whole_axis(shape, axis), *after], entries)


def summed_table(unknowns: Unknowns, table: ComponentTable, axes: Sequence[int]) -> ComponentTable:
    strides = _strides(table.legs)
    kept, gone = ([x for x in table.legs if (x.axis in axes) == side] for side in (False, True))
    starts, within = (offsets(sizes_of(x), [strides[leg] for leg in x]) for x in (kept, gone))
    entries = [total_of(table.entries[start + i] for i in within) for start in starts]
    _, rest = _split(_digits(table.shape, table.legs), table.legs)
    runs = groupby(rest, key=lambda digit: digit.axis in axes)
    how = tuple((is_added, math.prod(sizes_of(run))) for is_added, run in runs)
    if (count := math.prod(size for is_added, size in how if is_added)) > 1:
        apart = _strides([digit for digit in rest if digit.axis not in axes])
        repeated = ("view", 0, _view((digit.size, apart.get(digit, 0)) for digit in rest))
        entries = [unknowns.summed(entry, how, count, repeated) for entry in entries]
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(table.shape))
    return ComponentTable(shape, kept, entries)

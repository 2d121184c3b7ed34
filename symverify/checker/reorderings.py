"""How a tensor's entries are reordered, as independent permutations of groups of its axes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import mul

from .steps import Shape, in_runs, offsets, strides_of

Order = tuple[int, ...]  # entry i becomes what entry order[i] was
Axes = tuple[int, ...]
Factor = tuple[Axes, Order]  # on the entries of those axes, which ascend, row by row


@dataclass(frozen=True)
class Reordering:
    """The `factors` share no axis, and none is trivial. With a `renumbering`, the entries are
    numbers of items, and each becomes the place at which that order holds it.
    """

    factors: tuple[Factor, ...] = ()
    renumbering: Order | None = None

    @property
    def axes(self) -> set[int]:
        return {axis for axes, _ in self.factors for axis in axes}

    def along(self, axis: int) -> Order | None:
        return dict(self.factors).get((axis,))

    def is_tangled(self, axis: int) -> bool:
        """Whether `axis` moves together with another."""
        return axis in self.axes and self.along(axis) is None

    def without(self, axis: int) -> "Reordering":
        return Reordering(tuple(f for f in self.factors if axis not in f[0]), self.renumbering)


UNMOVED = Reordering()


def reordering(factors: Iterable[Factor], shape: Shape, renumbering: Order | None) -> Reordering:
    """With each factor's axes in any order. Every axis that moves by itself is split off."""
    parts = (part for axes, order in factors for part in _finest(axes, order, _sizes(shape, axes)))
    return Reordering(tuple(sorted(parts)), renumbering)


def _sizes(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(shape[axis] for axis in axes)


@lru_cache(maxsize=1024)
def _finest(axes: Axes, order: Order, sizes: Shape) -> list[Factor]:
    if order == tuple(range(len(order))):
        return []
    places = sorted((i for i, size in enumerate(sizes) if size > 1), key=axes.__getitem__)
    if len(places) > 1:
        for place in places:
            others = [other for other in places if other != place]
            alone, rest = _induced(order, sizes, [place]), _induced(order, sizes, others)
            if alone and rest:
                return [
                    *_finest((axes[place],), alone, (sizes[place],)),
                    *_finest(tuple(axes[i] for i in others), rest, _sizes(sizes, others)),
                ]
    return [(tuple(axes[i] for i in places), _induced(order, sizes, places) or ())]


def _induced(order: Order, sizes: Shape, kept: Sequence[int]) -> Order | None:
    """The order on the `kept` axes, if where an entry lands on them depends on them alone."""
    strides = dict(zip(kept, strides_of(_sizes(sizes, kept))))
    reduced = offsets(sizes, [strides.get(place, 0) for place in range(len(sizes))])
    found: dict[int, int] = {}
    for here, there in zip(reduced, map(reduced.__getitem__, order)):
        if found.setdefault(here, there) != there:
            return None
    return tuple(map(found.__getitem__, range(len(found))))


def combined(factors: Iterable[Factor], shape: Shape, axes: Sequence[int]) -> Order:
    """The order of all the entries along `axes`, which hold those of the `factors`."""
    stride = dict(zip(axes, strides_of(_sizes(shape, axes))))
    whole = list(factors)
    idle = set(axes).difference(*(own for own, _ in whole))
    whole += [((axis,), tuple(range(shape[axis]))) for axis in idle]
    here, there = [0], [0]
    for own, order in whole:
        places = offsets(_sizes(shape, own), [stride[axis] for axis in own])
        moved = [places[i] for i in order]
        here = [start + place for start in here for place in places]
        there = [start + place for start in there for place in moved]
    found = [0] * len(here)
    for place, source in zip(here, there):
        found[place] = source
    return tuple(found)


def are_alike(a: Reordering, b: Reordering, shape: Shape) -> bool:
    if a == b or a.renumbering != b.renumbering or a.axes != b.axes:
        return a == b
    own, others = (set(x.factors) - set(y.factors) for x, y in ((a, b), (b, a)))
    axes = sorted(Reordering(tuple(own)).axes)
    tangled = any(len(group) > 1 for group, _ in own | others)
    return tangled and combined(own, shape, axes) == combined(others, shape, axes)


def collapsed(moves: Reordering, shape: Shape, narrow: Shape) -> Reordering | None:
    """On a tensor that has size 1 where `narrow` does. None if its entries are torn apart."""
    factors = []
    for axes, order in moves.factors:
        kept = [place for place, axis in enumerate(axes) if narrow[axis] > 1]
        found = order if len(kept) == len(axes) else _induced(order, _sizes(shape, axes), kept)
        if found is None:
            return None
        factors.append((tuple(axes[place] for place in kept), found))
    return reordering(factors, narrow, moves.renumbering)


def with_axes_in(moves: Reordering, order: Sequence[int], shape: Shape) -> Reordering:
    """After a `permute` by `order`, which gives `shape`."""
    renamed = ((tuple(map(order.index, axes)), own) for axes, own in moves.factors)
    return reordering(renamed, shape, moves.renumbering)


def regrouped(before: Shape, after: Shape) -> list[tuple[list[int], list[int]]]:
    """The least groups of axes that a reshape turns into each other. Those of size 1 are in none."""
    ends = [list(accumulate(shape, mul)) for shape in (before, after)]
    groups, start = [], 1
    for end in sorted(set(ends[0]) & set(ends[1]) - {1}):
        old, new = (
            [axis for axis, size in enumerate(shape) if size > 1 and start < own[axis] <= end]
            for shape, own in zip((before, after), ends)
        )
        groups.append((old, new))
        start = end
    return groups


@lru_cache(maxsize=1024)
def reshaped(moves: Reordering, before: Shape, after: Shape) -> Reordering:
    groups, factors = regrouped(before, after), []
    waiting = list(moves.factors)
    while waiting:
        own = [waiting.pop()]
        while True:
            touched = Reordering(tuple(own)).axes
            old = [axis for axes, _ in groups if touched.intersection(axes) for axis in axes]
            if not (more := [factor for factor in waiting if set(factor[0]) & set(old)]):
                break
            own, waiting = own + more, [factor for factor in waiting if factor not in more]
        new = tuple(axis for axes, into in groups if touched.intersection(axes) for axis in into)
        factors.append((new, combined(own, before, old)))
    return reordering(factors, after, moves.renumbering)


def matching(found: Sequence[object], wanted: Sequence[object]) -> Order | None:
    """An order with `wanted[i] == found[order[i]]`."""
    places: dict[object, list[int]] = defaultdict(list)
    for place in reversed(range(len(found))):
        places[found[place]].append(place)
    order = tuple(places[item].pop() for item in wanted if places[item])
    return order if len(order) == len(found) else None


def matching_table(found: Sequence[int], wanted: Sequence[int], rows: int) -> list[Order] | None:
    """Orders of the rows and of the columns that together turn one table into the other."""
    width = len(found) // rows
    before, after = in_runs(found, width), in_runs(wanted, width)
    if order := matching(before, after):
        return [order, tuple(range(width))]
    for turned in (False, True):
        old, new = (list(zip(*table)) if turned else table for table in (before, after))
        first = matching(*([tuple(sorted(line)) for line in table] for table in (old, new)))
        second = first and matching(list(zip(*(old[i] for i in first))), list(zip(*new)))
        if first and second:
            return [second, first] if turned else [first, second]
    return None


def size_along(shape: Shape, axes: Iterable[int]) -> int:
    return math.prod(shape[axis] for axis in axes)

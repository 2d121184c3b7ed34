"""Runs of slices, pads, flips and the like, as one `take` from the tensor that they start at.

Half a crop or half a circular pad has no symmetry, though the whole has.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from symverify.checker.steps import Shape, strides_of
from symverify.graph.stepping.builder import Builder, NoRule

FILLED, UNSET = -1, -2


@dataclass(frozen=True)
class Window:
    """Along `axes`, `places` holds each entry's offset in step `base`. Other axes pass through.

    An entry that is `FILLED` is the number `fill`. One with no `base` has only such entries.
    """

    base: int | None
    shape: Shape
    axes: frozenset[int]
    places: Tensor
    fill: float | None = None

    @classmethod
    def on(
        cls, base: int | None, shape: Shape, place: int = 0, fill: float | None = None
    ) -> "Window":
        return cls(base, shape, frozenset(), torch.full((1,) * len(shape), place), fill)


def opened(b: Builder, window: Window, axes: Iterable[int]) -> Window:
    """The same entries, with `places` spelt out along `axes` too."""
    places, rank = window.places, len(window.shape)
    strides = [0] * rank if window.base is None else strides_of(b.shape(window.base))
    wanted = {axis % rank for axis in axes}
    for axis in wanted - window.axes:
        shape = [size if own == axis else 1 for own, size in enumerate(window.shape)]
        steps = strides[axis] * torch.arange(window.shape[axis]).view(shape)
        places = torch.where(places < 0, places, places + steps)
    return replace(window, axes=window.axes | wanted, places=places)


def moved(
    b: Builder, window: Window, axes: Iterable[int], how: Callable[[Tensor], Tensor]
) -> Window:
    """`how` moves entries along `axes`, whatever the size of the other axes."""
    window = opened(b, window, axes)
    places = how(window.places)
    sizes = zip(window.shape, places.shape, strict=True)
    shape = tuple(new if axis in window.axes else old for axis, (old, new) in enumerate(sizes))
    return replace(window, shape=shape, places=places)


def filled(b: Builder, window: Window, fill: float) -> Window:
    """The same entries, in a window whose `fill` is that."""
    if window.fill not in (None, fill):
        window = Window.on(closed(b, window), window.shape)
    return replace(window, fill=fill)


def inserted(b: Builder, window: Window, axis: int) -> Window:
    """With an axis of size 1 before `axis`."""
    return Window(
        None if window.base is None else b.insert(window.base, axis),
        (*window.shape[:axis], 1, *window.shape[axis:]),
        frozenset(own + (own >= axis) for own in window.axes),
        window.places.unsqueeze(axis),
        window.fill,
    )


def side_by_side(b: Builder, parts: Sequence[Window], axis: int) -> Window | None:
    """Their concatenation, if they are pieces of one tensor along `axis`, as in a pad by hand."""
    alike = {(part.base, part.fill, part.axes - {axis}) for part in parts}
    if len(alike) > 1 or not any(axis in part.axes for part in parts):
        return None
    first, *others = (opened(b, part, [axis]) for part in parts)
    return moved(
        b, first, [axis], lambda x: torch.cat([x, *(part.places for part in others)], axis)
    )


def sliced(b: Builder, window: Window, slices: Mapping[int, slice]) -> Window:
    where = tuple(slices.get(axis, slice(None)) for axis in range(len(window.shape)))
    return moved(b, window, slices, lambda places: places[where])


def written(b: Builder, window: Window, source: Window, slices: Mapping[int, slice]) -> Window:
    """`window` with `source` written over those `slices` of its axes."""
    if not slices:
        return source
    (axis, where), *others = slices.items()
    strip = written(b, sliced(b, window, {axis: where}), source, dict(others))

    def how(old: Tensor, new: Tensor) -> Tensor:
        result = old.clone()
        result[(*[slice(None)] * axis, where)] = new
        return result

    return _joined(b, window, strip, axis, how)


def _joined(
    b: Builder, first: Window, second: Window, axis: int, how: Callable[[Tensor, Tensor], Tensor]
) -> Window:
    """`how` writes the `second` into part of the `first`, along `axis`."""
    bases, fills = {first.base, second.base} - {None}, {first.fill, second.fill} - {None}
    if len(bases) > 1 or len(fills) > 1:
        both = b.cat([closed(b, first), closed(b, second)], axis)
        sizes = [first.shape[axis], second.shape[axis]]
        return moved(
            b, Window.on(both, b.shape(both)), [axis], lambda x: how(*x.split(sizes, axis))
        )
    axes = {*first.axes, *second.axes, axis % len(first.shape)}
    first, second = opened(b, first, axes), opened(b, second, axes)
    base, fill = next(iter(bases), None), next(iter(fills), None)
    return replace(first, base=base, fill=fill, places=how(first.places, second.places))


def closed(b: Builder, window: Window) -> int:
    """The step that holds the window's entries."""
    rank = len(window.shape)
    if window.base is None and window.fill is not None and (window.places == FILLED).all():
        return b.expand(b.constant(window.fill), window.shape)
    if window.base is None or (window.places == UNSET).any():
        return b.make("opaque", shape=list(window.shape), name="empty", steady=False)
    window = _narrowed(b, window, window.base)
    if not (axes := sorted(window.axes)):
        return int(window.base or 0)
    others = [axis for axis in range(rank) if axis not in axes]
    taken = taking(b, window, axes, window.places.reshape(-1, 1))
    order = [*others, *axes]
    arranged = b.reshape(taken, [window.shape[axis] for axis in order])
    return b.permute(arranged, [order.index(axis) for axis in range(rank)])


def _narrowed(b: Builder, window: Window, base: int) -> Window:
    """Without the axes along which nothing has moved after all."""
    for axis in window.axes:
        axes = window.axes - {axis}
        first = window.places.narrow(axis, 0, 1)
        stride, size = strides_of(b.shape(base))[axis], b.shape(base)[axis]
        if size == window.shape[axis] and not (first.clamp(min=0) // stride % size).any():
            shorter = replace(window, axes=axes, places=first)
            if torch.equal(opened(b, shorter, [axis]).places, window.places) and (
                axes or (first == 0).all()
            ):
                window = shorter
    return window


def taking(b: Builder, window: Window, axes: Sequence[int], table: Tensor) -> int:
    """The base's other axes, then the rows and columns of `table`, which holds places."""
    if window.base is None or (table == UNSET).any():
        raise NoRule
    shape = b.shape(window.base)
    others = [axis for axis in range(len(shape)) if axis not in axes]
    outer, size = [shape[axis] for axis in others], math.prod(shape[axis] for axis in axes)
    source = b.reshape(b.permute(window.base, [*others, *axes]), [*outer, size])
    strides, indices = strides_of(shape), torch.zeros_like(table)
    for axis in axes:
        indices = indices * shape[axis] + table // strides[axis] % shape[axis]
    if (table == FILLED).any() and window.fill is not None:
        source = b.cat([source, b.expand(b.constant(window.fill), [*outer, 1])], -1)
        indices = torch.where(table == FILLED, size, indices)
    return b.make("take", source, rows=len(table), indices=indices.flatten().tolist())


def patches(b: Builder, window: Window, tables: Sequence[Tensor], fill: float) -> int:
    """The last axes as (output positions, kernel positions).

    Each of the `tables` is that for one axis, with positions outside the tensor for `fill`.
    """
    rank, count = len(window.shape), len(tables)
    axes = range(rank - count, rank)
    if not window.axes <= set(axes):
        window = Window.on(closed(b, window), window.shape)
    window = opened(b, filled(b, window, fill), axes)
    index, inside = [], torch.tensor(True)
    for place, (table, size) in enumerate(zip(tables, window.shape[rank - count :])):
        shape = [1] * (2 * count)
        shape[place], shape[count + place] = table.shape
        index.append(table.clamp(0, size - 1).view(shape))
        inside = inside & ((table >= 0) & (table < size)).view(shape)
    places = window.places.reshape(window.shape[rank - count :])[tuple(index)]
    rows = math.prod(len(table) for table in tables)
    return taking(b, window, axes, torch.where(inside, places, FILLED).reshape(rows, -1))

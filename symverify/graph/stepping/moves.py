"""Operations that only move entries, as steps or windows."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from symverify.checker.steps import strides_of
from symverify.graph.nodes import Ref
from symverify.graph.run import apply
from symverify.graph.stepping import windows
from symverify.graph.stepping.builder import NoRule
from symverify.graph.stepping.call import Call
from symverify.graph.stepping.windows import FILLED, Window


def _same_format(c: Call, *refs: Ref) -> None:
    """A move that also converts is carried only between real formats."""
    formats = {c.node.dtype, *(c.of(ref).node.dtype for ref in refs)}
    if len(formats) > 1 and not all(form.is_floating_point for form in formats):
        raise NoRule


def along(c: Call, axes: Sequence[int], key: str = "self") -> Window:
    """An operation that only moves entries along `axes` is run on their places."""

    def how(places: Tensor) -> Tensor:
        return apply(c.node, c.a | {key: places.double()}).long()

    if not c.shape(key):
        raise NoRule
    return windows.moved(c.b, c.window(key), axes, how)


def selected(c: Call, position: int) -> Window:
    axis = c.axis()
    return windows.moved(
        c.b, c.window(), [axis], lambda x: x.select(axis, position).unsqueeze(axis)
    )


def listed(c: Call, axis: int, positions: Tensor, key: str = "self") -> Window:
    index: Any = (*[slice(None)] * axis, positions)
    return windows.moved(c.b, c.window(key), [axis], lambda places: places[index])


def padded(c: Call) -> Window:
    pad = c.a["pad"]
    if not (c.node.dtype.is_floating_point or c.a["value"] == 0):
        raise NoRule
    window = windows.filled(c.b, c.window(), c.a["value"])
    axes = range(-(len(pad) // 2), 0)
    return windows.moved(c.b, window, axes, lambda x: torch.constant_pad_nd(x, pad, FILLED))


def resampled(c: Call) -> Window:
    """Reflecting, replicating and nearest-neighbour operations, whose names end in 1d, 2d or 3d."""
    return along(c, range(-int(c.name[-2]), 0))


def written(c: Call) -> Window:
    b, axis = c.b, c.axis()
    _same_format(c, c.a["self"], c.a["src"])
    if c.name == "slice_scatter":
        source, where = c.window("src"), slice(c.a["start"], c.a["end"], c.a["step"])
    else:
        step, position = b.insert(c["src"], axis), c.a["index"] % c.node.shape[axis]
        source, where = Window.on(step, b.shape(step)), slice(position, position + 1)
    return windows.written(b, c.window(), source, {axis: where})


def reshaped(c: Call) -> int | Window:
    """The capture flattens a tensor's memory before it reads or writes part of it."""
    return c.memory() if len(c.node.shape) == 1 else c["self"]


def permuted(c: Call) -> int | Window:
    order = [axis % len(c.shape()) for axis in c.a["dims"]]
    return c.memory() if order == sorted(order) else c.b.permute(c["self"], order)


def _strided(c: Call, shape: Sequence[int]) -> tuple[dict[int, slice], list[int]]:
    """A strided view of memory of that `shape` as slices, and the axis that each of its own is."""
    strides, offset = strides_of(shape), c.a["storage_offset"] or 0
    starts = [offset // stride % size for stride, size in zip(strides, shape)]
    slices, axes = {axis: slice(start, start + 1) for axis, start in enumerate(starts)}, []
    for size, stride in zip(c.a["size"], c.a["stride"]):
        if size > 1:
            axis = next(
                (a for a, own in enumerate(strides) if shape[a] > 1 and own <= stride), None
            )
            if axis is None or axis in axes or stride % strides[axis]:
                raise NoRule
            step = stride // strides[axis]
            slices[axis] = slice(starts[axis], starts[axis] + step * (size - 1) + 1, step)
            axes.append(axis)
    if len(c.shape()) != 1 or any(own.stop > shape[axis] for axis, own in slices.items()):
        raise NoRule
    partial = {a: own for a, own in slices.items() if len(range(shape[a])[own]) < shape[a]}
    return partial, axes


def read_strided(c: Call) -> int | Window:
    b, window = c.b, c.memory()
    is_whole = math.prod(c.node.shape) == math.prod(window.shape)
    if is_whole and list(c.a["stride"]) == strides_of(c.node.shape):
        return window
    slices, axes = _strided(c, window.shape)
    window = windows.sliced(b, window, slices)
    rest = [axis for axis in range(len(window.shape)) if axis not in axes]
    return window if axes == sorted(axes) else b.permute(windows.closed(b, window), axes + rest)


def written_strided(c: Call) -> Window:
    b, window, source = c.b, c.memory(), c.window("src")
    _same_format(c, c.a["self"], c.a["src"])
    slices, axes = _strided(c, window.shape)
    shape = tuple(len(range(n)[slices.get(a, slice(n))]) for a, n in enumerate(window.shape))
    if source.shape != shape or axes != sorted(axes):
        long = b.reshape(c["src"], [size for size in c.a["size"] if size > 1])
        step = b.reshape(b.permute(long, [axes.index(axis) for axis in sorted(axes)]), shape)
        source = Window.on(step, shape)
    return windows.written(b, window, source, slices)


def concatenated(c: Call) -> int | Window:
    _same_format(c, *c.a["tensors"])
    parts = [c.of(ref) for ref in c.a["tensors"] if all(c.of(ref).node.shape)]
    axis = c.a["dim"] % len(c.node.shape)
    if c.name == "stack":
        return c.b.cat([c.b.insert(part.step, axis) for part in parts], axis)
    pieces = windows.side_by_side(c.b, [part.as_window() for part in parts], axis)
    return pieces or c.b.cat([part.step for part in parts], axis)


def repeated(c: Call) -> int:
    b, times = c.b, c.a["repeats"]
    shape = b.shape(b.of_rank(c["self"], len(times)))
    spaced = b.reshape(c["self"], [size for own in shape for size in (1, own)])
    return b.expand(spaced, [size for pair in zip(times, shape) for size in pair])


def diagonal(c: Call) -> int:
    b, shape, axes = c.b, c.shape(), [c.axis("dim1"), c.axis("dim2")]
    order = [axis for axis in range(len(shape)) if axis not in axes] + axes
    rows, columns = (shape[axis] for axis in axes)
    flat = b.reshape(b.permute(c["self"], order), [*c.node.shape[:-1], rows * columns])
    indices = torch.arange(rows * columns).view(rows, columns).diagonal(c.a["offset"]).tolist()
    return b.make("take", flat, rows=len(indices), indices=indices)

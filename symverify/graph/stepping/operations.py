"""The steps of each ATen operation. One with no rule is opaque."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from symverify.budget import Meter
from symverify.checker.steps import strides_of
from symverify.errors import Unsupported
from symverify.graph.nodes import SOURCES, Graph, Node, Ref, substituted
from symverify.graph.run import apply, operation
from symverify.graph.stepping import windows
from symverify.graph.stepping.builder import Builder, NoRule
from symverify.graph.stepping.windows import FILLED, UNSET, Window

_INDEX_FORMATS = (torch.int32, torch.int64)
_ALSO_POINTWISE = frozenset(
    "masked_fill hardtanh hardswish hardsigmoid leaky_relu elu celu softplus mish threshold "
    "softshrink hardshrink _prelu_kernel log_sigmoid_forward floor_divide rsub gelu silu".split()
)
_SAME_AS = {"square": "pow", "true_divide": "div", "_unsafe_index": "index"}


@dataclass(frozen=True)
class Stepped:
    """The graph stands for a call only while its `counts` are as they were, so those must not move."""

    builder: Builder
    inputs: list[int]
    outputs: list[int]
    counts: list[int]


def stepped(graph: Graph, meter: Meter, *, stored_weights: bool, snapping: bool) -> Stepped:
    """With `stored_weights`, a proof may read the weights' values as it does the constants'."""
    b, calls = Builder(snapping=snapping), list[_Call]()
    if not all(all(graph.nodes[index].shape) for index in (*graph.inputs, *graph.outputs)):
        raise Unsupported("an input or an output is empty")
    inputs = {
        index: b.make("input", shape=list(graph.nodes[index].shape), position=position)
        for position, index in enumerate(graph.inputs)
    }
    needed = set(graph.beneath((*graph.outputs, *graph.masks)))
    for index, node in enumerate(graph.nodes):
        b.origin, b.line = index, node.line
        calls.append(call := _Call(b, node, calls))
        if index in inputs:
            call.result = inputs[index]
        elif index not in needed or not all(node.shape):
            continue
        elif node.op in SOURCES:
            is_known = node.op == "constant" or (node.op == "weight" and stored_weights)
            value = node.value if is_known else None
            call.result = b.given(node.shape, value, node.name, node.op != "constant")
        else:
            meter.tick("reading the graph")
            call.result = call.lowered()
    counts = []
    for index in (index for index in graph.masks if all(graph.nodes[index].shape)):
        b.origin, b.line = index, graph.nodes[index].line
        counts.append(b.reduce("count", calls[index].step, None))
    return Stepped(b, list(inputs.values()), [calls[i].step for i in graph.outputs], counts)


class _Call:
    """One node. Indexing it by an argument's name gives that argument's step.

    A `result` that is a window has the node's entries in order, in whatever shape.
    """

    def __init__(self, b: Builder, node: Node, earlier: "list[_Call]") -> None:
        self.b, self.node, self._earlier = b, node, earlier
        self.a = {key: value for key, value in node.arguments.items() if key != "out"}
        name = node.op.partition(".")[0].rstrip("_")
        self.name = _SAME_AS.get(name, name)
        self.result: int | Window | None = None
        self._closed: int | None = None

    @property
    def step(self) -> int:
        if isinstance(self.result, int):
            return self.result
        if self.result is None:
            raise NoRule  # it is empty
        if self._closed is None:
            b, now = self.b, self.b.line
            b.line = self.node.line
            self._closed = b.reshape(windows.closed(b, self.result), self.node.shape)
            b.line = now
        return self._closed

    def of(self, ref: Ref) -> "_Call":
        return self._earlier[ref.node]

    def __getitem__(self, key: str) -> int:
        value = self.a[key]
        return self.of(value).step if isinstance(value, Ref) else self.b.constant(value)

    def shape(self, key: str = "self") -> tuple[int, ...]:
        return self.of(self.a[key]).node.shape

    def axis(self, key: str = "dim") -> int:
        if not self.shape():
            raise NoRule
        return int(self.a[key] % len(self.shape()))

    def window(self, key: str = "self") -> Window:
        return self.of(self.a[key]).as_window()

    def memory(self) -> Window:
        return self.of(self.a["self"]).in_order()

    def as_window(self) -> Window:
        window = self.in_order()
        return window if window.shape == self.node.shape else Window.on(self.step, self.node.shape)

    def in_order(self) -> Window:
        """Its entries, in the shape that they had before any flattening."""
        if isinstance(self.result, Window):
            return self.result
        node, value = self.node, self.node.value
        if node.op == "constant" and value is not None and (value == value.flatten()[0]).all():
            return Window.on(None, node.shape, FILLED, value.flatten()[0].item())
        return Window.on(self.step, node.shape)

    def indices(self, ref: Ref, size: int) -> int:
        """The step of a tensor of positions. Constant ones are counted from the start."""
        node = self.of(ref).node
        if node.dtype == torch.bool and self.name == "index" and len(node.shape) == 1:
            return self._true_places(ref)
        if node.dtype not in _INDEX_FORMATS:
            raise NoRule
        if node.op == "constant" and node.value is not None:
            return self.b.constant(node.value % size)
        return self.of(ref).step

    def _true_places(self, mask: Ref) -> int:
        axis, refs = _neighbouring(self.a["indices"])
        if refs[1:]:
            raise NoRule
        shape = [self.node.shape[axis]]
        return self.b.make("opaque", self.of(mask).step, shape=shape, name="nonzero", steady=True)

    def constant_list(self, ref: Ref) -> Tensor | None:
        node = self.of(ref).node
        is_list = node.op == "constant" and len(node.shape) == 1 and node.dtype != torch.uint8
        return node.value.cpu() if is_list and node.value is not None else None

    @property
    def operands(self) -> "list[_Call]":
        return [self._earlier[index] for index in replace(self.node, arguments=self.a).operands]

    @property
    def is_real(self) -> bool:
        """Whether it computes in real numbers, and not in whole ones or truth values."""
        formats = [operand.node.dtype for operand in self.operands]
        return self.node.dtype.is_floating_point and any(x.is_floating_point for x in formats)

    @property
    def label(self) -> str:
        """Tells this function from every other."""
        formats = [self.node.dtype, *(operand.node.dtype for operand in self.operands)]
        plain = substituted(self.a, lambda _: ...)
        settings = {key: value for key, value in plain.items() if value not in (..., None)}
        tensors = [key for key, value in plain.items() if value is ...]
        return f"{self.node.op} {self.node.item} {tensors} {settings} {formats}".replace(
            "torch.", ""
        )

    def lowered(self) -> int | Window:
        b, node = self.b, self.node
        if "empty" in self.name:
            return Window.on(None, node.shape, UNSET)
        try:
            made = self._by_rule()
            if isinstance(made, Window):
                return made
            is_whole = math.prod(b.shape(made)) == math.prod(node.shape)
            return b.reshape(made, node.shape) if is_whole else b.expand(made, node.shape)
        except NoRule:
            operands = [operand.step for operand in self.operands if operand.result is not None]
            return b.make(
                "opaque", *operands, shape=list(node.shape), name=self.name, steady=not node.random
            )

    def _by_rule(self) -> int | Window:
        node = self.node
        if node.random or "out" in node.arguments or node.op.endswith(".dtype"):
            raise NoRule
        if self.name != "cat" and not all(all(x.node.shape) for x in self.operands):
            raise NoRule
        if self.is_real and self.name in _LINEAR:
            return _LINEAR[self.name](self)
        if self.name in _RULES:
            return _RULES[self.name](self)
        is_pointwise = (
            torch.Tag.pointwise in operation(node.op).tags or self.name in _ALSO_POINTWISE
        )
        if is_pointwise and (node.item == 0):
            return _pointwise(self)
        raise NoRule


def _pointwise(c: _Call) -> int:
    is_plain = c.is_real and c.a.keys() == {"self"}
    return c.b.map(c.name if is_plain else c.label, *(operand.step for operand in c.operands))


def _converted(c: _Call, key: str) -> int | Window:
    """Over the reals a change of format changes nothing, unless it is to fewer whole numbers."""
    if not isinstance(c.a[key], Ref):
        raise NoRule
    source = c.of(c.a[key])
    formats = source.node.dtype, c.node.dtype
    both_real = all(form.is_floating_point for form in formats)
    if formats == (torch.int64, torch.int32):
        return c.b.map("int32", source.step)
    if not (both_real or formats[0] == formats[1] or formats == _INDEX_FORMATS):
        return c.b.map(c.label, source.step)
    return c.window(key) if source.node.shape == c.node.shape else source.step


def _same_format(c: _Call, *refs: Ref) -> None:
    """A move that also converts is carried only between real formats."""
    formats = {c.node.dtype, *(c.of(ref).node.dtype for ref in refs)}
    if len(formats) > 1 and not all(form.is_floating_point for form in formats):
        raise NoRule


def _compared(c: _Call) -> int:
    """Numbers of items may be compared with each other."""
    formats = {operand.node.dtype for operand in c.operands}
    other = c.a["other"]
    fits = isinstance(other, Ref) or (type(other) is int and abs(other) < 2**31)
    if len(formats) > 1 or not formats <= set(_INDEX_FORMATS) or not fits:
        return _pointwise(c)
    same = c.b.map("at", c["self"], c["other"])
    return same if c.name == "eq" else c.b.map("not", same)


def _chosen(c: _Call, condition: str, if_true: str, if_false: str) -> int:
    given = [c.a[key] for key in (if_true, if_false)]
    formats = {c.node.dtype, *(c.of(x).node.dtype for x in given if isinstance(x, Ref))}
    exact = all(form.is_floating_point for form in formats) or (
        len(formats) == 1
        and formats <= set(_INDEX_FORMATS)
        and not any(isinstance(x, float) for x in given)
    )
    if c.of(c.a[condition]).node.dtype != torch.bool or not exact:
        return _pointwise(c)
    return c.b.map("where", c[condition], c[if_true], c[if_false])


def _triangle(c: _Call, keep: Callable[..., Tensor]) -> int:
    mask = keep(torch.ones(c.shape()[-2:], dtype=torch.bool), c.a["diagonal"])
    return c.b.map("where", c.b.constant(mask), c["self"], c.b.constant(0))


def _power(c: _Call) -> int:
    return c.b.map("mul", c["self"], c["self"]) if c.a.get("exponent", 2) == 2 else _pointwise(c)


def _divided(c: _Call) -> int:
    return _pointwise(c) if c.a.get("rounding_mode") else c.b.map("div", c["self"], c["other"])


def _plus(c: _Call, left: int, right: int, factor: str = "alpha") -> int:
    return c.b.map("add", left, c.b.scaled(right, c.a[factor]))


def _product(c: _Call, left: str, right: str) -> int:
    b, first, second = c.b, c[left], c[right]
    second = b.insert(second, 1) if len(b.shape(second)) == 1 else second
    product = b.matmul(b.of_rank(first, max(2, len(b.shape(first)))), second)
    product = b.reshape(product, c.node.shape)
    if "beta" not in c.a:
        return product
    return _plus(c, b.scaled(product, c.a["alpha"]), c["self"], "beta")


def _along(c: _Call, axes: Sequence[int], key: str = "self") -> Window:
    """An operation that only moves entries along `axes` is run on their places."""

    def how(places: Tensor) -> Tensor:
        return apply(c.node, c.a | {key: places.double()}).long()

    if not c.shape(key):
        raise NoRule
    return windows.moved(c.b, c.window(key), axes, how)


def _selected(c: _Call, position: int) -> Window:
    axis = c.axis()
    return windows.moved(
        c.b, c.window(), [axis], lambda x: x.select(axis, position).unsqueeze(axis)
    )


def _listed(c: _Call, axis: int, positions: Tensor, key: str = "self") -> Window:
    index: Any = (*[slice(None)] * axis, positions)
    return windows.moved(c.b, c.window(key), [axis], lambda places: places[index])


def _padded(c: _Call) -> Window:
    pad = c.a["pad"]
    if not (c.node.dtype.is_floating_point or c.a["value"] == 0):
        raise NoRule
    window = windows.filled(c.b, c.window(), c.a["value"])
    axes = range(-(len(pad) // 2), 0)
    return windows.moved(c.b, window, axes, lambda x: torch.constant_pad_nd(x, pad, FILLED))


def _resampled(c: _Call) -> Window:
    """Reflecting, replicating and nearest-neighbour operations, whose names end in 1d, 2d or 3d."""
    return _along(c, range(-int(c.name[-2]), 0))


def _written(c: _Call) -> Window:
    b, axis = c.b, c.axis()
    _same_format(c, c.a["self"], c.a["src"])
    if c.name == "slice_scatter":
        source, where = c.window("src"), slice(c.a["start"], c.a["end"], c.a["step"])
    else:
        step, position = b.insert(c["src"], axis), c.a["index"] % c.node.shape[axis]
        source, where = Window.on(step, b.shape(step)), slice(position, position + 1)
    return windows.written(b, c.window(), source, {axis: where})


def _reshaped(c: _Call) -> int | Window:
    """The capture flattens a tensor's memory before it reads or writes part of it."""
    return c.memory() if len(c.node.shape) == 1 else c["self"]


def _permuted(c: _Call) -> int | Window:
    order = [axis % len(c.shape()) for axis in c.a["dims"]]
    return c.memory() if order == sorted(order) else c.b.permute(c["self"], order)


def _strided(c: _Call, shape: Sequence[int]) -> tuple[dict[int, slice], list[int]]:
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


def _read_strided(c: _Call) -> int | Window:
    b, window = c.b, c.memory()
    is_whole = math.prod(c.node.shape) == math.prod(window.shape)
    if is_whole and list(c.a["stride"]) == strides_of(c.node.shape):
        return window
    slices, axes = _strided(c, window.shape)
    window = windows.sliced(b, window, slices)
    rest = [axis for axis in range(len(window.shape)) if axis not in axes]
    return window if axes == sorted(axes) else b.permute(windows.closed(b, window), axes + rest)


def _written_strided(c: _Call) -> Window:
    b, window, source = c.b, c.memory(), c.window("src")
    _same_format(c, c.a["self"], c.a["src"])
    slices, axes = _strided(c, window.shape)
    shape = tuple(len(range(n)[slices.get(a, slice(n))]) for a, n in enumerate(window.shape))
    if source.shape != shape or axes != sorted(axes):
        long = b.reshape(c["src"], [size for size in c.a["size"] if size > 1])
        step = b.reshape(b.permute(long, [axes.index(axis) for axis in sorted(axes)]), shape)
        source = Window.on(step, shape)
    return windows.written(b, window, source, slices)


def _concatenated(c: _Call) -> int | Window:
    _same_format(c, *c.a["tensors"])
    parts = [c.of(ref) for ref in c.a["tensors"] if all(c.of(ref).node.shape)]
    axis = c.a["dim"] % len(c.node.shape)
    if c.name == "stack":
        return c.b.cat([c.b.insert(part.step, axis) for part in parts], axis)
    pieces = windows.side_by_side(c.b, [part.as_window() for part in parts], axis)
    return pieces or c.b.cat([part.step for part in parts], axis)


def _repeated(c: _Call) -> int:
    b, times = c.b, c.a["repeats"]
    shape = b.shape(b.of_rank(c["self"], len(times)))
    spaced = b.reshape(c["self"], [size for own in shape for size in (1, own)])
    return b.expand(spaced, [size for pair in zip(times, shape) for size in pair])


def _diagonal(c: _Call) -> int:
    b, shape, axes = c.b, c.shape(), [c.axis("dim1"), c.axis("dim2")]
    order = [axis for axis in range(len(shape)) if axis not in axes] + axes
    rows, columns = (shape[axis] for axis in axes)
    flat = b.reshape(b.permute(c["self"], order), [*c.node.shape[:-1], rows * columns])
    indices = torch.arange(rows * columns).view(rows, columns).diagonal(c.a["offset"]).tolist()
    return b.make("take", flat, rows=len(indices), indices=indices)


def _embedded_diagonal(c: _Call) -> int:
    rank = len(c.node.shape)
    if (c.a["offset"], c.a["dim1"] % rank, c.a["dim2"] % rank) != (0, rank - 2, rank - 1):
        raise NoRule
    mask = c.b.constant(torch.eye(c.node.shape[-1], dtype=torch.bool))
    return c.b.map("where", mask, c.b.insert(c["self"], rank - 1), c.b.constant(0))


def _reduced(c: _Call, name: str | None = None) -> int:
    """`name` is that of a reduction in real numbers. Any other gets a name of its own."""
    is_place = c.node.item and c.name in ("max", "min", "median")
    if is_place or (c.a.get("dim") == [] and c.name in ("any", "all")):
        raise NoRule
    is_real = c.is_real and c.of(c.a["self"]).node.dtype.is_floating_point
    return c.b.reduce(name if name and is_real else c.label, c["self"], c.a.get("dim"))


def _extreme(c: _Call) -> int:
    if "other" in c.a:
        return _pointwise(c)
    return _ranked(c, 1, indices=True) if c.node.item else _reduced(c)


def _ranked(c: _Call, count: int, *, indices: bool) -> int:
    """Without `sorted`, the order of the top entries depends on where they were."""
    if c.a.get("dim") is None or c.a.get("sorted") is False:
        raise NoRule
    largest = c.a.get("largest", c.a.get("descending", "max" in c.name))
    name = "descending" if largest else "ascending"
    return c.b.make("rank", c["self"], name=name, axis=c.axis(), count=count, indices=indices)


def _length(b: Builder, vectors: int, axes: Any, order: Any) -> int:
    if order not in (2, None):
        return b.reduce(f"norm {order}", vectors, axes)
    return b.map("sqrt", b.reduce("sum", b.map("mul", vectors, vectors), axes))


def _distances(c: _Call) -> int:
    b, (first, second) = c.b, c.b.aligned([c["x1"], c["x2"]])
    rank = len(b.shape(first))
    offsets = b.subtract(b.insert(first, rank - 1), b.insert(second, rank - 2))
    return _length(b, offsets, -1, c.a.get("p"))


def _normalised(b: Builder, name: str, values: int, axes: Any) -> int:
    """Each entry, as a function of itself and of the unordered entries along `axes`."""
    return b.map(name, values, b.reduce(f"all that {name} needs", values, axes))


def _norm_layer(c: _Call) -> int:
    """The weight, the bias and any running statistics are one for each channel or feature."""
    b, shape = c.b, c.shape("input")
    if c.node.item:
        raise NoRule
    if "normalized_shape" in c.a:
        own = c.a["normalized_shape"]
        values = _normalised(b, c.label, c["input"], range(-len(own), 0))
    else:
        own, values = [shape[1], *[1] * (len(shape) - 2)], c["input"]
        if "group" in c.a:
            if [c.a[key] for key in ("N", "C", "HxW")] != [*shape[:2], math.prod(shape[2:])]:
                raise NoRule
            groups = b.reshape(
                values, [shape[0], c.a["group"], shape[1] // c.a["group"], *shape[2:]]
            )
            values = b.reshape(_normalised(b, c.label, groups, range(2, len(shape) + 1)), shape)
        elif c.a.get("training"):
            values = _normalised(b, c.label, values, [0, *range(2, len(shape))])
    keys = ["weight", "bias", *([] if c.a.get("training") else ["running_mean", "running_var"])]
    tables = [b.reshape(c[key], own) for key in keys if c.a.get(key) is not None]
    return b.map(f"the rest of {c.label}", values, *tables)


def _attention(c: _Call) -> int:
    b, (queries, keys) = c.b, (c.shape("query"), c.shape("key"))
    if c.node.item or queries[:-2] != keys[:-2]:
        raise NoRule
    scores = [b.matmul(c["query"], b.swap(c["key"], -1, -2))]
    scores += [c[key] for key in ("attn_mask", "attn_bias") if c.a.get(key) is not None]
    if c.a["is_causal"]:
        scores.append(b.constant(torch.ones(queries[-2], keys[-2], dtype=torch.bool).tril()))
    return b.matmul(_normalised(b, "softmax", b.map(c.label, *scores), -1), c["value"])


def _per_axis(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def _kernel_tables(c: _Call, kernel: Sequence[int]) -> list[Tensor]:
    """For each axis, the input position that each output position reads at each kernel position."""
    count, tables = len(kernel), []
    settings = (c.a["stride"] or kernel, c.a["padding"], c.a.get("dilation", [1]))
    each = zip(c.node.shape[-count:], kernel, *(_per_axis(values, count) for values in settings))
    for size, width, stride, padding, dilation in each:
        outputs, taps = torch.arange(size)[:, None], dilation * torch.arange(width)
        if c.a.get("transposed"):
            reach = outputs + padding - taps
            tables.append(torch.where(reach % stride == 0, reach // stride, -1))
        else:
            tables.append(outputs * stride - padding + taps)
    return tables


def _convolution(c: _Call) -> int:
    b, groups, (batch, channels, *_), weight = (
        c.b,
        c.a["groups"],
        c.shape("input"),
        c.shape("weight"),
    )
    read = windows.patches(b, c.window("input"), _kernel_tables(c, weight[2:]), 0.0)
    positions, taps = b.shape(read)[-2:]
    read = b.reshape(read, [batch, groups, 1, channels // groups, positions, taps])
    kernel = b.reshape(c["weight"], [1, groups, weight[0] // groups, weight[1], 1, taps])
    kernel = b.swap(kernel, 2, 3) if c.a["transposed"] else kernel
    sums = b.reshape(b.reduce("sum", b.map("mul", read, kernel), [3, 5]), c.node.shape)
    if c.a["bias"] is None:
        return sums
    return b.map("add", sums, b.reshape(c["bias"], [c.node.shape[1], *[1] * len(weight[2:])]))


def _pooled(c: _Call) -> int:
    """A mean's divisor is found by running the operation on ones."""
    b, count = c.b, 3 if "3d" in c.name else 2
    sizes, outputs = c.shape()[-count:], c.node.shape[-count:]
    if c.node.item:
        raise NoRule
    if "adaptive" in c.name:
        tables = list(map(_adaptive_table, sizes, outputs))
    else:
        tables = _kernel_tables(c, _per_axis(c.a["kernel_size"], count))
    if "max" in c.name:
        return b.reduce("largest", windows.patches(b, c.window(), tables, -math.inf), -1)
    sums = b.reshape(b.reduce("sum", windows.patches(b, c.window(), tables, 0.0), -1), c.node.shape)
    inside = [((table >= 0) & (table < size)).sum(1) for table, size in zip(tables, sizes)]
    terms = reduce(lambda a, other: a[..., None] * other, inside)
    means = apply(c.node, c.a | {"self": torch.ones(1, 1, *sizes, dtype=torch.float64)})[0, 0]
    return b.map("div", sums, b.constant((terms / means).round().nan_to_num(1.0)))


def _adaptive_table(size: int, count: int) -> Tensor:
    starts, ends = (
        torch.arange(count) * size // count,
        -(-torch.arange(1, count + 1) * size // count),
    )
    table = starts[:, None] + torch.arange(int((ends - starts).max()))
    return torch.where(table < ends[:, None], table, -1)


def _looked_up(c: _Call, key: str, axis: int, refs: Sequence[Ref]) -> int | Window:
    """Tensors of positions on neighbouring axes from `axis`, which broadcast together."""
    b, shape = c.b, c.shape(key)
    if not refs[1:] and (positions := c.constant_list(refs[0])) is not None:
        return _listed(c, axis, positions, key)
    indices = b.aligned([c.indices(ref, size) for ref, size in zip(refs, shape[axis:])])
    rank, after = len(b.shape(indices[0])), len(shape) - axis
    source = b.reshape(c[key], [*shape[:axis], *[1] * rank, *shape[axis:]])
    for place, index in enumerate(indices, axis + rank):
        index = b.reshape(index, [*[1] * axis, *b.shape(index), *[1] * after])
        source = b.gather(source, place, index)
    return source


def _neighbouring(indices: Sequence[Ref | None]) -> tuple[int, list[Ref]]:
    refs = [ref for ref in indices if ref is not None]
    axis = indices.index(refs[0])
    if None in indices[axis : axis + len(refs)]:
        raise NoRule
    return axis, refs


def _corner(c: _Call, key: str, shape: Sequence[int]) -> int:
    """As much of an argument as `gather` and `scatter` use."""
    if len(c.shape(key)) != len(shape):
        raise NoRule
    corner = {axis: slice(size) for axis, size in enumerate(shape) if size != c.shape(key)[axis]}
    return windows.closed(c.b, windows.sliced(c.b, c.window(key), corner))


def _gathered(c: _Call) -> int:
    axis, shape = c.axis(), list(c.shape("index"))
    if not shape:
        raise NoRule
    shape[axis] = c.shape()[axis]
    return c.b.gather(_corner(c, "self", shape), axis, c.indices(c.a["index"], shape[axis]))


def _arriving(c: _Call, how: str, sent: int, values: int, axes: Sequence[int]) -> int:
    """`self` once `values` have arrived where `sent` says. Their own `axes` are then gone."""
    b, base = c.b, c["self"]

    def over_senders(name: str, step: int) -> int:
        found = b.reduce(name, step, axes) if axes else step
        return b.reshape(found, [n for axis, n in enumerate(b.shape(found)) if axis not in axes])

    if how == "overwrite":
        if (number := b.steps.number(values)) is None or not _holds(c.node.dtype, number):
            raise NoRule  # which of two writes to one place wins is not defined
        return b.map("where", over_senders("any", sent), b.constant(number), base)
    if not c.is_real:
        how = c.label
    if how in ("sum", "mean"):
        total = over_senders("sum", b.map("where", sent, values, b.constant(0)))
        if how == "sum" and c.a.get("include_self", True):
            return b.map("add", base, total)
        senders = over_senders(
            "count", b.expand(sent, torch.broadcast_shapes(b.shape(sent), b.shape(values)))
        )
        own = b.map("mul", base, b.map(f"the share of self in {c.label}", senders))
        return b.map(
            "add", own, b.map("mul", total, b.map(f"a sender's share in {c.label}", senders))
        )
    return b.map(c.label, base, over_senders(how, b.map("if sent", sent, values)))


def _holds(form: torch.dtype, number: float) -> bool:
    return form.is_floating_point or number in (0, 1)


def _scattered(c: _Call) -> int:
    b, axis, shape = c.b, c.axis(), c.shape("index")
    if len(shape) != len(c.shape()) or any(
        size != c.shape()[own] for own, size in enumerate(shape) if own != axis
    ):
        raise NoRule
    how = "sum" if c.name == "scatter_add" else c.a.get("reduce", "overwrite")
    sent = b.positions(c.indices(c.a["index"], c.shape()[axis]), axis, c.shape()[axis])
    values = c["value"] if "value" in c.a else b.insert(_corner(c, "src", shape), axis)
    return _arriving(c, "sum" if how == "add" else how, sent, values, [axis + 1])


def _put(c: _Call, how: str, axis: int, refs: Sequence[Ref], values: int) -> int:
    """Laid out as (axes before, the indices' axes, the indexed axes, axes after)."""
    b, shape = c.b, c.shape()
    indices = b.aligned([c.indices(ref, size) for ref, size in zip(refs, shape[axis:])])
    rank, count = len(b.shape(indices[0])), len(refs)
    tests = []
    for place, index in enumerate(indices):
        test = b.positions(index, rank, shape[axis + place])
        targets = [shape[axis + place] if own == place else 1 for own in range(len(shape) - axis)]
        tests.append(b.reshape(test, [*[1] * axis, *b.shape(index), *targets]))
    if len(b.shape(values)) > len(shape) - count + rank:
        raise NoRule
    own = b.shape(b.of_rank(values, len(shape) - count + rank))
    values = b.reshape(values, [*own[: axis + rank], *[1] * count, *own[axis + rank :]])
    sent = b.map("all", *tests) if tests[1:] else tests[0]
    return _arriving(c, how, sent, values, range(axis, axis + rank))


def _index_add(c: _Call) -> int:
    if len(c.shape("index")) != 1:
        raise NoRule
    values = c.b.scaled(c["source"], c.a.get("alpha", 1))
    return _put(c, c.a.get("reduce", "sum"), c.axis(), [c.a["index"]], values)


def _index_put(c: _Call) -> int:
    axis, refs = _neighbouring(c.a["indices"])
    if not c.a["accumulate"] and not refs[1:] and c.of(refs[0]).node.dtype == torch.bool:
        return _masked_write(c, axis, refs[0])
    return _put(c, "sum" if c.a["accumulate"] else "overwrite", axis, refs, c["values"])


def _masked_write(c: _Call, axis: int, mask: Ref) -> int:
    b, shape = c.b, c.of(mask).node.shape
    if math.prod(c.shape("values")) > 1:
        raise NoRule
    padded = [*[1] * axis, *shape, *[1] * (len(c.shape()) - axis - len(shape))]
    return b.map("where", b.reshape(c.of(mask).step, padded), b.reshape(c["values"], []), c["self"])


def _fibre(c: _Call, name: str, *keys: str) -> int:
    operands, axis = c.b.aligned([c[key] for key in keys]), c.axis()
    return c.b.make("fibre", *operands, name=name, axis=axis, count=c.node.shape[axis])


def _each(names: str, rule: "Rule") -> "dict[str, Rule]":
    return dict.fromkeys(names.split(), rule)


Rule = Callable[[_Call], int | Window]

# In real numbers only: sums of whole numbers wrap round, and those of truth values saturate.
_LINEAR: dict[str, Rule] = {
    "add": lambda c: _plus(c, c["self"], c["other"]),
    "sub": lambda c: _plus(c, c["self"], c.b.scaled(c["other"], -1)),
    "rsub": lambda c: _plus(c, c["other"], c.b.scaled(c["self"], -1)),
    "neg": lambda c: c.b.scaled(c["self"], -1),
    "mul": lambda c: c.b.map("mul", c["self"], c["other"]),
    "div": _divided,
    "pow": _power,
    "addcmul": lambda c: _plus(c, c["self"], c.b.map("mul", c["tensor1"], c["tensor2"]), "value"),
    "addcdiv": lambda c: _plus(c, c["self"], c.b.map("div", c["tensor1"], c["tensor2"]), "value"),
    "lerp": lambda c: c.b.map(
        "add", c["self"], c.b.map("mul", c["weight"], c.b.subtract(c["end"], c["self"]))
    ),
    **_each("mm bmm", lambda c: _product(c, "self", "mat2")),
    "mv": lambda c: _product(c, "self", "vec"),
    "dot": lambda c: _product(c, "self", "tensor"),
    "addmm": lambda c: _product(c, "mat1", "mat2"),
    "addmv": lambda c: _product(c, "mat", "vec"),
    "baddbmm": lambda c: _product(c, "batch1", "batch2"),
    "linalg_vector_norm": lambda c: _length(c.b, c["self"], c.a["dim"], c.a["ord"]),
    "norm": lambda c: _length(c.b, c["self"], c.a.get("dim"), c.a["p"]),
    **_each("_cdist_forward _euclidean_dist", _distances),
    "linalg_cross": lambda c: _fibre(c, "cross", "self", "other"),
    "convolution": _convolution,
    **_each(
        "max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d "
        "_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d",
        _pooled,
    ),
}
_RULES: dict[str, Rule] = {
    **_each("view _unsafe_view squeeze view_copy", _reshaped),
    "unsqueeze": lambda c: windows.inserted(c.b, c.window(), c.a["dim"] % len(c.node.shape)),
    "as_strided": _read_strided,
    "as_strided_scatter": _written_strided,
    "expand": lambda c: c.b.expand(c["self"], c.node.shape),
    "permute": _permuted,
    "t": lambda c: c.b.swap(c["self"], 0, -1),
    "transpose": lambda c: c.b.swap(c["self"], c.a["dim0"], c.a["dim1"]),
    "_to_copy": lambda c: _converted(c, "self"),
    "copy": lambda c: _converted(c, "src"),
    **_each(
        "slice narrow_copy split split_with_sizes unsafe_split unsafe_split_with_sizes",
        lambda c: _along(c, [c.axis()]),
    ),
    "select": lambda c: _selected(c, c.a["index"]),
    "unbind": lambda c: _selected(c, c.node.item),
    "flip": lambda c: _along(c, c.a["dims"]),
    "roll": lambda c: _along(c, c.a["dims"] or range(len(c.shape()))),
    "rot90": lambda c: _along(c, c.a["dims"]),
    "constant_pad_nd": _padded,
    **{
        f"{name}{count}d": _resampled
        for name in (
            "reflection_pad",
            "replication_pad",
            "upsample_nearest",
            "_upsample_nearest_exact",
        )
        for count in (1, 2, 3)
    },
    **_each("slice_scatter select_scatter", _written),
    **_each("cat stack", _concatenated),
    "repeat": _repeated,
    "diagonal": _diagonal,
    "diag_embed": _embedded_diagonal,
    "tril": lambda c: _triangle(c, torch.tril),
    "triu": lambda c: _triangle(c, torch.triu),
    "where": lambda c: _chosen(c, "condition", "self", "other"),
    "masked_fill": lambda c: _chosen(c, "mask", "value", "self"),
    **_each("eq ne", _compared),
    **_each("sum mean", lambda c: _reduced(c, c.name)),
    **_each("amax amin prod logsumexp any all var std count_nonzero nansum", _reduced),
    **_each("var_mean std_mean aminmax median", _reduced),
    **_each("max min", _extreme),
    **_each("argmax argmin", lambda c: _ranked(c, 1, indices=True)),
    **_each("topk sort", lambda c: _ranked(c, c.node.shape[c.axis()], indices=bool(c.node.item))),
    **_each(
        "_softmax _log_softmax _safe_softmax",
        lambda c: _normalised(c.b, c.name, c["self"], c.axis()),
    ),
    **_each(
        "native_layer_norm _fused_rms_norm native_group_norm native_batch_norm "
        "_native_batch_norm_legit _native_batch_norm_legit_no_training cudnn_batch_norm",
        _norm_layer,
    ),
    **_each(
        "_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_efficient_attention",
        _attention,
    ),
    **_each("cumsum cumprod logcumsumexp", lambda c: _fibre(c, c.label, "self")),
    "glu": lambda c: _fibre(c, c.label, "self"),
    "index": lambda c: _looked_up(c, "self", *_neighbouring(c.a["indices"])),
    "index_select": lambda c: _looked_up(c, "self", c.axis(), [c.a["index"]]),
    "embedding": lambda c: _looked_up(c, "weight", 0, [c.a["indices"]]),
    "gather": _gathered,
    **_each("scatter scatter_add scatter_reduce", _scattered),
    **_each("index_add index_reduce", _index_add),
    **_each("index_put _index_put_impl", _index_put),
}

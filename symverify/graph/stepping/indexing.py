"""Gathers and scatters as steps: comparisons with every position, and then a reduction."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import torch

from symverify.graph.nodes import Ref
from symverify.graph.stepping import moves, windows
from symverify.graph.stepping.builder import NoRule
from symverify.graph.stepping.call import Call, neighbouring
from symverify.graph.stepping.windows import Window

_DEEPEST_FORMULA = 32  # far below Python's limit on recursion


def indexed(c: Call) -> int | Window:
    """A constant mask over several axes is a list of positions, once those axes are one."""
    axis, refs = neighbouring(c.a["indices"])
    mask, shape = c.of(refs[0]).node, c.shape()
    is_known = mask.op == "constant" and mask.dtype == torch.bool and len(mask.shape) > 1
    if refs[1:] or not is_known or mask.value is None:
        return looked_up(c, "self", axis, refs)
    merged = (*shape[:axis], math.prod(mask.shape), *shape[axis + len(mask.shape) :])
    window = Window.on(c.b.reshape(c["self"], merged), merged)
    positions = mask.value.cpu().flatten().nonzero()[:, 0]
    return windows.moved(c.b, window, [axis], lambda places: places.index_select(axis, positions))


def looked_up(c: Call, key: str, axis: int, refs: Sequence[Ref]) -> int | Window:
    """Tensors of positions on neighbouring axes from `axis`, which broadcast together."""
    b, shape = c.b, c.shape(key)
    if not refs[1:] and (positions := c.constant_list(refs[0])) is not None:
        return moves.listed(c, axis, positions, key)
    indices = b.aligned([c.indices(ref, size) for ref, size in zip(refs, shape[axis:])])
    rank, after = len(b.shape(indices[0])), len(shape) - axis
    source = b.reshape(c[key], [*shape[:axis], *[1] * rank, *shape[axis:]])
    for place, index in enumerate(indices, axis + rank):
        index = b.reshape(index, [*[1] * axis, *b.shape(index), *[1] * after])
        source = b.gather(source, place, index)
    return source


def _corner(c: Call, key: str, shape: Sequence[int]) -> int:
    """As much of an argument as `gather` and `scatter` use."""
    if len(c.shape(key)) != len(shape):
        raise NoRule
    corner = {axis: slice(size) for axis, size in enumerate(shape) if size != c.shape(key)[axis]}
    return windows.closed(c.b, windows.sliced(c.b, c.window(key), corner))


def gathered(c: Call) -> int:
    axis, shape = c.axis(), list(c.shape("index"))
    if not shape:
        raise NoRule
    shape[axis] = c.shape()[axis]
    return c.b.gather(_corner(c, "self", shape), axis, c.indices(c.a["index"], shape[axis]))


def _arriving(c: Call, how: str, sent: int, values: int, axes: Sequence[int]) -> int:
    """`self` once `values` have arrived where `sent` says. Their own `axes` are then gone."""
    b, base = c.b, c["self"]

    def over_senders(name: str, step: int) -> int:
        found = b.reduce(name, step, axes) if axes else step
        return b.reshape(found, [n for axis, n in enumerate(b.shape(found)) if axis not in axes])

    if how == "overwrite":
        number = b.steps.constant(values)
        if not isinstance(number, int | float) or not _holds(c.node.dtype, number):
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


def scattered(c: Call) -> int:
    b, axis, shape = c.b, c.axis(), c.shape("index")
    if len(shape) != len(c.shape()) or any(
        size != c.shape()[own] for own, size in enumerate(shape) if own != axis
    ):
        raise NoRule
    how = "sum" if c.name == "scatter_add" else c.a.get("reduce", "overwrite")
    sent = b.positions(c.indices(c.a["index"], c.shape()[axis]), axis, c.shape()[axis])
    values = c["value"] if "value" in c.a else b.insert(_corner(c, "src", shape), axis)
    return _arriving(c, "sum" if how == "add" else how, sent, values, [axis + 1])


def _put(c: Call, how: str, axis: int, refs: Sequence[Ref], values: int) -> int:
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


def index_add(c: Call) -> int:
    if len(c.shape("index")) != 1:
        raise NoRule
    values = c.b.scaled(c["source"], c.a.get("alpha", 1))
    return _put(c, c.a.get("reduce", "sum"), c.axis(), [c.a["index"]], values)


def index_put(c: Call) -> int:
    axis, refs = neighbouring(c.a["indices"])
    if not c.a["accumulate"] and not refs[1:] and c.of(refs[0]).node.dtype == torch.bool:
        return _masked_write(c, axis, refs[0])
    return _put(c, "sum" if c.a["accumulate"] else "overwrite", axis, refs, c["values"])


def _masked_write(c: Call, axis: int, mask: Ref) -> int:
    """`x[mask] = f(y[mask])` is `where(mask, f(y), x)`, if `f` is pointwise.

    Otherwise each selected row takes a row of the values, whose place depends on the mask alone.
    """
    b, shape = c.b, c.of(mask).node.shape
    after = len(c.shape()) - axis - len(shape)

    @cache
    def everywhere(value: Call, depth: int) -> int:
        is_selected = value.name == "index" and value.a["indices"] == c.a["indices"]
        if is_selected and value.shape() == c.shape():
            return value["self"]
        own = value.node.shape
        before = max(len(own) - after, 0)
        if value.is_pointwise and before and depth < _DEEPEST_FORMULA:
            with suppress(NoRule):
                return b.map(value.label, *(everywhere(x, depth + 1) for x in value.operands))
        if math.prod(own[:before]) != 1:
            raise NoRule
        return b.reshape(value.step, own[before:])  # the same for each entry that is selected

    padded = b.reshape(c.of(mask).step, [*[1] * axis, *shape, *[1] * after])
    try:
        written = everywhere(c.of(c.a["values"]), 0)
    except NoRule:
        if len(shape) > 1 or len(c.shape("values")) != len(c.shape()):
            raise
        along = [size if own == axis else 1 for own, size in enumerate(c.shape())]
        places = b.make("opaque", c.of(mask).step, shape=along, name="places", steady=True)
        written = b.gather(c["values"], axis, places)
    return b.map("where", padded, written, c["self"])

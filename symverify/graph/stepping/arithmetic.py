"""Pointwise operations, products and reductions as steps."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from symverify.graph.nodes import Ref
from symverify.graph.stepping.builder import Builder, NoRule
from symverify.graph.stepping.call import INDEX_FORMATS, Call
from symverify.graph.stepping.windows import Window

_HIGHEST_POWER = 8


def pointwise(c: Call) -> int:
    is_plain = c.is_real and c.a.keys() == {"self"}
    return c.b.map(c.name if is_plain else c.label, *(operand.step for operand in c.operands))


def converted(c: Call, key: str) -> int | Window:
    """Over the reals a change of format changes nothing, unless it is to fewer whole numbers."""
    if not isinstance(c.a[key], Ref):
        raise NoRule
    source = c.of(c.a[key])
    formats = source.node.dtype, c.node.dtype
    both_real = all(form.is_floating_point for form in formats)
    if formats == (torch.int64, torch.int32):
        return c.b.map("int32", source.step)
    if not (both_real or formats[0] == formats[1] or formats == INDEX_FORMATS):
        return c.b.map(c.label, source.step)
    return c.window(key) if source.node.shape == c.node.shape else source.step


def compared(c: Call) -> int:
    """Numbers of items may be compared with each other."""
    formats = {operand.node.dtype for operand in c.operands}
    other = c.a["other"]
    fits = isinstance(other, Ref) or (type(other) is int and abs(other) < 2**31)
    if len(formats) > 1 or not formats <= set(INDEX_FORMATS) or not fits:
        return pointwise(c)
    same = c.b.map("at", c["self"], c["other"])
    return same if c.name == "eq" else c.b.map("not", same)


def chosen(c: Call, condition: str, if_true: str, if_false: str) -> int:
    given = [c.a[key] for key in (if_true, if_false)]
    formats = {c.node.dtype, *(c.of(x).node.dtype for x in given if isinstance(x, Ref))}
    exact = all(form.is_floating_point for form in formats) or (
        len(formats) == 1
        and formats <= set(INDEX_FORMATS)
        and not any(isinstance(x, float) for x in given)
    )
    if c.of(c.a[condition]).node.dtype != torch.bool or not exact:
        return pointwise(c)
    return c.b.map("where", c[condition], c[if_true], c[if_false])


def triangle(c: Call, keep: Callable[..., Tensor]) -> int:
    mask = keep(torch.ones(c.shape()[-2:], dtype=torch.bool), c.a["diagonal"])
    return c.b.map("where", c.b.constant(mask), c["self"], c.b.constant(0))


def power(c: Call) -> int:
    exponent = c.a.get("exponent", 2)
    if isinstance(exponent, Ref) or exponent not in range(2, _HIGHEST_POWER + 1):
        return pointwise(c)
    return reduce(partial(c.b.map, "mul"), [c["self"]] * int(exponent))


def divided(c: Call) -> int:
    return pointwise(c) if c.a.get("rounding_mode") else c.b.map("div", c["self"], c["other"])


def plus(c: Call, left: int, right: int, factor: str = "alpha") -> int:
    return c.b.map("add", left, c.b.scaled(right, c.a[factor]))


def product(c: Call, left: str, right: str) -> int:
    b, first, second = c.b, c[left], c[right]
    second = b.insert(second, 1) if len(b.shape(second)) == 1 else second
    product = b.matmul(b.of_rank(first, max(2, len(b.shape(first)))), second)
    product = b.reshape(product, c.node.shape)
    if "beta" not in c.a:
        return product
    return plus(c, b.scaled(product, c.a["alpha"]), c["self"], "beta")


def embedded_diagonal(c: Call) -> int:
    rank = len(c.node.shape)
    if (c.a["offset"], c.a["dim1"] % rank, c.a["dim2"] % rank) != (0, rank - 2, rank - 1):
        raise NoRule
    mask = c.b.constant(torch.eye(c.node.shape[-1], dtype=torch.bool))
    return c.b.map("where", mask, c.b.insert(c["self"], rank - 1), c.b.constant(0))


def reduced(c: Call, name: str | None = None) -> int:
    """`name` is that of a reduction in real numbers. Any other gets a name of its own."""
    is_place = c.node.item and c.name in ("max", "min", "median")
    if is_place or (c.a.get("dim") == [] and c.name in ("any", "all")):
        raise NoRule
    is_real = c.is_real and c.of(c.a["self"]).node.dtype.is_floating_point
    return c.b.reduce(name if name and is_real else c.label, c["self"], c.a.get("dim"))


def extreme(c: Call) -> int:
    if "other" in c.a:
        return pointwise(c)
    return ranked(c, 1, indices=True) if c.node.item else reduced(c)


def ranked(c: Call, count: int, *, indices: bool) -> int:
    """Without `sorted`, the order of the top entries depends on where they were."""
    if c.a.get("dim") is None or c.a.get("sorted") is False:
        raise NoRule
    largest = c.a.get("largest", c.a.get("descending", "max" in c.name))
    name = "descending" if largest else "ascending"
    return c.b.make("rank", c["self"], name=name, axis=c.axis(), count=count, indices=indices)


def length(b: Builder, vectors: int, axes: Any, order: Any) -> int:
    if order not in (2, None):
        return b.reduce(f"norm {order}", vectors, axes)
    return b.map("sqrt", b.reduce("sum", b.map("mul", vectors, vectors), axes))


def distances(c: Call) -> int:
    b, (first, second) = c.b, c.b.aligned([c["x1"], c["x2"]])
    rank = len(b.shape(first))
    offsets = b.subtract(b.insert(first, rank - 1), b.insert(second, rank - 2))
    return length(b, offsets, -1, c.a.get("p"))


def fibre(c: Call, name: str, *keys: str) -> int:
    operands, axis = c.b.aligned([c[key] for key in keys]), c.axis()
    return c.b.make("fibre", *operands, name=name, axis=axis, count=c.node.shape[axis])

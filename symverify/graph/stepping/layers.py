"""Norms, attention, convolution, interpolation and pooling as steps."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from symverify.graph.run import apply
from symverify.graph.stepping import windows
from symverify.graph.stepping.builder import Builder, NoRule
from symverify.graph.stepping.call import Call


def normalised(b: Builder, name: str, values: int, axes: Any) -> int:
    """Each entry, as a function of itself and of the unordered entries along `axes`."""
    return b.map(name, values, b.reduce(f"all that {name} needs", values, axes))


def norm_layer(c: Call) -> int:
    """The weight, the bias and any running statistics are one for each channel or feature."""
    b, shape = c.b, c.shape("input")
    if c.node.item:
        raise NoRule
    if "normalized_shape" in c.a:
        own = c.a["normalized_shape"]
        values = normalised(b, c.label, c["input"], range(-len(own), 0))
    else:
        own, values = [shape[1], *[1] * (len(shape) - 2)], c["input"]
        if "group" in c.a:
            if [c.a[key] for key in ("N", "C", "HxW")] != [*shape[:2], math.prod(shape[2:])]:
                raise NoRule
            groups = b.reshape(
                values, [shape[0], c.a["group"], shape[1] // c.a["group"], *shape[2:]]
            )
            values = b.reshape(normalised(b, c.label, groups, range(2, len(shape) + 1)), shape)
        elif c.a.get("training"):
            values = normalised(b, c.label, values, [0, *range(2, len(shape))])
    keys = ["weight", "bias", *([] if c.a.get("training") else ["running_mean", "running_var"])]
    tables = [b.reshape(c[key], own) for key in keys if c.a.get(key) is not None]
    return b.map(f"the rest of {c.label}", values, *tables)


def attention(c: Call) -> int:
    b, (queries, keys) = c.b, (c.shape("query"), c.shape("key"))
    if c.node.item or queries[:-2] != keys[:-2]:
        raise NoRule
    scores = [b.matmul(c["query"], b.swap(c["key"], -1, -2))]
    scores += [c[key] for key in ("attn_mask", "attn_bias") if c.a.get(key) is not None]
    if c.a["is_causal"]:
        scores.append(b.constant(torch.ones(queries[-2], keys[-2], dtype=torch.bool).tril()))
    return b.matmul(normalised(b, "softmax", b.map(c.label, *scores), -1), c["value"])


def _per_axis(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def _kernel_tables(c: Call, kernel: Sequence[int]) -> list[Tensor]:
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


def convolution(c: Call) -> int:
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


def interpolated(c: Call) -> int:
    """Linear upsampling by whole factors: each entry's neighbours, weighted for each phase."""
    b, (batch, channels, *sizes) = c.b, c.shape()
    count, outputs = len(sizes), c.node.shape[2:]
    factors = [new // old for new, old in zip(outputs, sizes)]
    scales = [value for key, value in c.a.items() if key.startswith("scales")]
    if c.a["align_corners"] or any(
        old * factor != new or scale not in (None, factor)
        for old, new, factor, scale in zip(sizes, outputs, factors, scales, strict=True)
    ):
        raise NoRule
    tables = [(torch.arange(n)[:, None] + torch.arange(-1, 2)).clamp(0, n - 1) for n in sizes]
    read = b.insert(windows.patches(b, c.window(), tables, 0.0), 3)
    weights = reduce(torch.kron, map(_phase_weights, factors))
    sums = b.reduce("sum", b.map("mul", read, b.constant(weights)), -1)
    means = b.map("div", sums, b.constant(float(weights[0].sum())))
    interleaved = [2 + axis + side for axis in range(count) for side in (0, count)]
    return b.permute(b.reshape(means, [batch, channels, *sizes, *factors]), [0, 1, *interleaved])


def _phase_weights(factor: int) -> Tensor:
    """For the entry before, the entry and the one after. They are whole, so they are exact."""
    offsets = torch.arange(1 - factor, factor, 2, dtype=torch.float64)
    return torch.stack([(-offsets).relu(), 2 * factor - offsets.abs(), offsets.relu()], 1)


def pooled(c: Call) -> int:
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

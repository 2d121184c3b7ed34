"""Recognising a Linear/ReLU stack, with a softmax or a hard maximum after it, in a graph."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from symverify.errors import Unsupported
from symverify.graph.lowering import Lowered
from symverify.graph.primitives import Places, Value, origin
from symverify.io.arrays import Floats

Axis = Literal["column", "row"]
Layer = tuple[Floats, Floats]


@dataclass(frozen=True)
class Stack:
    """The last layer gives the logits in the order of the entries that they become.

    Each `axis` of a square result keeps the order of its logits. With no axis it is the logits.
    """

    layers: list[Layer]
    axis: Axis | None
    hard: bool

    def equals(self, other: "Stack") -> bool:
        ours, theirs = ([part for layer in s.layers for part in layer] for s in (self, other))
        alike = (self.axis, self.hard, len(ours)) == (other.axis, other.hard, len(theirs))
        return alike and all(map(np.array_equal, ours, theirs))


def stack_of(lowered: Lowered, result: Value, places: Places, command: Value) -> Stack:
    """The stack that takes row `c` of `command` to the entries `places[c]` of `result`.

    `lowered` is over the reals. Raises `Unsupported`, with the line, where it is anything else.
    """
    value, places = _peeled(result, places)
    axis, hard = None, value.kind == "hardmax"
    if value.kind in ("softmax", "hardmax"):
        axis = _axis(value, places)
        value, places = _peeled(value.operands[0], places)
        while _is_temperature(value):
            value, places = _peeled(value.operands[0], places)
    layers: list[Layer] = []
    places = places.reshape(len(places), -1)
    while True:
        rows, columns = np.divmod(places, max(1, value.size // len(places)))
        own_row = (rows == np.arange(len(places))[:, None]).all() and (columns == columns[0]).all()
        if len(value.shape) != 2 or value.shape[0] != len(places) or not own_row:
            raise _not_a_stack(value)
        (weight, bias), below = _layer(lowered, value)
        layers.insert(0, (weight[columns[0]], bias[columns[0]]))
        value, places = origin(below)
        if value is command and np.array_equal(places, np.arange(value.size).reshape(value.shape)):
            return Stack(layers, axis, hard)
        if value.kind != "max" or value.operands[0].shape != value.shape:
            raise _not_a_stack(value)
        if not value.operands[1].is_number(0):
            raise _not_a_stack(value)
        value, places = _peeled(value.operands[0], places)


def _not_a_stack(value: Value) -> Unsupported:
    return Unsupported(f"{value.name} at {value.line} is no part of a Linear/ReLU stack")


def _peeled(value: Value, places: Places) -> tuple[Value, Places]:
    """Look past moves, and past `soft - soft.detach()`, which a straight-through estimator adds."""
    while True:
        value, within = origin(value)
        places = within.reshape(-1)[places]
        parts = {part: times for part, times in _summands(value).items() if times}
        if value in parts or list(parts.values()) != [1]:
            return value, places
        (value,) = parts


def _summands(value: Value, depth: int = 4) -> Counter[Value]:
    found: Counter[Value] = Counter()
    if depth and value.kind == "add" and all(v.shape == value.shape for v in value.operands):
        for operand in value.operands:
            found.update(_summands(operand, depth - 1))
    elif value.kind == "mul" and value.operands[1].is_number(-1) and value.operands[1].size == 1:
        found[value.operands[0]] = -1
    else:
        found[value] = 1
    return found


def _is_temperature(value: Value) -> bool:
    """A positive factor keeps the order of the logits."""
    factor = value.operands[1] if value.kind in ("mul", "div") else value
    return factor.kind == "constant" and factor.size == 1 and 0 < factor.detail.item() < np.inf


def _axis(value: Value, places: Places) -> Axis:
    """Whether each simplex of `value` is one column of a result, or one row."""
    index = np.unravel_index(places, value.shape)
    kept = [0 * at if axis in value.detail else at for axis, at in enumerate(index)]
    simplex = np.ravel_multi_index(kept, value.shape)
    whole = places.ndim == 3 and len(np.unique(places)) == places.size == value.size
    if whole and value.shape[value.detail[0]] == places.shape[1] == places.shape[2]:
        if (simplex == simplex[:, :1]).all():
            return "column"
        if (simplex == simplex[:, :, :1]).all():
            return "row"
    raise Unsupported(f"{value.name} at {value.line} is along neither columns nor rows")


def _layer(lowered: Lowered, value: Value) -> tuple[Layer, Value]:
    """The weight and bias of `value = below @ weight.T + bias`, and `below`."""
    product, bias = value, np.zeros(1)
    if value.kind == "add":
        product, added = sorted(value.operands, key=lambda operand: operand.kind != "matmul")
        bias = _stored(lowered, added)
    if (
        product.kind != "matmul"
        or product.shape != value.shape
        or bias.size != max(bias.shape[-1:] or [1])
    ):
        raise _not_a_stack(value)
    weight = _stored(lowered, product.operands[1]).T
    return (weight, np.broadcast_to(bias.reshape(-1), len(weight))), product.operands[0]


def _stored(lowered: Lowered, value: Value) -> np.ndarray:
    base, places = origin(value)
    if base.kind == "constant":
        return base.detail.astype(float).reshape(-1)[places]
    if base.kind != "source" or base.detail != "weight":
        raise _not_a_stack(base)
    stored = lowered.graph.nodes[lowered.values.index(base)].value
    assert stored is not None
    return stored.double().cpu().numpy().reshape(-1)[places]

"""Making steps, with Torch's rules for broadcasting."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from symverify.checker.steps import Shape, Steps
from symverify.graph.nodes import Line
from symverify.graph.stepping.constants import Snap, as_stored


class NoRule(Exception):
    """This use of an operation is not carried."""


class Builder:
    """`origins` has the graph's node for each step, and `lines` its line.

    A constant that `snap` changes keeps its own entries as `stored`.
    """

    def __init__(self, snap: Snap) -> None:
        self._snap = snap
        self.steps = Steps(self._values_of)
        self.origins: list[int] = []
        self.lines: list[Line] = []
        self.origin, self.line = 0, Line()
        self._tensors: dict[int, Tensor] = {}

    def document(self) -> list[Any]:
        """The steps as JSON, with the values of only those constants that a proof has read."""
        return [[step.op, list(step.operands), step.detail] for step in self.steps]

    def _values_of(self, index: int) -> Sequence[Any] | None:
        detail = self.steps[index].detail
        if "values" not in detail and index in self._tensors:
            stored = self._tensors[index]
            detail["values"] = plain = as_stored(stored)
            if not detail["weight"] and (held := self._snap(stored)) != plain:
                detail.update(values=held, stored=plain)
        values: Sequence[Any] | None = detail.get("values")
        return values

    def make(self, op: str, *operands: int, **detail: Any) -> int:
        self.origins.append(self.origin)
        self.lines.append(self.line)
        return self.steps.add(op, operands, detail)

    def shape(self, index: int) -> Shape:
        return self.steps[index].shape

    def given(
        self, shape: Shape, value: Tensor | None, name: str = "", weight: bool = False
    ) -> int:
        """With no `value`, any tensor of that shape. One number throughout is held only once."""
        is_uniform = value is not None and bool((value == value.flatten()[0]).all())
        held = (1,) * len(shape) if is_uniform else shape
        index = self.make("given", shape=list(held), name=name, weight=weight)
        if value is not None:
            self._tensors[index] = value.flatten()[0] if is_uniform else value
        if is_uniform:  # the proof relies on that, so the report must show it
            self._values_of(index)
        return self.expand(index, shape)

    def constant(self, value: Tensor | float) -> int:
        if not isinstance(value, Tensor):
            if not isinstance(value, float) and abs(value) >= 2**63:
                raise NoRule
            value = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
        return self.given(tuple(value.shape), value)

    def reshape(self, index: int, shape: Sequence[int]) -> int:
        same = tuple(shape) == self.shape(index)
        return index if same else self.make("reshape", index, shape=list(shape))

    def expand(self, index: int, shape: Sequence[int]) -> int:
        index = self.of_rank(index, len(shape))
        same = tuple(shape) == self.shape(index)
        return index if same else self.make("expand", index, shape=list(shape))

    def of_rank(self, index: int, rank: int) -> int:
        shape = self.shape(index)
        return self.reshape(index, (*[1] * (rank - len(shape)), *shape))

    def permute(self, index: int, order: Sequence[int]) -> int:
        return (
            index
            if sorted(order) == list(order)
            else self.make("permute", index, order=list(order))
        )

    def swap(self, index: int, first: int, second: int) -> int:
        order = list(range(len(self.shape(index))))
        if order:
            order[first], order[second] = order[second], order[first]
        return self.permute(index, order)

    def insert(self, index: int, axis: int) -> int:
        """With an axis of size 1 before `axis`."""
        shape = self.shape(index)
        return self.reshape(index, (*shape[:axis], 1, *shape[axis:]))

    def cat(self, parts: Sequence[int], axis: int) -> int:
        axis %= len(self.shape(parts[0]))
        return self.make("cat", *parts, axis=axis) if parts[1:] else parts[0]

    def aligned(self, operands: Sequence[int]) -> list[int]:
        rank = max(len(self.shape(operand)) for operand in operands)
        return [self.of_rank(operand, rank) for operand in operands]

    def map(self, name: str, *operands: int) -> int:
        return self.make("map", *self.aligned(operands), name=name)

    def scaled(self, index: int, factor: float) -> int:
        return index if factor == 1 else self.map("mul", index, self.constant(factor))

    def subtract(self, left: int, right: int) -> int:
        return self.map("add", left, self.scaled(right, -1))

    def reduce(self, name: str, index: int, axes: int | Sequence[int] | None) -> int:
        """Along all axes if none are named. The axes stay, with size 1."""
        rank = len(self.shape(index))
        named = [axes] if isinstance(axes, int) else axes or range(rank)
        along = sorted({axis % rank for axis in named}) if rank else []
        return self.make("reduce", index, name=name, axes=along)

    def matmul(self, left: int, right: int) -> int:
        """Of stacks of matrices."""
        left, right = self.aligned([left, right])
        rank = len(self.shape(left))
        products = self.map("mul", self.insert(left, rank), self.insert(right, rank - 2))
        sums = self.reduce("sum", products, rank - 1)
        shape = self.shape(sums)
        return self.reshape(sums, (*shape[:-2], shape[-1]))

    def positions(self, index: int, axis: int, count: int) -> int:
        """Whether each of the numbers in `index` is each of `count` positions, along a new `axis`."""
        numbers = self.insert(index, axis)
        shape = [count if own == axis else 1 for own in range(len(self.shape(numbers)))]
        every = self.constant(torch.arange(count).view(shape))
        return self.make("map", numbers, every, name="indexes", count=count)

    def gather(self, source: int, axis: int, index: int) -> int:
        """As Torch's, except that the other axes broadcast."""
        chosen = self.positions(index, axis, self.shape(source)[axis])
        picked = self.make("pick", chosen, self.insert(source, axis + 1), axis=axis)
        shape = self.shape(picked)
        return self.reshape(picked, (*shape[:axis], *shape[axis + 1 :]))

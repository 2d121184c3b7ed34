"""The few operations that the domains reason about. `lowering` writes Torch's in terms of them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from symverify.graph.nodes import Line

Places = NDArray[np.int64]
Kind = Literal[
    "source",  # detail: its role
    "constant",  # detail: its values
    "move",  # each entry is an entry of an operand; detail: a `Move`
    "add",  # detail: None, or how many times the machine may round its first operand
    "mul",  # detail: None, or "unordered" if the machine may apply its factor at another point
    "div", "max", "where",  # these five and the next three broadcast their operands
    "compare",  # detail: gt, ge or eq
    "function",  # of one number; detail: its name
    "cast",
    "matmul",
    "sum", "amax", "logsumexp",  # detail: the axes, which are kept with length 1
    "softmax",  # detail: the axis, as a tuple
    "hardmax",  # a 1 at a largest entry along the axis, and 0 elsewhere
    "one_hot",  # a 1 somewhere along the axis, and 0 elsewhere
    "scatter",  # adds entry k of its operand to entry detail[k] of zeros
    "opaque",  # finite where its operands are; detail: the operation's name
    "unknown",  # may be NaN
]  # fmt: skip


class Move:
    """Where each entry comes from among the operands' entries, laid end to end.

    `view`, if there is one, gives a tensor whose offset and strides say the same with no list.
    """

    def __init__(
        self,
        find: Callable[[], Places] | None = None,
        view: Callable[[], torch.Tensor] | None = None,
    ) -> None:
        self._find, self.view = find, view

    @property
    def is_reshape(self) -> bool:
        return self._find is None

    @cached_property
    def places(self) -> Places:
        return self._find() if self._find else np.zeros(0, np.int64)


@dataclass(eq=False)
class Value:
    """A tensor. Its entries are numbered from `first`, after those of all its operands.

    It is `asked` if it belongs to the question about the module, and not to the module.
    """

    kind: Kind
    shape: tuple[int, ...]
    dtype: torch.dtype
    operands: tuple["Value", ...]
    detail: Any
    first: int
    line: Line
    asked: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def name(self) -> str:
        """What to call it in a message."""
        names = {
            "div": "a division",
            "max": "a clamp or maximum",
            "compare": "a comparison",
            "add": "a sum",
            "mul": "a product",
            "matmul": "a matrix product",
            "where": "a choice",
            "move": "a rearrangement",
        }
        named = self.kind in ("function", "opaque", "unknown")
        return self.detail if named else names.get(self.kind, f"a {self.kind}")

    def is_number(self, number: float) -> bool:
        return self.kind == "constant" and bool((self.detail == number).all())

    def moved(self, arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """This move, applied to an array for each operand. Each broadcasts to its operand's shape."""
        whole = [np.broadcast_to(a, operand.shape) for a, operand in zip(arrays, self.operands)]
        if self.detail.is_reshape:
            return whole[0].reshape(self.shape)
        return np.concatenate([a.ravel() for a in whole])[self.detail.places].reshape(self.shape)


def beneath(roots: Sequence[Value], inside: Callable[[Value], bool] = bool) -> list[Value]:
    """`roots` and the values that they are made of, in order, looking only `inside` some."""
    seen, pending = set(roots), list(roots)
    for value in pending:
        for operand in value.operands if inside(value) else ():
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=lambda value: value.first)


def origin(value: Value) -> tuple[Value, Places]:
    """The value that `value` only rearranges, and the place in it of each entry."""
    moves = []
    while value.kind == "move" and len(value.operands) == 1:
        moves.append(value)
        value = value.operands[0]
    places = np.arange(value.size).reshape(value.shape)
    for move in reversed(moves):
        places = move.moved([places])
    return value, places


def _whole(dtype: torch.dtype) -> torch.dtype | None:
    """Over the reals all floating formats are one, while each kind of whole number is its own."""
    return None if dtype.is_floating_point else dtype


class Builder:
    """Makes values. Over the reals (`exact`), equal computations are one value."""

    def __init__(self, *, exact: bool) -> None:
        self.exact = exact
        self.line, self.dtype, self.asked = Line(), torch.float64, False
        self._entries = 0
        self._made: dict[Hashable, Value] = {}

    def make(
        self,
        kind: Kind,
        shape: Sequence[int],
        *operands: Value,
        detail: Any = None,
        dtype: torch.dtype | None = None,
        key: Hashable = None,
    ) -> Value:
        """`key` tells it from others of its kind on these operands. Without one it is unique."""
        whole = key is not None and (kind, tuple(shape), operands, key, _whole(dtype or self.dtype))
        if not (self.exact and whole in self._made):
            made = Value(
                kind, tuple(shape), dtype or self.dtype, operands, detail, self._entries,
                self.line, self.asked,
            )  # fmt: skip
            self._entries += max(made.size, 1)
            if not (whole and self.exact):
                return made
            self._made[whole] = made
        return self._made[whole]

    def constant(self, values: Any) -> Value:
        if isinstance(values, Value):
            return values
        dtype = values.dtype if isinstance(values, torch.Tensor) else torch.float64
        if isinstance(values, torch.Tensor):
            values = (values.double() if values.is_floating_point() else values.long()).cpu()
        array = np.asarray(values, float if isinstance(values, float) else None)
        array = array.astype(np.int64) if array.dtype == bool else array
        key = dtype, array.dtype.str, array.tobytes()
        return self.make("constant", array.shape, detail=array, dtype=dtype, key=key)

    def pointwise(self, kind: Kind, *given: Any, detail: Any = None, dtype: Any = None) -> Value:
        operands = list(map(self.constant, given))
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        return self.make(kind, shape, *operands, detail=detail, dtype=dtype, key=(detail,))

    def add(self, a: Any, b: Any) -> Value:
        return self.pointwise("add", a, b)

    def mul(self, a: Any, b: Any) -> Value:
        return self.pointwise("mul", a, b)

    def scaled(self, a: Any, factor: float) -> Value:
        return self.constant(a) if factor == 1 else self.mul(a, factor)

    def sub(self, a: Any, b: Any) -> Value:
        return self.add(a, self.mul(b, -1))

    def div(self, a: Any, b: Any) -> Value:
        return self.pointwise("div", a, b)

    def max(self, a: Any, b: Any) -> Value:
        return self.pointwise("max", a, b)

    def min(self, a: Any, b: Any) -> Value:
        return self.mul(self.max(self.mul(a, -1), self.mul(b, -1)), -1)

    def abs(self, a: Value) -> Value:
        return self.max(a, self.mul(a, -1))

    def function(self, name: str, a: Value) -> Value:
        return self.pointwise("function", a, detail=name)

    def compare(self, name: str, a: Any, b: Any) -> Value:
        return self.pointwise("compare", a, b, detail=name, dtype=torch.bool)

    def negation(self, condition: Value) -> Value:
        """The only sum whose format is `bool`."""
        negative = self.pointwise("mul", condition, -1, dtype=torch.float64)
        return self.make(
            "add", condition.shape, negative, self.constant(1), dtype=torch.bool, key="not"
        )

    def along(self, kind: Kind, a: Value, axes: Any) -> Value:
        """No axes, as None or an empty list, means all of them."""
        listed = [axes] if isinstance(axes, int) else axes or range(len(a.shape))
        axes = tuple(sorted(axis % len(a.shape) for axis in listed)) if a.shape else ()
        kept = [1 if axis in axes else length for axis, length in enumerate(a.shape)]
        shape = a.shape if kind in ("softmax", "hardmax") else kept
        return self.make(kind, shape, a, detail=axes, key=axes)

    def reshape(self, a: Value, shape: Sequence[int]) -> Value:
        if a.kind == "move" and a.detail.is_reshape:
            (a,) = a.operands
        if a.shape == tuple(shape):
            return a
        return self.make("move", shape, a, detail=Move(), dtype=a.dtype, key="reshape")

    def move(
        self,
        shape: Sequence[int],
        operands: Sequence[Value],
        how: Callable[..., Any],
        key: Hashable,
        view: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> Value:
        """`how` does the move on integer tensors of the operands' shapes. `view` does it in place."""

        def find() -> Places:
            starts = np.cumsum([0, *(operand.size for operand in operands)]).tolist()
            numbers = (
                torch.arange(start, start + operand.size).view(operand.shape)
                for start, operand in zip(starts, operands)
            )
            places: Places = how(*numbers).reshape(-1).numpy()
            return places

        dtype = operands[0].dtype if len(operands) == 1 else None
        return self.make(
            "move",
            shape,
            *operands,
            detail=Move(
                find, view and (lambda: view(torch.empty(operands[0].shape, dtype=torch.uint8)))
            ),
            dtype=dtype,
            key=key,
        )

    def expand(self, a: Value, shape: Sequence[int]) -> Value:
        if a.shape == tuple(shape):
            return a

        def expanded(entries: torch.Tensor) -> torch.Tensor:
            return entries.expand(tuple(shape))

        return self.move(shape, [a], expanded, "expand", expanded)

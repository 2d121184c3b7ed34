"""A module's computation as a report holds it: tensors, each made by a primitive from earlier ones.

docs/graphs.md gives the meaning of each primitive.
"""

import base64
import math
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from .ledger import Skipped, need

Lengths = tuple[int, ...]

_MOST_LISTED_ENTRIES = 2**24
_SPOKEN_KINDS = {
    "reciprocal": "a division",
    "div": "a division",
    "max": "a clamp or maximum",
    "compare": "a comparison",
    "add": "a sum",
    "mul": "a product",
    "matmul": "a matrix product",
    "where": "a choice",
    "move": "a rearrangement",
    "one_hot": "a hard choice",
}


@dataclass(eq=False)
class Primitive:
    """A tensor. Its entries are numbered from `first`, after those of all its operands.

    It is `asked` if it belongs to the question about the module, and not to the module. It is a
    `flag` if every entry is 0 or 1.
    """

    kind: str
    shape: Lengths
    dtype: str
    operands: tuple["Primitive", ...]
    detail: Any
    first: int
    line: str
    asked: bool
    flag: bool = False

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def name(self) -> str:
        """What to call it in a message."""
        named = self.kind in ("function", "opaque", "unknown")
        return str(self.detail) if named else _SPOKEN_KINDS.get(self.kind, f"a {self.kind}")

    @cached_property
    def places(self) -> Sequence[int]:
        """For a move, where each entry is among the operands' entries, laid end to end.

        For a scatter, the entry to which each of its operand's is added.
        """
        if self.detail is None:
            return range(self.size)
        if isinstance(self.detail, dict):
            steps = [(length, stride) for length, stride in self.detail["steps"]]
            return strided_places(self.detail["start"], steps)
        count, beyond = self.size, sum(operand.size for operand in self.operands)
        count, beyond = (beyond, count) if self.kind == "scatter" else (count, beyond)
        packed = isinstance(self.detail, str)
        found = (
            list(accumulate(unpacked_numbers(self.detail, "q", count))) if packed else self.detail
        )
        inside = set(map(type, found)) == {int} and min(found) >= 0 and max(found) < beyond
        need(len(found) == count and inside, "an index map does not fit its tensors")
        return found

    @property
    def only_broadcasts(self) -> bool:
        if self.kind != "move" or not isinstance(self.detail, dict) or len(self.operands) > 1:
            return False
        shape = self.operands[0].shape
        if self.detail["start"] or not broadcasts_to(shape, self.shape):
            return False
        steps = [tuple(step) for step in self.detail["steps"] if step[0] > 1]
        return steps == [step for step in broadcast_steps(shape, self.shape) if step[0] > 1]

    def is_number(self, number: float) -> bool:
        return self.kind == "constant" and all(entry == number for entry in self.detail)

    @property
    def negated(self) -> "Primitive | None":
        """`a`, if this is `a * -1` and has the shape of `a`."""
        negates = self.kind == "mul" and self.operands[1].is_number(-1)
        return self.operands[0] if negates and self.operands[0].shape == self.shape else None

    @property
    def opposite(self) -> "Primitive | None":
        """The flag `a`, if this is `-a + 1`."""
        if self.kind != "add" or not self.operands[1].is_number(1):
            return None
        found = self.operands[0].negated
        return found if found and found.flag else None


def values_beneath(
    roots: Sequence[Primitive], inside: Callable[[Primitive], bool] = bool
) -> list[Primitive]:
    """`roots` and the values that they are made of, in order, looking only `inside` some."""
    seen, pending = set(roots), list(roots)
    for value in pending:
        for operand in value.operands if inside(value) else ():
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=lambda value: value.first)


def require_listable(entries: int) -> None:
    if entries > _MOST_LISTED_ENTRIES:
        raise Skipped(f"a tensor of {entries:,} entries is too large to follow entry by entry")


def unpacked_numbers(text: str, code: str, count: int) -> tuple[Any, ...]:
    """`count` little-endian numbers of eight bytes, compressed and in base 64."""
    require_listable(count)
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), 8 * count + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    return struct.unpack(f"<{count}{code}", data)


def strided_places(start: int, steps: Sequence[tuple[int, int]]) -> list[int]:
    """Each of the `steps` is an axis's length and stride. The last axis runs fastest."""
    require_listable(math.prod(length for length, _ in steps))
    places = [start]
    for length, stride in steps:
        if length != 1:
            along = [stride * index for index in range(length)]
            places = [place + offset for place in places for offset in along]
    return places


def dense_steps(shape: Lengths) -> list[tuple[int, int]]:
    return [(length, math.prod(shape[axis + 1 :])) for axis, length in enumerate(shape)]


def broadcasts_to(shape: Lengths, whole: Lengths) -> bool:
    fits = all(length in (1, other) for length, other in zip(shape[::-1], whole[::-1]))
    return fits and len(shape) <= len(whole)


def broadcast_steps(shape: Lengths, whole: Lengths) -> list[tuple[int, int]]:
    padded = dense_steps((1,) * (len(whole) - len(shape)) + shape)
    return [(wanted, stride if own > 1 else 0) for wanted, (own, stride) in zip(whole, padded)]


def lanes_of(shape: Lengths, axes: Lengths) -> tuple[list[int], list[int]]:
    """Where each lane along `axes` starts, and how far each entry is from its lane's start."""
    steps = list(enumerate(dense_steps(shape)))
    return (
        strided_places(0, [step for axis, step in steps if axis not in axes]),
        strided_places(0, [step for axis, step in steps if axis in axes]),
    )


def without_axes(shape: Lengths, axes: Lengths) -> Lengths:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))

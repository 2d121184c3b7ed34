"""A module's graph as a few kinds of step on whole tensors, for questions of symmetry.

| op | result |
| --- | --- |
| `input` | tensor number `position` of the call |
| `given` | a weight or a constant. Unless it has `values`, each entry is an unknown of its own |
| | If those were snapped, `stored` has the ones that the module holds |
| | A snapped value may be `sqrt(3/5)` or `sqrt(3/4)/1.77` |
| `reshape`, `permute`, `expand`, `cat` | as in Torch |
| `take` | the last axis becomes `rows` by columns, holding the entries at `indices` |
| `map` | the function `name` of each entry of the operands, which broadcast |
| | `add`, `mul`, `div` and `where` are the usual ones, and `at` says whether two whole numbers are equal |
| | `indexes` does so modulo `count`, as a negative index counts from the end. `int32` narrows a whole number |
| | `_softmax` sums to 1 along the axes of its second operand, which is a `reduce` |
| `reduce` | the function `name` of the entries along `axes`, in whatever order they come |
| `pick` | along `axis`, the entry of the second operand at the one place where the first is true |
| `rank` | `count` entries along `axis` in the order `name`, or with `indices`, their places |
| `fibre` | any function `name` of the operands' entries along `axis` |
| `opaque` | any function `name` of the operands, or anything at all if it is not `steady` |

A matrix product is a `map` and a `reduce`. Nothing is ever computed, so its size does not matter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any

from .ledger import Json, Skipped, need
from .surds import as_rational, surd_of

Shape = tuple[int, ...]

MOST_SYMBOLS = 2**23
_COMMUTATIVE = ("add", "mul", "at")


@dataclass(frozen=True)
class Step:
    """`static` says that it depends on no input."""

    op: str
    operands: tuple[int, ...]
    detail: Json
    shape: Shape
    static: bool


@dataclass(frozen=True)
class Lost:
    """No action is known for a step, because of step `at`. `operand` is the one that did not fit."""

    at: int
    cause: str
    operand: int | None = None


class Steps(list[Step]):
    """Each follows its operands. `values_of` gives a `given` step's entries, if they are known."""

    def __init__(self, values_of: Callable[[int], Sequence[Any] | None]) -> None:
        super().__init__()
        self._values_of, self._fresh = values_of, count()
        self._symbols: dict[int, list[int]] = {}
        self._zeros: list[bool] = []
        self._named: dict[Any, int] = {}
        self.numbers: dict[int, Any] = {}  # the symbols that are known numbers

    def add(self, op: str, operands: Sequence[int], detail: Json) -> int:
        need(all(0 <= operand < len(self) for operand in operands), "a step is out of order")
        shape = _shape_of(op, [self[operand].shape for operand in operands], detail)
        need(all(type(size) is int and size > 0 for size in shape), "a shape is malformed")
        varies = op == "input" or (op == "opaque" and not detail["steady"])
        static = not varies and all(self[operand].static for operand in operands)
        self.append(Step(op, tuple(operands), detail, shape, static))
        return len(self) - 1

    def symbol_for(self, number: Any) -> int:
        symbol = self._name(("number", number))
        self.numbers[symbol] = number
        return symbol

    def number(self, index: int) -> Fraction | None:
        """The fraction that every entry of a step is known to be, or None."""
        found = surd_of(self.constant(index))
        return None if found is None else as_rational(found)

    def is_zero(self, index: int) -> bool:
        """Whether every entry of a step is zero for every input, as a state that starts empty is."""
        for own in range(len(self._zeros), index + 1):
            self._zeros.append(self._stays_zero(own))
        return self._zeros[index] or self.number(index) == 0

    def _stays_zero(self, index: int) -> bool:
        step = self[index]
        zeros = [self._zeros[operand] for operand in step.operands]
        match step.op, step.detail.get("name"):
            case "given", _:
                return math.prod(step.shape) == 1 and self.number(index) == 0
            case "reshape" | "permute" | "expand" | "cat" | "take", _:
                return all(zeros)
            case ("map", "add") | ("reduce", "sum" | "mean"):
                return all(zeros)
            case ("pick", _) | ("map", "where"):
                return all(zeros[1:])
            case "map", "mul":
                return any(zeros)
            case "map", "div":
                return zeros[0]
        return False

    def constant(self, index: int) -> Any:
        """The value that every entry of a step is known to have, or None."""
        while self[index].op in ("reshape", "permute", "expand"):
            (index,) = self[index].operands
        if not self[index].static or math.prod(self[index].shape) > MOST_SYMBOLS:
            return None
        if self[index].op == "given" and self._values_of(index) is None:
            return None
        first, *others = set(self.symbols(index))
        return None if others else self.numbers.get(first)

    def symbols(self, index: int) -> list[int]:
        """A symbol for each entry of a static step. Entries with one symbol are equal."""
        if index not in self._symbols:
            size = math.prod(self[index].shape)
            if size > MOST_SYMBOLS:
                raise Skipped(f"it would have to compare over {MOST_SYMBOLS:,} weights one by one")
            found = self._computed(index) or [next(self._fresh) for _ in range(size)]
            need(len(found) == size, "a constant is cut off")
            self._symbols[index] = found
        return self._symbols[index]

    def _name(self, key: Any) -> int:
        if key not in self._named:
            self._named[key] = next(self._fresh)
        return self._named[key]

    def _computed(self, index: int) -> list[int] | None:
        step = self[index]
        shapes = [self[operand].shape for operand in step.operands]
        if step.op == "given":
            return list(map(self.symbol_for, self._values_of(index) or ()))
        if step.op not in _SYMBOLIC or any(math.prod(shape) > MOST_SYMBOLS for shape in shapes):
            return None
        parts = list(map(self.symbols, step.operands))
        match step.op:
            case "reshape":
                return parts[0]
            case "permute":
                return arranged(parts[0], shapes[0], step.detail["order"])
            case "expand":
                return _broadcast(parts[0], shapes[0], step.shape)
            case "cat":
                outer = math.prod(step.shape[: step.detail["axis"]])
                pieces = [in_runs(part, len(part) // outer) for part in parts]
                return [symbol for row in zip(*pieces) for run in row for symbol in run]
            case "take":
                indices = step.detail["indices"]
                return [run[i] for run in in_runs(parts[0], shapes[0][-1]) for i in indices]
            case "map":
                wide = (_broadcast(part, shape, step.shape) for part, shape in zip(parts, shapes))
                return [self._applied(step.detail, entry) for entry in zip(*wide)]
        axes = step.detail["axes"]
        order = [axis for axis in range(len(step.shape)) if axis not in axes] + axes
        runs = in_runs(arranged(parts[0], shapes[0], order), len(parts[0]) // math.prod(step.shape))
        return [self._name(("reduce", step.detail["name"], *sorted(run))) for run in runs]

    def _applied(self, detail: Json, symbols: tuple[int, ...]) -> int:
        name, numbers = detail["name"], list(map(self.numbers.get, symbols))
        if name == "indexes":
            if numbers[0] is None or numbers[1] is None:
                return self._name((name, detail["count"], *symbols))
            return self.symbol_for(int(numbers[0] % detail["count"] == numbers[1]))
        if name == "where" and numbers[0] in (0, 1):
            return symbols[1] if numbers[0] else symbols[2]
        if name == "at" and None not in numbers:
            return self.symbol_for(int(numbers[0] == numbers[1]))
        if name == "mul" and 0 in numbers and not any(isinstance(x, str) for x in numbers):
            return self.symbol_for(0)
        return self._name(("map", name, *(sorted(symbols) if name in _COMMUTATIVE else symbols)))


_SYMBOLIC = ("reshape", "permute", "expand", "cat", "take", "map", "reduce")


def in_runs(items: Sequence[int], length: int) -> list[tuple[int, ...]]:
    return [tuple(items[start : start + length]) for start in range(0, len(items), length)]


def strides_of(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def offsets(sizes: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The place of each entry of a strided array, row by row."""
    found = [0]
    for size, stride in zip(sizes, strides):
        along = [position * stride for position in range(size)]
        found = [start + step for start in found for step in along]
    return found


def arranged(items: Sequence[int], shape: Sequence[int], order: Sequence[int]) -> list[int]:
    strides = strides_of(shape)
    return [items[i] for i in offsets([shape[a] for a in order], [strides[a] for a in order])]


def _broadcast(items: list[int], shape: Shape, wide: Shape) -> list[int]:
    strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides_of(shape))]
    return items if shape == wide else [items[i] for i in offsets(wide, strides)]


def _widest(shapes: list[Shape]) -> Shape:
    wide = tuple(map(max, zip(*shapes, strict=True)))
    fit = all(size in (1, most) for shape in shapes for size, most in zip(shape, wide))
    need(shapes and fit, "the operands of a step do not broadcast")
    return wide


def _resized(shape: Shape, axes: Sequence[int], size: int) -> Shape:
    need(
        set(axes) <= set(range(len(shape))) and len(set(axes)) == len(axes), "an axis is malformed"
    )
    return tuple(size if axis in axes else old for axis, old in enumerate(shape))


def _shape_of(op: str, shapes: list[Shape], detail: Json) -> Shape:
    """Worked out from the operands wherever it can be, so that no step misdescribes itself."""
    match op, shapes:
        case ("input" | "given", []) | ("opaque", _):
            return tuple(detail["shape"])
        case "reshape", [shape] if math.prod(shape) == math.prod(detail["shape"]):
            return tuple(detail["shape"])
        case "expand", [shape] if _widest([shape, tuple(detail["shape"])]) == tuple(
            detail["shape"]
        ):
            return tuple(detail["shape"])
        case "permute", [shape] if sorted(detail["order"]) == list(range(len(shape))):
            return tuple(shape[axis] for axis in detail["order"])
        case "cat", _ if len({_resized(shape, [detail["axis"]], 1) for shape in shapes}) == 1:
            axis = detail["axis"]
            return _resized(shapes[0], [axis], sum(shape[axis] for shape in shapes))
        case "take", [shape] if set(detail["indices"]) <= set(range(shape[-1])):
            columns, rest = divmod(len(detail["indices"]), detail["rows"])
            return (*shape[:-1], detail["rows"], 0 if rest else columns)
        case "map", _ if len(shapes) == _ARITY.get(detail["name"], len(shapes)):
            return _widest(shapes)
        case "reduce", [shape]:
            return _resized(shape, detail["axes"], 1)
        case "pick", [_, _]:
            return _resized(_widest(shapes), [detail["axis"]], 1)
        case "rank", [shape]:
            return _resized(shape, [detail["axis"]], detail["count"])
        case "fibre", _:
            return _resized(_widest(shapes), [detail["axis"]], detail["count"])
    raise ValueError(f"a step {op!r} is malformed")


_ARITY = {"where": 3, "int32": 1, **dict.fromkeys(("add", "mul", "div", "at", "indexes"), 2)}

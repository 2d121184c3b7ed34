"""Reading a module's graph from a report, and making sure that it is well formed."""

import math
from dataclasses import dataclass, replace
from typing import Any

from .directed import DOWNWARD, UPWARD, bound_in_format
from .graph_values import Primitive, broadcasts_to, unpacked_numbers, without_axes
from .ledger import Json, Skipped, need
from .rounding import FORMATS

_POINTWISE_ARITY = {
    **dict.fromkeys(("add", "mul", "div", "max", "compare"), 2),
    **dict.fromkeys(("function", "cast"), 1),
    "where": 3,
}
_GRAPH_FIELDS = {"values", "lines", "boundary", "outputs", "sides", "carried"}
_VALUE_FIELDS = {"kind", "shape", "dtype", "operands", "detail", "line"}
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}


@dataclass(frozen=True)
class ModuleGraph:
    """One call. Its values are what the machine `computed`, or else real numbers.

    `sides` are those of the balance, and `carried` is what the call leaves for the next.
    """

    computed: bool
    values: list[Primitive]
    outputs: list[Primitive]
    sides: list[Primitive]
    carried: list[Primitive]


def read_graph(document: Json, *, computed: bool) -> ModuleGraph:
    if unknown := set(document).union(*document["values"]) - _GRAPH_FIELDS - _VALUE_FIELDS:
        raise Skipped(f"this checker does not know a graph's field {min(unknown)!r}")
    reader, values = _GraphReader(computed), list[Primitive]()

    def named(numbers: list[int]) -> list[Primitive]:
        need(all(0 <= n < len(values) for n in numbers), "a value is used before it is made")
        return [values[n] for n in numbers]

    for number, written in enumerate(document["values"]):
        value = Primitive(
            written["kind"], tuple(written["shape"]), written["dtype"],
            tuple(named(written["operands"])), written["detail"], 0,
            document["lines"][written["line"]], number >= document["boundary"],
        )  # fmt: skip
        need(all(type(n) is int and n >= 0 for n in value.shape), "a shape is malformed")
        need(_is_well_formed(value), f"value {number} does not fit its operands")
        values.append(reader.placed(value))
    outputs, sides, carried = (named(document[key]) for key in ("outputs", "sides", "carried"))
    need(not any(value.asked for value in outputs), "an output is no part of the module")
    need(len(sides) == 2 and sides[0].shape == sides[1].shape, "a balance has two like sides")
    need(sides[0].size, "the balance has no entries")
    return ModuleGraph(computed, values, outputs, sides, carried)


def _is_well_formed(value: Primitive) -> bool:
    shapes, detail = [operand.shape for operand in value.operands], value.detail
    match value.kind:
        case "source":
            return not shapes and (detail in ("weight", "state") or type(detail) is int)
        case "constant":
            return not shapes and (isinstance(detail, str) or len(detail) in (1, value.size))
        case "opaque" | "unknown":
            return True
        case "move":
            return _move_fits(value)
        case "scatter":
            return len(shapes) == 1 and isinstance(detail, str | list)
        case "matmul":
            (*batch, rows, inner), (*other_batch, other_inner, columns) = shapes
            joined = (batch, inner) == (other_batch, other_inner)
            return joined and inner > 0 and value.shape == (*batch, rows, columns)
        case "sum" | "amax" | "logsumexp" | "softmax" | "one_hot":
            (shape,) = [value.shape] if value.kind == "one_hot" else shapes
            made = shape if value.kind in ("softmax", "one_hot") else without_axes(shape, detail)
            ordered = detail == [axis for axis in range(len(shape)) if axis in detail]
            return ordered and all(shape) and value.shape == made
        case "compare" if detail not in ("gt", "ge", "eq"):
            return False
        case "add" if not (detail is None or (type(detail) is int and detail > 0)):
            return False
        case kind if kind in _POINTWISE_ARITY:
            fit = all(broadcasts_to(shape, value.shape) for shape in shapes)
            return fit and len(shapes) == _POINTWISE_ARITY[kind]
    raise Skipped(f"this checker does not know the primitive {value.kind!r}")


def _move_fits(value: Primitive) -> bool:
    """A list of places is examined when it is first used."""
    entries = sum(operand.size for operand in value.operands)
    if value.detail is None:
        return len(value.operands) == 1 and entries == value.size
    if not isinstance(value.detail, dict):
        return entries > 0
    start, steps = value.detail["start"], value.detail["steps"]
    counts = all(type(n) is int and n >= 0 for n in (start, *(n for step in steps for n in step)))
    last = start + sum((length - 1) * stride for length, stride in steps)
    return counts and tuple(length for length, _ in steps) == value.shape and last < entries


def _constant_entries(value: Primitive) -> list[Any]:
    if isinstance(value.detail, str):
        return list(unpacked_numbers(value.detail, "d", value.size))
    entries = [_NOT_FINITE[entry] if isinstance(entry, str) else entry for entry in value.detail]
    need(all(type(entry) in (int, float) for entry in entries), "a constant is not a number")
    return entries


class _GraphReader:
    """Numbers the entries, and gives each division its divisor's reciprocal as a third operand.

    A reciprocal whose `detail` is a condition is selected only where that shows its divisor not to
    be zero. Where the divisor is zero it may stand for any finite number.
    """

    def __init__(self, computed: bool) -> None:
        self._computed, self._entries = computed, 0
        self._reciprocals: dict[Any, Primitive] = {}

    def placed(self, value: Primitive, guard: Primitive | None = None) -> Primitive:
        match value.kind:
            case "constant":
                value.detail = _constant_entries(value)
            case "sum" | "amax" | "logsumexp" | "softmax" | "one_hot":
                value.detail = tuple(value.detail)
            case "div":
                value.operands = (*value.operands[:2], self._reciprocal(value, guard))
            case "where":
                condition, *branches = value.operands
                guarded = map(self._guarded, (condition, condition), branches, (True, False))
                value.operands = (condition, *guarded)
        value.first, value.flag = self._entries, _is_flag(value)
        self._entries += max(value.size, 1)
        return value

    def _reciprocal(self, quotient: Primitive, guard: Primitive | None) -> Primitive:
        divisor = quotient.operands[1]
        key = divisor, guard, self._computed and quotient.dtype
        if key not in self._reciprocals:
            made = replace(
                quotient, kind="reciprocal", shape=divisor.shape, operands=(divisor,), detail=guard
            )
            self._reciprocals[key] = self.placed(made)
        return self._reciprocals[key]

    def _guarded(self, condition: Primitive, branch: Primitive, holds: bool) -> Primitive:
        if branch.kind != "div":
            return branch
        divisor = branch.operands[1]
        if self._computed and divisor.dtype != branch.dtype:
            return branch  # narrowing the divisor may make it zero
        nonzero = tested_range(condition, divisor, holds, self._computed)[2]
        return self.placed(replace(branch), condition) if nonzero else branch


def _is_flag(value: Primitive) -> bool:
    match value.kind:
        case "source" | "opaque":
            return value.dtype == "bool"
        case "constant":
            return value.dtype == "bool" and set(value.detail) <= {0, 1}
        case "move":
            return all(operand.flag for operand in value.operands)
        case "add":
            return value.opposite is not None
    return value.kind in ("compare", "one_hot")


def tested_range(
    condition: Primitive, value: Primitive, holds: bool, computed: bool
) -> tuple[float, float, bool]:
    """The least and greatest that `value` is, and whether it is not zero, if `condition` is `holds`."""
    while condition.opposite:
        condition, holds = condition.opposite, not holds
    nothing = DOWNWARD, UPWARD, False
    if condition.kind != "compare" or value not in condition.operands:
        return nothing
    on_left = condition.operands[0] is value
    other = condition.operands[on_left]
    if other.kind != "constant" or len(other.detail) != 1 or not abs(other.detail[0]) < 2**53:
        return nothing
    low = high = float(other.detail[0])
    if computed:  # Torch rounds the number to the value's format, or a lone value to the tensor's
        if value.dtype not in FORMATS or (other.shape and not value.shape):
            return nothing
        low, high = (bound_in_format(low, FORMATS[value.dtype], way) for way in nothing[:2])
    if condition.detail == "eq":
        return (low, high, low > 0 or high < 0) if holds else (DOWNWARD, UPWARD, low == high == 0)
    strict = (condition.detail == "gt") == holds
    if on_left == holds:
        return low, UPWARD, low > 0 or (low == 0 and strict)
    return DOWNWARD, high, high < 0 or (high == 0 and strict)

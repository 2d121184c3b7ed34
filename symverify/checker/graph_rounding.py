"""A running error analysis of the sums and products between a balance's inputs and outputs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from .directed import (
    UPWARD,
    bound_in_format,
    bound_inverse,
    bound_product,
    bound_sum,
    bound_total,
    relative_error,
)
from .graph_facts import Facts, lane_facts, moved_facts, pointwise_facts, product_facts
from .graph_ranges import Ranges
from .graph_spans import constant_span
from .graph_values import Primitive, values_beneath
from .ledger import Skipped, Tick
from .rounding import FORMATS, Format

_ARITHMETIC_KINDS = ("move", "add", "mul", "div", "where", "matmul", "sum")
# Beyond its sum, a softmax takes a division, or a reciprocal of a few units and a product.
_SOFTMAX_ROUNDINGS = 8
_DIVISION_ROUNDINGS = 4


class _Running(NamedTuple):
    """An entry is at most `size + size_by_state * X`, where X is the largest entry of the state.

    What is computed for it is off by at most `error + error_by_state * X`.
    """

    size: float = 0.0
    size_by_state: float = 0.0
    error: float = 0.0
    error_by_state: float = 0.0


def is_arithmetic(value: Primitive) -> bool:
    """Any other value is a gate: whatever the machine computes for it counts as exact."""
    by_variable = value.kind == "div" and value.operands[1].kind != "constant"
    return value.kind in _ARITHMETIC_KINDS and not by_variable


def inputs_read(sides: Sequence[Primitive]) -> list[Primitive]:
    """The state: the input tensors of which the balance itself reads some part."""
    read = values_beneath(sides, lambda value: value.asked)
    return [value for value in read if value.kind == "source" and type(value.detail) is int]


def rounding_error(sides: Sequence[Primitive], ranges: Ranges, dtype: str, tick: Tick) -> float:
    """How far rounding can move the two `sides` apart, as a fraction of the state's largest entry.

    That entry is taken to be at least 2 to the format's `scale`. A gate, such as a sigmoid or a
    clamp, has no error: whatever it computes within its `ranges` is the arbitrary value for which
    the sides must be equal. A computed softmax is within a few roundings of a point of the simplex.
    """
    state, form = inputs_read(sides), FORMATS[dtype]
    known: dict[Primitive, Facts] = {}
    for value in values_beneath(sides, lambda value: is_arithmetic(value) and not value.flag):
        tick()
        if not (value.asked or value.flag or _is_fixed(value)) and value.dtype != dtype:
            where = "its inputs are" if value.kind == "source" else f"at {value.line} it computes"
            raise Skipped(f"{where} in {value.dtype}, not in {dtype}")
        if value in state and not value.flag:
            known[value] = [_Running(size_by_state=1.0)]
        elif is_arithmetic(value) and not value.flag:
            known[value] = _of_arithmetic(value, [known[v] for v in value.operands], form)
        else:
            known[value] = _of_gate(value, ranges, form)
        if not all(math.isfinite(sum(bound)) for bound in set(known[value])):
            raise Skipped(f"{_unbounded_part(value)} has no bound in terms of the state")
    both = pointwise_facts(_joined_bounds, sides[0].shape, *((known[v], v.shape) for v in sides))
    if any(bound.error for bound in both):
        raise Skipped("the outputs have a part that does not shrink with the state")
    return float(max(bound.error_by_state for bound in both))


def _unbounded_part(value: Primitive) -> str:
    if value.kind != "source":
        return f"{value.name} at {value.line}"
    return "an input" if type(value.detail) is int else f"a {value.detail}"


def _is_fixed(value: Primitive) -> bool:
    """Whether it only holds constants, which are rounded where they are used."""
    while value.kind in ("move", "reciprocal") and len(value.operands) == 1:
        (value,) = value.operands
    return value.kind == "constant"


def _least_number(form: Format) -> float:
    return 2.0 ** (form.least - form.bits + 1)


def _of_gate(value: Primitive, ranges: Ranges, form: Format) -> Facts:
    if value.kind == "reciprocal":
        return [_Running()]  # its division takes the divisor itself
    if value.kind == "softmax":
        terms = math.prod(value.shape[axis] for axis in value.detail)
        lost = relative_error(form, terms + _SOFTMAX_ROUNDINGS)
        return [_Running(1.0, error=bound_sum(lost, terms * _least_number(form), UPWARD))]
    if value.kind == "constant":
        return list(map(cache(partial(_of_constant, form, value.asked)), value.detail or [0]))
    return [_Running(math.inf if s.state else max(-s.low, s.high)) for s in ranges[value].spans]


def _of_constant(form: Format, asked: bool, number: float) -> _Running:
    low, high, _, state = constant_span(abs(number))
    if state:
        return _Running(math.inf)
    if asked or bound_in_format(high, form, UPWARD) == low:
        return _Running(high)
    lost = bound_product(2 * form.unit, high, UPWARD)
    return _Running(high, error=bound_sum(lost, _least_number(form), UPWARD))


def _of_arithmetic(value: Primitive, parts: list[Facts], form: Format) -> Facts:
    def each(rule: Callable[..., _Running], *used: int) -> Facts:
        given = ((parts[k], value.operands[k].shape) for k in used)
        return pointwise_facts(rule, value.shape, *given)

    def rounded(bound: _Running, roundings: int, underflows: bool = False) -> _Running:
        return bound if value.asked else _after_roundings(bound, form, roundings, underflows)

    match value.kind:
        case "move":
            return moved_facts(value, parts)
        case "where":
            return each(lambda a, b: _Running(*map(max, a, b)), 1, 2)
        case "add":
            earlier = value.detail or 0
            return each(lambda a, b: rounded(_joined_bounds(rounded(a, earlier), b), 1), 0, 1)
        case "sum":
            return lane_facts(
                lambda lane: rounded(_summed_bounds(lane), lane.total() - 1),
                parts[0], value.operands[0].shape, value.detail,
            )  # fmt: skip
        case "div":
            parts[1] = list(map(partial(_inverse_bound, value, form), value.operands[1].detail))
            return each(lambda a, b: rounded(_product_bound(a, b), _DIVISION_ROUNDINGS, True), 0, 1)
        case "matmul":
            return product_facts(
                lambda pairs: rounded(_dot_bound(pairs), pairs.total(), True), value, *parts
            )
    if value.detail is not None and not value.asked:
        raise Skipped(f"at {value.line} Torch may multiply three factors in any order")
    roundings = int(not any(operand.is_number(-1) for operand in value.operands))
    return each(lambda a, b: rounded(_product_bound(a, b), roundings, True), 0, 1)


def _inverse_bound(quotient: Primitive, form: Format, divisor: float) -> _Running:
    if not (quotient.asked or 2.0**form.least <= abs(divisor) <= 2.0**-form.least):
        raise Skipped(f"the divisor at {quotient.line} is out of the format's range")
    return _Running(bound_inverse(math.nextafter(abs(divisor), 0), UPWARD))


def _joined_bounds(a: _Running, b: _Running) -> _Running:
    return _Running(*(bound_sum(x, y, UPWARD) for x, y in zip(a, b)))


def _summed_bounds(lane: Counter[_Running]) -> _Running:
    parts = (((bound[k], n) for bound, n in lane.items()) for k in range(len(_Running._fields)))
    return _Running(*(bound_total(part, UPWARD) for part in parts))


def _dot_bound(pairs: Counter[tuple[_Running, _Running]]) -> _Running:
    products = Counter[_Running]()
    for pair, times in pairs.items():
        products[_product_bound(*pair)] += times
    return _summed_bounds(products)


def _product_bound(a: _Running, b: _Running) -> _Running:
    """A product of two parts of the state has no bound that is linear in it."""
    if (a.size_by_state or a.error_by_state) and (b.size_by_state or b.error_by_state):
        return _Running(size_by_state=math.inf)
    a, b = (b, a) if b.size_by_state or b.error_by_state else (a, b)
    computed = bound_sum(b.size, b.error, UPWARD)
    sizes = [bound_product(size, b.size, UPWARD) for size in a[:2]]
    errors = (
        bound_sum(
            bound_product(size, b.error, UPWARD), bound_product(error, computed, UPWARD), UPWARD
        )
        for size, error in zip(a[:2], a[2:])
    )
    return _Running(*sizes, *errors)


def _after_roundings(bound: _Running, form: Format, roundings: int, underflows: bool) -> _Running:
    growth = relative_error(form, roundings)
    fixed, by_state = (
        bound_sum(error, bound_product(growth, bound_sum(size, error, UPWARD), UPWARD), UPWARD)
        for size, error in zip(bound[:2], bound[2:])
    )
    if underflows and (bound.size_by_state or bound.error_by_state):
        lost = bound_product(roundings * form.underflow, 1 + growth, UPWARD)
        by_state = bound_sum(by_state, lost, UPWARD)
    elif underflows and (bound.size or bound.error):
        lost = bound_product(roundings * _least_number(form), 1 + growth, UPWARD)
        fixed = bound_sum(fixed, lost, UPWARD)
    return _Running(bound.size, bound.size_by_state, fixed, by_state)

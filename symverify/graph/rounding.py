"""A running error analysis of the sums and products between a balance's inputs and outputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.nodes import dtype_name
from symverify.graph.primitives import Value, beneath
from symverify.numerics.formats import OUTWARD, Format
from symverify.numerics.intervals import Array
from symverify.numerics.precision import float32_products

_ARITHMETIC = ("move", "add", "mul", "div", "where", "matmul", "sum")
_GATE_RANGES = {"sigmoid": (0.0, 1.0), "hardsigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0)}
# Beyond its sum, a softmax takes a division, or a reciprocal of a few units and a product.
_SOFTMAX_ROUNDINGS = 8
_DIVISION_ROUNDINGS = 4
_GATE_DEPTH = 16


@dataclass(frozen=True)
class _Bound:
    """An entry is at most `size[0] + size[1] * X`, where X is the largest entry of the state.

    What is computed for it is off by at most `error[0] + error[1] * X`.
    """

    size: tuple[Array, Array]
    error: tuple[Array, Array]


def rounding_error(sides: list[Value], form: Format, meter: Meter) -> float:
    """How far rounding can move the two `sides` apart, as a fraction of the state's largest entry.

    The state is the inputs that the balance reads. A gate, such as a sigmoid or a clamp, has no
    error: whatever it computes is the arbitrary value for which the sides were shown to be equal.
    A computed softmax is within a few roundings of some point of the simplex.
    """
    state = set(beneath(sides, lambda value: value.asked))
    known: dict[Value, _Bound] = {}
    with np.errstate(all="ignore"):
        for value in beneath(sides, _is_arithmetic):
            meter.tick("bounding the rounding")
            if value.kind != "constant" and not value.asked and value.dtype != torch.bool:
                _require_format(value, form)
            if value.kind == "source" and value.detail == "input" and value in state:
                known[value] = _bound(value, size=(0, 1))
            else:
                known[value] = _of(value, [known.get(operand) for operand in value.operands], form)
            if not all(np.isfinite(x).all() for x in (*known[value].size, *known[value].error)):
                raise Unsupported(f"{_subject(value)} has no bound in terms of the state")
        fixed, relative = (sum(known[side].error[part] for side in sides) for part in (0, 1))
    if np.any(fixed):
        raise Unsupported("the outputs have a part that does not shrink with the state")
    return float(np.max(relative)) * OUTWARD


def _subject(value: Value) -> str:
    return f"a {value.detail}" if value.kind == "source" else f"{value.name} at {value.line}"


def _is_arithmetic(value: Value) -> bool:
    by_variable = value.kind == "div" and value.operands[1].kind != "constant"
    return value.kind in _ARITHMETIC and not by_variable


def _require_format(value: Value, form: Format) -> None:
    if dtype_name(value.dtype) != form.name:
        where = "its inputs are" if value.kind == "source" else f"at {value.line} it computes"
        raise Unsupported(f"{where} in {dtype_name(value.dtype)}, not in {form.name}")
    if value.kind == "matmul" and form.name == "float32" != float32_products():
        raise Unsupported(f"Torch is set to multiply float32 matrices in {float32_products()}")


def _bound(value: Value, size: Any, error: Any = (0, 0)) -> _Bound:
    def whole(pair: Any) -> tuple[Array, Array]:
        first, second = (np.broadcast_to(np.asarray(x, float), value.shape) for x in pair)
        return first, second

    return _Bound(whole(size), whole(error))


def _of(value: Value, parts: list[Any], form: Format) -> _Bound:
    if value.kind == "constant":
        size = np.abs(value.detail.astype(float))
        exact = value.asked or (form.rounded(size) == size) & (size <= 2**form.bits)
        lost = 2 * form.unit * size + _least(form)
        return _bound(value, (size, 0), (np.where(exact, 0, lost), 0))
    if value.kind == "softmax":
        terms = value.shape[value.detail[0]] if value.detail else 1
        lost = form.growth(terms + _SOFTMAX_ROUNDINGS) + terms * _least(form)
        return _bound(value, (1, 0), (lost, 0))
    if not _is_arithmetic(value):
        if value.kind == "reciprocal" and value.operands[0].kind == "constant":
            return _bound(value, (0, 0))  # its division takes the divisor itself
        if value.kind in ("div", "scatter"):
            raise Unsupported(f"the rounding of {_subject(value)} is not covered")
        low, high = _computed_range(value, _GATE_DEPTH)
        return _bound(value, (max(-low, high) * (1 + 2 * form.unit) + _least(form), 0))
    exact, roundings = _carried(value, parts, form)
    if value.asked:
        return exact
    growth = form.growth(roundings)
    error = [e + growth * (s + e) for s, e in zip(exact.size, exact.error)]
    if value.kind in ("mul", "div", "matmul") and roundings:  # these may also underflow
        of_state = (exact.size[1] + exact.error[1]) > 0
        error[0] = error[0] + roundings * _least(form) * (~of_state & (exact.size[0] > 0))
        error[1] = error[1] + roundings * form.underflow * of_state
    return _bound(value, exact.size, error)


def _least(form: Format) -> float:
    return max(2.0 ** (form.least - form.bits + 1), 5e-324)


def _carried(value: Value, parts: list[_Bound], form: Format) -> tuple[_Bound, int]:
    """The bound if the operation itself were exact, and how many roundings each term meets in it."""

    def each(combine: Any, used: list[_Bound] = parts) -> _Bound:
        size, error = (
            [combine([getattr(part, name)[degree] for part in used]) for degree in (0, 1)]
            for name in ("size", "error")
        )
        return _bound(value, size, error)

    match value.kind:
        case "move":
            return each(value.moved), 0
        case "where":
            return each(lambda both: np.maximum(*both), parts[1:]), 0
        case "add":
            return each(sum), int(value.dtype != torch.bool)
        case "sum":
            terms = value.operands[0].size // value.size
            return each(lambda one: one[0].sum(value.detail, keepdims=True)), terms - 1
        case "div":
            inverse = 1 / np.abs(value.operands[1].detail.astype(float))
            if not (1 / inverse <= form.largest).all() or not (inverse <= form.largest).all():
                raise Unsupported(f"the divisor at {value.line} is out of the format's range")
            return each(lambda one: one[0] * inverse, parts[:1]), _DIVISION_ROUNDINGS
        case "matmul":
            return _product(value, parts[0], parts[1], np.matmul), value.operands[0].shape[-1]
    negates = any(operand.is_number(-1) for operand in value.operands)
    return _product(value, parts[0], parts[1], np.multiply), int(not negates)


def _product(value: Value, a: _Bound, b: _Bound, times: Any) -> _Bound:
    def of(left: Any, right: Any) -> Array:
        quadratic = np.where(times(left[1], right[1]) > 0, np.inf, 0)
        linear = times(left[0], right[1]) + times(left[1], right[0]) + quadratic
        return np.array([times(left[0], right[0]), linear])

    return _bound(
        value, of(a.size, b.size), of(a.size, b.error) + of(a.error, b.size) + of(a.error, b.error)
    )


def _computed_range(value: Value, depth: int) -> tuple[float, float]:
    """Bounds that rounding cannot pass by more than one rounding of a constant."""
    if value.dtype == torch.bool or value.kind == "hardmax":
        return 0.0, 1.0
    if value.kind == "constant":
        return float(value.detail.min()), float(value.detail.max())
    if value.kind == "function" and value.detail in _GATE_RANGES:
        return _GATE_RANGES[value.detail]
    negates = value.kind == "mul" and value.operands[1].is_number(-1)
    if not depth or not (negates or value.kind in ("max", "move")):
        return -np.inf, np.inf
    lows, highs = zip(*(_computed_range(operand, depth - 1) for operand in value.operands))
    if negates:
        return -highs[0], -lows[0]
    return (max if value.kind == "max" else min)(lows), max(highs)

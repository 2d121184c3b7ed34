"""From a step's primitives to a cell. Whatever does not depend on the state becomes a constant."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.lowering import less_logsumexp
from symverify.graph.nodes import dtype_name
from symverify.graph.primitives import Value, beneath
from symverify.graph.sequences.step import StepGraph
from symverify.graph.sequences.tokenwise import lower_by_token
from symverify.numerics.formats import FORMATS, Format
from symverify.subjects.sequences.cell import Cell, Constant, Kind, Op
from symverify.subjects.sequences.enclosures import Encloser, Forms
from symverify.subjects.sequences.functions import ACCURACY, FUNCTIONS

_BLEND = 4  # roundings, whichever way a kernel writes it
_LOG_SUM = 3  # a log-softmax takes the greatest away first, and so rounds twice as large a number
_SOFTMAX = 4 * ACCURACY


def compile_step(step: StepGraph, tokens: int, form: Format, meter: Meter) -> Cell:
    """All of it is taken to round as its narrowest format does, or as `form` if that is narrower."""
    held = {node.dtype for node in step.graph.nodes}
    names = {dtype_name(x.to_real()) for x in held if x.is_floating_point or x.is_complex}
    if unknown := names - FORMATS.keys():
        raise Unsupported(f"it computes in {min(unknown)}")
    forms = [form, *map(FORMATS.__getitem__, sorted(names))]
    form = max(forms, key=lambda own: own.unit)
    if form.largest > min(own.largest for own in forms) * 2:
        raise Unsupported("it computes both in float16 and in bfloat16")
    if form.name == "float16" and any(own.operand_bits for own in forms):
        raise Unsupported("it computes both in float16 and in tf32")
    lowered = lower_by_token(step, tokens, partial(_bounds, form), meter)
    logits = list(map(_before_softmax, lowered.logits))
    ops = _Compiler([lowered.start, *lowered.after, *(x for x, _ in logits)], form, meter)
    heads = [
        ops.make("ranks", ops[x], roundings=_SOFTMAX) if is_soft else ops[x]
        for x, is_soft in logits
    ]
    return Cell(ops[lowered.start].detail, [ops[x] for x in lowered.after], heads, form)


def _bounds(form: Format, value: Value) -> tuple[torch.Tensor, torch.Tensor]:
    if (op := _Compiler([value], form, Meter())[value]).kind != "constant":
        raise Unsupported(f"at {value.line}, it makes a hard choice that depends on the state")
    low, high = Forms(op.detail.centre, op.detail.radius).ends
    return torch.tensor(low).view(value.shape), torch.tensor(high).view(value.shape)


def _is_in_order(move: Value) -> bool:
    if len(move.operands) > 1 or move.operands[0].size != move.size:
        return False
    return bool(move.detail.is_reshape or (move.detail.places == np.arange(move.size)).all())


def _before_softmax(logits: Value) -> tuple[Value, bool]:
    """A last softmax changes which logit is largest only by rounding."""
    inner = logits
    while inner.kind == "move" and _is_in_order(inner):
        inner = inner.operands[0]
    found = (inner.operands[0], inner.detail) if inner.kind == "softmax" else less_logsumexp(inner)
    if found and math.prod(found[0].shape[axis] for axis in found[1]) == logits.size > 1:
        return found[0], True
    return logits, False


def _terms_of_sums(values: Sequence[Value]) -> dict[Value, int]:
    """For each sum, how many terms the largest sum that it is part of has. Kernels fuse those."""
    terms: dict[Value, int] = {}
    for value in values:
        own = [terms.get(operand, 1) for operand in value.operands]
        if value.kind in ("matmul", "sum"):
            first = value.operands[0]
            terms[value] = first.shape[-1] if value.kind == "matmul" else first.size // value.size
        elif value.kind == "scatter":
            terms[value] = int(np.bincount(value.detail).max())
        elif value.kind == "add":
            terms[value] = sum(own)
        elif (value.kind == "move" or _is_negation(value)) and max(own) > 1:
            terms[value] = max(own)
    for value in reversed(values):
        if value in terms and value.kind not in ("matmul", "sum", "scatter"):
            terms |= {x: max(terms[x], terms[value]) for x in value.operands if x in terms}
    return terms


def _is_negation(value: Value) -> bool:
    return value.kind == "mul" and value.operands[1].is_number(-1)


def _is_never_negative(value: Value) -> bool:
    if value.kind == "constant":
        return bool((value.detail >= 0).all())
    if value.kind == "mul" and value.operands[0] is value.operands[1]:
        return True
    keeps_sign = value.kind in ("move", "add", "sum", "mul", "div")
    return keeps_sign and all(map(_is_never_negative, value.operands))


class _Compiler(dict[Value, Op]):
    def __init__(self, roots: Sequence[Value], form: Format, meter: Meter) -> None:
        super().__init__()
        self._form, self._encloser = form, Encloser(form)
        self._terms = _terms_of_sums(values := beneath(roots))
        for value in meter.each(values, "reading the step"):
            self[value] = self._compiled(value)

    def make(self, kind: Kind, *operands: Op, detail: Any = None, roundings: int = 0) -> Op:
        size = operands[0].size
        if kind == "matmul":
            size = detail[0] * detail[1] * detail[3]
        elif kind == "gather":
            size = detail.stop - detail.start if isinstance(detail, slice) else len(detail)
        op = Op(kind, size, operands, detail, roundings)
        if any(operand.kind != "constant" for operand in operands):
            return op
        found = self._encloser.apply(
            op, [Forms(x.detail.centre, x.detail.radius) for x in operands]
        )
        return Op("constant", size, detail=Constant(found.centre, found.rest))

    def _constant(self, values: Any) -> Op:
        """Torch rounds a Python number to the format of the tensors that it meets."""
        centre = np.array(values, float).ravel()
        radius = np.abs(centre) * 2 * self._form.unit + 2.0**self._form.least
        radius = np.where(self._form.rounded(centre) == centre, 0, radius)
        radius = np.where(np.abs(centre) <= self._form.largest, radius, np.nan)
        return Op(
            "constant", centre.size, detail=Constant(centre, radius if radius.any() else None)
        )

    def _gather(self, operands: Sequence[Op], places: Any) -> Op:
        """Only from the operands that it uses, so that memory which is written over drops out."""
        places = np.ravel(places)
        if len(operands) == 1 and operands[0].kind == "gather":
            inner = operands[0]
            every = np.arange(sum(operand.size for operand in inner.operands))
            return self._gather(inner.operands, every[inner.detail][places])
        starts = np.cumsum([0, *(operand.size for operand in operands)])
        owners = starts.searchsorted(places, side="right") - 1
        if len(used := np.unique(owners)) < len(operands):
            kept = np.cumsum([0, *(operands[owner].size for owner in used)])
            places = places - starts[owners] + kept[used.searchsorted(owners)]
            return self._gather([operands[owner] for owner in used], places)
        if (np.diff(places) == 1).all():
            if len(operands) == 1 and len(places) == operands[0].size:
                return operands[0]
            places = slice(int(places[0]), int(places[-1]) + 1)
        return self.make("gather", *operands, detail=places)

    def _spread(self, op: Op, shape: Sequence[int], whole: Sequence[int]) -> Op:
        if op.size == math.prod(whole):
            return op
        return self._gather([op], np.broadcast_to(np.arange(op.size).reshape(shape), whole))

    def _function(self, name: str, op: Op) -> Op:
        return self.make("function", op, detail=name, roundings=FUNCTIONS[name].roundings)

    def _gap(self, first: Op, second: Op) -> Op:
        return self.make("add", first, self.make("mul", second, self._constant([-1] * second.size)))

    def _greater(self, first: Op, second: Op) -> Op:
        is_exact = second.kind == "constant" and second.detail.radius is None
        if is_exact and not second.detail.centre.any():
            return self._function("relu", first)
        return self.make("add", second, self._function("relu", self._gap(first, second)))

    def _compiled(self, value: Value) -> Op:
        given = [self[operand] for operand in value.operands]
        match value.kind:
            case "source":
                return Op("state", value.size)
            case "constant":
                return self._constant(value.detail)
            case "move":
                return (
                    given[0]
                    if value.detail.is_reshape
                    else self._gather(given, value.detail.places)
                )
            case "matmul":
                left, right = (operand.shape for operand in value.operands)
                sizes = math.prod(left[:-2]), left[-2], left[-1], right[-1]
                return self.make("matmul", *given, detail=sizes, roundings=self._terms[value])
            case "scatter":
                return self._scattered(value, given[0])
            case "sum" | "amax" | "logsumexp" | "softmax":
                return self._along(value, given[0])
            case "function" if value.detail not in FUNCTIONS:
                pass
            case "add" | "mul" | "div" | "max" | "where" | "compare" | "cast" | "function":
                shapes = (operand.shape for operand in value.operands)
                wide = [self._spread(op, shape, value.shape) for op, shape in zip(given, shapes)]
                if found := self._pointwise(value, wide):
                    return found
        raise Unsupported(f"at {value.line}, there is no rule for {value.name}")

    def _pointwise(self, value: Value, given: list[Op]) -> Op | None:
        first = given[0]
        match value.kind:
            case "add":
                is_alone = any(operand not in self._terms for operand in value.operands)
                return self.make("add", *given, roundings=self._terms[value] - 1 if is_alone else 1)
            case "mul" if value.operands[0] is value.operands[1]:
                return self._function("square", first)
            case "mul":
                return self.make(
                    "mul", *given, roundings=0 if _is_negation(value) else 1 + bool(value.detail)
                )
            case "div":
                inverse = self._function("reciprocal", given[1])
                return self.make("mul", first, inverse, roundings=1)
            case "max":
                return self._greater(*given)
            case "where":
                return self.make("blend", *given, roundings=_BLEND)
            case "compare" if value.detail != "eq":
                name = "above" if value.detail == "gt" else "at least"
                return self._function(name, self._gap(*given))
            case "cast":
                return self.make("mul", first, self._constant([1] * first.size), roundings=1)
            case "function":
                is_length = value.detail == "sqrt" and _is_never_negative(value.operands[0])
                return self._function("length" if is_length else value.detail, first)
        return None

    def _totals(self, parts: Sequence[Op], lanes: Any, roundings: int) -> Op:
        """The sum of the entries at each row of places."""
        rows, length = lanes.shape
        operands = self._gather(parts, lanes), self._constant([1] * length)
        return self.make("matmul", *operands, detail=(1, rows, length, 1), roundings=roundings)

    def _scattered(self, value: Value, op: Op) -> Op:
        """Short sums are filled up with zeros."""
        order = value.detail.argsort()
        targets = value.detail[order]
        turns = np.arange(op.size) - targets.searchsorted(targets)
        lanes = np.full((value.size, turns.max() + 1), op.size)
        lanes[targets, turns] = order
        return self._totals([op, self._constant(0)], lanes, self._terms[value])

    def _along(self, value: Value, op: Op) -> Op:
        shape, axes = value.operands[0].shape, value.detail
        kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
        lanes = np.moveaxis(np.arange(op.size).reshape(shape), axes, range(-len(axes), 0))
        lanes = lanes.reshape(math.prod(kept), -1)

        def total(own: Op) -> Op:
            return self._totals([own], lanes, self._terms.get(value, lanes.shape[1]))

        if value.kind == "sum":
            return total(op)
        top = reduce(self._greater, (self._gather([op], lane) for lane in lanes.T))
        if value.kind == "amax":
            return top
        lowered = self._gap(op, self._spread(top, kept, shape))
        rounded = self.make("mul", lowered, self._constant([1] * op.size), roundings=1)
        weights = self._function("exp", rounded)
        if value.kind == "logsumexp":
            return self.make("add", top, self._function("log", total(weights)), roundings=_LOG_SUM)
        inverse = self._spread(self._function("reciprocal", total(weights)), kept, shape)
        return self.make("mul", weights, inverse, roundings=1)

"""A cell and its invariant as plain values, for a report to hold. docs/certificates.md gives the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from symverify.io.arrays import Floats
from symverify.operators.stored import Stored
from symverify.subjects.sequences.cell import Cell, Constant, Op, in_order
from symverify.subjects.sequences.findings import InvariantProof
from symverify.subjects.sequences.invariant import Invariant


def written_cell(cell: Cell) -> dict[str, Any]:
    ops = in_order([*cell.after, *cell.logits])
    numbers = {op: number for number, op in enumerate(ops)}
    return {
        "dtype": cell.form.name,
        "start": _constant(cell.start),
        "ops": [
            [op.kind, [numbers[x] for x in op.operands], op.roundings, _detail(op)] for op in ops
        ],
        "after": [numbers[op] for op in cell.after],
        "logits": [numbers[op] for op in cell.logits],
    }


def written_invariant(invariant: Invariant) -> InvariantProof:
    boxes = invariant.boxes
    ends = _stored(boxes.low), _stored(boxes.high)
    return InvariantProof(*ends, boxes.states.tolist(), invariant.after.tolist())


def _detail(op: Op) -> Any:
    if op.kind == "constant":
        return _constant(op.detail)
    if op.kind == "gather":
        return np.arange(sum(operand.size for operand in op.operands))[op.detail].tolist()
    return list(op.detail) if op.kind == "matmul" else op.detail


def _constant(constant: Constant) -> dict[str, Any]:
    radius = None if constant.radius is None else asdict(_stored(constant.radius))
    return {"centre": asdict(_stored(constant.centre)), "radius": radius}


@np.errstate(over="ignore")
def _stored(values: Floats) -> Stored:
    return Stored.of(
        values, "float32" if (values.astype(np.float32) == values).all() else "float64"
    )

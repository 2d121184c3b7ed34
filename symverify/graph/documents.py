"""A lowered graph as plain values, for a report to hold and the checker's rules to read."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.graph.lowering import Lowered
from symverify.graph.nodes import dtype_name
from symverify.graph.primitives import Places, Value, beneath

_MOST_LISTED = 64  # numbers; more are packed


def written(lowered: Lowered) -> dict[str, Any]:
    """Constants are exact. Weights are left out, since the claims hold for all of them."""
    graph = lowered.graph
    roots = {"outputs": graph.outputs, "sides": graph.answers, "carried": graph.carried}
    values = beneath([value for nodes in roots.values() for value in lowered.of(nodes)])
    numbers = {value: number for number, value in enumerate(values)}
    positions = {lowered.values[node]: int(graph.nodes[node].name) for node in graph.inputs}
    lines = {line: number for number, line in enumerate(dict.fromkeys(v.line for v in values))}
    return {
        "values": [
            {
                "kind": "one_hot" if value.kind == "hardmax" else value.kind,
                "shape": [int(length) for length in value.shape],
                "dtype": dtype_name(value.dtype),
                "operands": [numbers[operand] for operand in value.operands],
                "detail": positions[value] if value in positions else _detail(value),
                "line": lines[value.line],
            }
            for value in values
        ],
        "lines": list(map(str, lines)),
        "boundary": sum(not value.asked for value in values),
        **{key: [numbers[value] for value in lowered.of(nodes)] for key, nodes in roots.items()},
    }


def _detail(value: Value) -> Any:
    match value.kind:
        case "constant":
            return _constant(value.detail.ravel())
        case "scatter":
            return _index_map(value.detail)
        case "move" if value.detail.is_reshape:
            return None
        case "move" if value.detail.view:
            view = value.detail.view()
            steps = [list(step) for step in zip(view.shape, view.stride())]
            return {"start": view.storage_offset(), "steps": steps}
        case "move":
            return _index_map(value.detail.places)
    return list(value.detail) if isinstance(value.detail, tuple) else value.detail


def _constant(entries: NDArray[Any]) -> Any:
    entries = entries[:1] if (entries == entries[:1]).all() else entries
    fits = entries.dtype.kind == "f" or all(
        abs(int(n)) <= 2**53 for n in (entries.min(initial=0), entries.max(initial=0))
    )
    if entries.size > _MOST_LISTED and fits:
        return _packed(entries.astype("<f8"))
    return [entry if math.isfinite(entry) else repr(entry) for entry in entries.tolist()]


def _index_map(places: Places) -> Any:
    """Long ones are packed as differences, which mostly repeat."""
    if places.size <= _MOST_LISTED:
        return places.tolist()
    return _packed(np.diff(places, prepend=0).astype("<i8"))


def _packed(numbers: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(numbers.tobytes())).decode()

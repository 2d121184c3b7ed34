"""Whether a forward is linear in its state, and whether it is one matrix product."""

from dataclasses import dataclass

import numpy as np

from symverify.graph.primitives import Places, Value, beneath, origin


@dataclass(frozen=True)
class Products:
    """Each output is one dot product, of entries of `weights` and of the state.

    Both arrays of places have the output's shape, and one more axis for the terms of the sum.
    """

    weights: Value
    weight_places: Places
    state_places: Places


def nonlinearity(output: Value, state: Value) -> str | None:
    """Where `output` stops being a linear function of `state`, or None if it is one.

    Sums, moves and products with values that do not depend on the state keep linearity. `offsets`
    marks the entries to which anything else was added, short of a constant zero.
    """
    offsets: dict[Value, np.ndarray] = {state: np.zeros(state.shape, bool)}
    first_offset = None

    def offset(value: Value) -> np.ndarray:
        if value in offsets:
            return offsets[value]
        nonzero = value.detail != 0 if value.kind == "constant" else True
        return np.broadcast_to(nonzero, value.shape)

    for value in beneath([output]):
        depending = [operand in offsets for operand in value.operands]
        if not any(depending):
            continue
        parts = list(map(offset, value.operands))
        match value.kind, depending:
            case "move", _:
                found = value.moved(parts)
            case ("add", _) | ("where", [False, _, _]):
                found = parts[-2] | parts[-1]
            case ("mul" | "div", [True, False]) | ("cast", _):
                found = parts[0]
            case "mul", [False, True]:
                found = parts[1]
            case ("matmul", [True, False] | [False, True]) | ("sum" | "scatter", _):
                found = np.array(parts[depending.index(True)].any())
            case _:
                return f"{value.name} at {value.line} is applied to it"
        offsets[value] = np.broadcast_to(found, value.shape)
        if value.kind == "add" and first_offset is None and offsets[value].any():
            first_offset = value
    if output not in offsets:
        return "the result does not depend on it"
    if offsets[output].any():
        return f"a term that does not depend on it is added at {(first_offset or output).line}"
    return None


def as_products(output: Value, state: Value) -> Products | None:
    """`output` as dot products in one format, if it is one `matmul`, or one product and one sum."""
    value, places = origin(output)
    if value.kind == "matmul":
        *batch, row, column = np.unravel_index(places, value.shape)
        (left, on_left), (right, on_right) = map(origin, value.operands)
        sides = [(left, on_left[*batch, row]), (right, on_right.swapaxes(-1, -2)[*batch, column])]
    elif value.kind == "sum" and (found := origin(value.operands[0]))[0].kind == "mul":
        product, terms = found
        last = range(-len(value.detail), 0)
        terms = np.moveaxis(terms, value.detail, last).reshape(value.size, -1)[places]
        sides = [
            (base, np.broadcast_to(within, product.shape).reshape(-1)[terms])
            for base, within in map(origin, product.operands)
        ]
    else:
        return None
    (weights, weight_places), (read, state_places) = sides[::-1] if sides[0][0] is state else sides
    repeats = (np.diff(np.sort(state_places)) == 0).any()
    if read is not state or repeats or len({weights.dtype, state.dtype, value.dtype}) > 1:
        return None
    return Products(weights, weight_places, state_places)

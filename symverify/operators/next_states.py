"""The operators of a controller whose forward takes a state and returns the next one."""

from collections.abc import Callable

import torch
from torch import Tensor

from symverify import limits
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.graph.lowering import lower
from symverify.graph.nodes import Graph
from symverify.graph.primitives import origin
from symverify.graph.products import as_products, nonlinearity
from symverify.graph.run import rerunning


def operators_in(graph: Graph, source: int, meter: Meter) -> tuple[Tensor, str | None]:
    """The matrices, and the line at which they are applied if that is not as one matrix product.

    The node `source` is the state, as (commands, slots, features...). The graph must be linear in
    it, so its values on the unit vectors are the operators' columns.
    """
    lowered = lower(graph, exact=False)
    state, (output,) = lowered.values[source], lowered.of(graph.outputs)
    if fault := nonlinearity(output, state):
        raise InputError(
            f"the forward is not linear in the state, so it has no operators: {fault}."
        )
    count, slots = state.shape[:2]
    limits.require(slots * state.size, limits.ENTRIES, "entries")
    example: Tensor = graph.nodes[source].value  # type: ignore[assignment]
    rerun = rerunning(graph, source)

    def next_states(states: Tensor) -> Tensor:
        meter.tick("reading the operators")
        return rerun(states.reshape(example.shape))[graph.outputs[0]].reshape(count, slots, -1)

    zeros = torch.zeros_like(example).reshape(count, slots, -1)
    columns = [
        next_states(zeros.index_fill(1, torch.tensor(j).to(zeros.device), 1)) for j in range(slots)
    ]
    matrices = torch.stack(columns, 2)
    if matrices.isfinite().all():
        if mixes(next_states, zeros):
            raise InputError(
                "the forward mixes different states of a batch, or different features, so no "
                "operator on slots describes it."
            )
        if (matrices != matrices[..., :1]).any():
            raise InputError("the forward applies different operators to different features.")
    plain = origin(output)[0] is state or as_products(output, state) is not None
    return matrices[..., 0], None if plain else str(output.line)


def mixes(function: Callable[[Tensor], Tensor], given: Tensor) -> bool:
    """Whether a vector of `given`, along its middle axis, reaches another's result.

    A NaN goes wherever any path from it leads.
    Any two vectors differ in some bit of their numbers, so a few runs try every pair.
    """
    count, _, features = given.shape
    numbers = torch.arange(count * features, device=given.device).view(count, 1, features)
    return any(
        (function(given.masked_fill(marked, torch.nan)).isnan() & ~marked).any()
        for bit in range((count * features - 1).bit_length())
        for marked in ((numbers >> bit) % 2 == side for side in (0, 1))
    )

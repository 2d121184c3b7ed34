"""The matrix of a layer whose forward only multiplies by its weight."""

import numpy as np
from torch import Tensor, nn

from symverify.budget import Meter
from symverify.errors import InputError, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.lowering import lower
from symverify.graph.nodes import Graph
from symverify.graph.products import as_products

_ROWS = 2


def matrix_of(layer: nn.Module, meter: Meter) -> Tensor:
    """The weight that the graph of `layer` multiplies by. A hook or a subclass may do otherwise."""
    if isinstance(layer, nn.Linear) and layer.bias is not None:
        raise InputError("a layer with a bias is not linear. Pass its weight to prove that part.")
    cause = "this is no nn.Linear"
    if isinstance(layer, nn.Linear):
        inputs = (layer.weight.new_ones(_ROWS, layer.in_features),)
        try:
            graph, *others = capture(layer, inputs, meter, weights_vary=False)
            if not others and (weight := _only_weight(graph)) is not None:
                return weight
            cause = "its forward does more than multiply by its weight"
        except Unsupported as reason:
            cause = str(reason)
    raise InputError(
        f"{cause}, and a module's forward is not covered here. Pass a matrix to prove that alone."
    )


def _only_weight(graph: Graph) -> Tensor | None:
    lowered = lower(graph, exact=False)
    (given,), (output, *more) = lowered.of(graph.inputs), lowered.of(graph.outputs)
    found = None if more else as_products(output, given)
    if found is None or found.weights.kind != "source" or found.weights.detail != "weight":
        return None
    weight = np.arange(found.weights.size).reshape(found.weights.shape)
    rows = np.arange(given.size).reshape(_ROWS, 1, -1)
    plain = found.weight_places.shape == (_ROWS, *weight.shape) and weight.shape[1] == rows.shape[2]
    if not (plain and (found.weight_places == weight).all() and (found.state_places == rows).all()):
        return None
    return graph.nodes[lowered.values.index(found.weights)].value

"""Recognising a user's module as a Linear/ReLU stack with a softmax, from its real forward."""

from typing import Any

import torch
from torch import nn

from symverify.arrays import Array, as_array
from symverify.errors import OutOfBudget
from symverify.operators.networks import commands_for, evaluating
from symverify.operators.operator_set import Network
from symverify.tracing.trace import export


def plain_stack(module: nn.Module, commands: tuple[int, ...], transposed: bool) -> Network | None:
    """The stack that `module` computes, if its graph is exactly one."""
    inputs = commands_for(module)
    try:
        with evaluating(module):
            program = export(module, inputs)
    except OutOfBudget:
        return None
    aten, signature = torch.ops.aten, program.graph_signature
    weights = {
        name: program.state_dict[key] for name, key in signature.inputs_to_parameters.items()
    }
    (node, *more), constraint = program.graph.output_node().args[0], None
    layers: list[tuple[Array, Array]] = []
    expected, batch = "softmax", len(inputs[0]) if inputs else 0
    while not more and node.op == "call_function" and not node.kwargs:
        source, shape = node.args[0], node.meta["val"].shape
        square = len(shape) == 3 and shape[1] == shape[2]
        if node.target is aten._softmax.default and expected == "softmax" and square:
            constraint = {1: "column", 2: "row"}.get(node.args[1] % 3)
            expected = "linear"
        elif node.target in (aten.addmm.default, aten.mm.default) and expected == "linear":
            *bias, source, turned = node.args
            if turned.target is not aten.permute.default or list(turned.args[1]) != [1, 0]:
                return None
            found: list[Any] = [weights.get(part.name) for part in (turned.args[0], *bias)]
            if any(part is None for part in found) or found[-1].shape[0] != len(found[0]):
                return None
            weight = found[0]
            offset = found[1] if bias else found[0].new_zeros(len(found[0]))
            layers.insert(0, (as_array(weight), as_array(offset)))
            expected = "relu" if offset.ndim == 1 else ""
        elif node.target is aten.relu.default and expected == "relu":
            expected = "linear"
        elif node.target not in (aten.view.default, aten.clone.default) or shape[0] != batch:
            return None
        node = source
    if constraint and expected == "relu" and node.name in signature.user_inputs:
        return Network(tuple(layers), constraint, commands, transposed)
    return None

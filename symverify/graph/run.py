"""Running a graph on tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from symverify.graph.nodes import SOURCES, Graph, Node, substituted


def operation(op: str) -> Any:
    name, overload = op.split(".")
    return getattr(getattr(torch.ops.aten, name), overload)


def written_by(function: Any, given: dict[str, Any]) -> list[str]:
    """The arguments that it changes. The batch norms' schemas leave out their running statistics."""
    declared = [
        p.name for p in function._schema.arguments if p.alias_info and p.alias_info.is_write
    ]
    updating = given.get("training", given.get("use_input_stats", "update" in str(function)))
    running = ["running_mean", "running_var"] if updating else []
    return [key for key in dict.fromkeys([*declared, *running]) if given.get(key) is not None]


def apply(node: Node, arguments: dict[str, Any]) -> Tensor:
    """`node`'s operation on `arguments`, whose tensors are contiguous. None of them is changed."""
    function = operation(node.op)
    written = {key: arguments[key].clone() for key in written_by(function, arguments)}
    given = arguments | written
    parameters = [p for p in function._schema.arguments if p.name in given]
    result = function(
        *(given[p.name] for p in parameters if not p.kwarg_only),
        **{p.name: given[p.name] for p in parameters if p.kwarg_only},
    )
    results = [result] if isinstance(result, Tensor) else result or ()
    chosen: Tensor = [*results, *written.values()][node.item]
    return chosen.clone(memory_format=torch.contiguous_format)


def _value(node: Node, given: Tensor | None, earlier: Callable[[int], Tensor]) -> Tensor:
    if node.op in SOURCES:
        value: Any = node.value if given is None else given
        source: Tensor = value.detach().contiguous()
        return source
    with torch.no_grad():
        return apply(node, substituted(node.arguments, earlier))


def run(graph: Graph, given: Mapping[int, Tensor]) -> list[Tensor]:
    """The value of each node, where the sources that are not `given` are as they were captured."""
    values: list[Tensor] = []
    for index, node in enumerate(graph.nodes):
        values.append(_value(node, given.get(index), values.__getitem__))
    return values


def outputs_of(graph: Graph) -> list[Tensor]:
    """The outputs as they were captured. Other values are dropped after their last use."""
    last_use = {operand: i for i, node in enumerate(graph.nodes) for operand in node.operands}
    last_use |= dict.fromkeys(graph.outputs, len(graph.nodes))
    values: dict[int, Tensor] = {}
    for index, node in enumerate(graph.nodes):
        values[index] = _value(node, None, values.__getitem__)
        for operand in set(node.operands):
            if last_use[operand] == index:
                del values[operand]
    return [values[output] for output in graph.outputs]


def rerunning(graph: Graph, source: int) -> Callable[[Tensor], list[Tensor]]:
    """Runs on other values of one `source`, which work out only the nodes that depend on it."""
    first, depending = run(graph, {}), {source}
    for index, node in enumerate(graph.nodes):
        if depending.intersection(node.operands):
            depending.add(index)

    def rerun(value: Tensor) -> list[Tensor]:
        values = [*first[:source], value.contiguous(), *first[source + 1 :]]
        for index in sorted(depending - {source}):
            node = graph.nodes[index]
            values[index] = apply(node, substituted(node.arguments, values.__getitem__))
        return values

    return rerun

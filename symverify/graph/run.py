"""Running a graph on tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from symverify.graph.nodes import SOURCES, Graph, Node, substituted


def operation(op: str) -> Any:
    name, overload = op.split(".")
    return getattr(getattr(torch.ops.aten, name), overload)


def apply(node: Node, arguments: dict[str, Any]) -> Tensor:
    """`node`'s operation on `arguments`, whose tensors are contiguous. None of them is changed."""
    function = operation(node.op)
    positional, keywords = [], {}
    for parameter in function._schema.arguments:
        if parameter.name not in arguments:
            continue
        value = arguments[parameter.name]
        undeclared = parameter.name.startswith("running_") and value is not None
        if undeclared or (parameter.alias_info and parameter.alias_info.is_write):
            value = value.clone()
        if parameter.kwarg_only:
            keywords[parameter.name] = value
        else:
            positional.append(value)
    result = function(*positional, **keywords)
    chosen: Tensor = result if isinstance(result, Tensor) else result[node.item]
    return chosen.clone(memory_format=torch.contiguous_format)


def run(graph: Graph, given: Mapping[int, Tensor]) -> list[Tensor]:
    """The value of each node, where the sources that are not `given` are as they were captured."""
    values: list[Tensor] = []
    with torch.no_grad():
        for index, node in enumerate(graph.nodes):
            if node.op in SOURCES:
                value: Any = given.get(index, node.value)
                values.append(value.detach().contiguous())
            else:
                values.append(apply(node, substituted(node.arguments, values.__getitem__)))
    return values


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

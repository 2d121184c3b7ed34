"""Checking a graph against a call that no mode of Torch's watches."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from symverify.errors import InputError, Unsupported
from symverify.graph.capture.real_calls import call_within, preserved
from symverify.graph.capture.trees import tensors_of
from symverify.graph.nodes import Graph, Node
from symverify.graph.run import outputs_of

Mode = Callable[[], AbstractContextManager[Any]]


def require_as_unwatched(
    graph: Graph, module: nn.Module, inputs: tuple[Any, ...], calls: tuple[Mode, ...]
) -> None:
    """Code can tell that it is watched, as Torch's fused layers do. `calls` led to `graph`."""
    real = _unwatched(module, inputs, calls)
    alike = [tuple(x.shape) for x in real] == [graph.nodes[node].shape for node in graph.outputs]
    settled = [
        place
        for place, node in enumerate(graph.outputs)
        if not any(_is_arbitrary(graph.nodes[index]) for index in graph.beneath((node,)))
    ]
    if alike and settled:
        part = graph.giving(tuple(graph.outputs[place] for place in settled))
        with torch.autocast(real[0].device.type, enabled=False):
            values = outputs_of(part)
        alike = all(_is_near(value, real[place]) for value, place in zip(values, settled))
    if not alike:
        raise Unsupported("a call that is not being recorded gives another result")


def require_fails_unwatched(
    module: nn.Module, inputs: tuple[Any, ...], calls: tuple[Mode, ...]
) -> None:
    """The last of `calls` raised an error when it was recorded, so it has no graph."""
    with suppress(InputError):
        _unwatched(module, inputs, calls)
        raise Unsupported("a call that fails while it is being recorded succeeds otherwise")


def _unwatched(module: nn.Module, inputs: tuple[Any, ...], calls: tuple[Mode, ...]) -> list[Tensor]:
    with preserved(module, inputs) as snapshot:
        for mode in calls:
            with mode():
                returned = call_within(snapshot, module, inputs)
    return tensors_of(returned)


def _is_arbitrary(node: Node) -> bool:
    return node.random or node.op == "state" or "empty" in node.op


def _is_near(found: Tensor, real: Tensor) -> bool:
    """To half the digits, since another kernel may round in another order."""
    if found.is_complex() and real.is_complex():
        return _is_near(torch.view_as_real(found), torch.view_as_real(real))
    if found.dtype != real.dtype or not real.is_floating_point() or not real.numel():
        return torch.equal(found, real)
    found, real = found.cpu(), real.cpu()
    size = real.double().nan_to_num(0, 0, 0).abs().max().clamp(min=1).item()
    slack = size * torch.finfo(real.dtype).eps ** 0.5
    return torch.allclose(found.double(), real.double(), 0, slack, equal_nan=True)

"""Capturing one step of a sequence model, and making sure that whole words are only such steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

from symverify.budget import Meter
from symverify.errors import InputError, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call
from symverify.graph.nodes import Graph
from symverify.graph.sequences.cutting import LENGTHS, cut, joined
from symverify.graph.sequences.fingerprints import Prints, fingerprints, unknowns
from symverify.graph.sequences.wrappers import OneStep, Unrolled, has_step

_WORDS = (2, 4)  # the batch and the length at which whole words are captured


@dataclass(frozen=True)
class StepGraph:
    """Its inputs are a token and the state's tensors. The others are its outputs."""

    graph: Graph

    @property
    def logits(self) -> int:
        return self.graph.outputs[0]

    @property
    def start(self) -> tuple[int, ...]:
        return self.graph.outputs[1 : len(self.graph.inputs)]

    @property
    def after(self) -> tuple[int, ...]:
        return self.graph.outputs[len(self.graph.inputs) :]


def capture_step(model: nn.Module, device: torch.device, meter: Meter) -> StepGraph:
    """Raises `Unsupported` unless each word in a batch is this step, from the start, for each token."""
    by_steps = has_step(model)

    @cache
    def whole(*shape: int) -> Graph:
        words = torch.zeros(shape, dtype=torch.long, device=device)
        return _only_graph(Unrolled(model, by_steps=by_steps), (words,), meter)

    try:
        return _declared_step(OneStep(model, by_steps=by_steps), device, whole, meter)
    except Unsupported as reason:
        try:
            first, later = cut([whole(1, length) for length in LENGTHS])
            _require_only_steps(first, later, whole(*_WORDS))
        except Unsupported:
            raise reason from None
    return StepGraph(joined(first, later))


def _declared_step(
    one: OneStep, device: torch.device, whole: Callable[..., Graph], meter: Meter
) -> StepGraph:
    """Its state is that of `step`, or of Torch's recurrent kernels."""
    token = torch.zeros(1, dtype=torch.long, device=device)
    with _as_unsupported():
        _, start, _ = call(one, (token,))
    step = StepGraph(_only_graph(one, (token, *(x.contiguous() for x in start)), meter))
    graph = step.graph
    if set(graph.inputs).intersection(graph.beneath(step.start)):
        raise Unsupported("the state that it starts from depends on the tokens")
    later = graph.giving((step.logits, *step.after))
    _require_only_steps(graph.giving(step.start), later, whole(*_WORDS))
    return step


@contextmanager
def _as_unsupported() -> Iterator[None]:
    """The model runs as it is, so an error is about the way that it is being taken apart."""
    try:
        yield
    except InputError as error:
        raise Unsupported(str(error).rpartition("Unsupported: ")[2]) from None


def _only_graph(module: nn.Module, inputs: tuple[Any, ...], meter: Meter) -> Graph:
    with _as_unsupported():
        graph, *others = capture(module, inputs, meter, gradients=False, complex_numbers=True)
    if any(node.random for node in graph.nodes):
        raise Unsupported("it draws random numbers")
    if others or any(graph.nodes[i].op == "state" for i in graph.beneath(graph.outputs)):
        raise Unsupported("it uses what an earlier call left behind")
    return graph.giving(graph.outputs)


def _require_only_steps(first: Graph, later: Graph, whole: Graph) -> None:
    """`later` gives the logits and the next state. `first` gives the start, or does the first token."""
    formats = (later.nodes[part].dtype for part in later.inputs[1:])
    if not all(own.is_floating_point or own.is_complex for own in formats):
        raise Unsupported("its state holds whole numbers")
    known: dict[Any, Prints] = {}
    tokens, does_a_token = unknowns("token", _WORDS), len(first.outputs) == len(later.outputs)
    (found,) = fingerprints(whole, {whole.inputs[0]: tokens}, known)
    for word, outputs in zip(tokens, found):
        state = [] if does_a_token else fingerprints(first, {}, known)
        for token, wanted in zip(word, outputs):
            graph = later if state else first
            given = dict(zip(graph.inputs, [token.reshape(1), *state]))
            logits, *state = fingerprints(graph, given, known)
            if not np.array_equal(logits.ravel(), wanted.ravel()):
                raise Unsupported(
                    "an output depends on more than the state and the token, such as on its position, "
                    "the word's length or the other words in the batch"
                )

"""Capturing one step of a sequence model, and making sure that whole words are only such steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from symverify.budget import Meter
from symverify.errors import InputError, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call
from symverify.graph.nodes import Graph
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
    by_steps, words = has_step(model), torch.zeros(_WORDS, dtype=torch.long, device=device)
    one, token = OneStep(model, by_steps=by_steps), words[0, :1].clone()
    try:
        _, start, _ = call(one, (token,))
        step = StepGraph(_only_graph(one, (token, *(x.contiguous() for x in start)), meter))
    except InputError as error:
        raise Unsupported(str(error).rpartition("Unsupported: ")[2]) from None
    if set(step.graph.inputs).intersection(step.graph.beneath(step.start)):
        raise Unsupported("the state that it starts from depends on the tokens")
    _require_only_steps(step, _only_graph(Unrolled(model, by_steps=by_steps), (words,), meter))
    return step


def _only_graph(module: nn.Module, inputs: tuple[Any, ...], meter: Meter) -> Graph:
    graph, *others = capture(module, inputs, meter, gradients=False, complex_numbers=True)
    if any(node.random for node in graph.nodes):
        raise Unsupported("it draws random numbers")
    if others or any(graph.nodes[i].op == "state" for i in graph.beneath(graph.outputs)):
        raise Unsupported("it uses what an earlier call left behind")
    return graph.giving(graph.outputs)


def _require_only_steps(step: StepGraph, whole: Graph) -> None:
    known: dict[Any, Prints] = {}
    graph, tokens = step.graph, unknowns("token", _WORDS)
    (found,) = fingerprints(whole, {whole.inputs[0]: tokens}, known)
    start = fingerprints(graph.giving(step.start), {}, known)
    for word, outputs in zip(tokens, found):
        state = start
        for token, wanted in zip(word, outputs):
            given = dict(zip(graph.inputs, [token.reshape(1), *state]))
            logits, *rest = fingerprints(graph, given, known)
            state = rest[len(start) :]
            if not np.array_equal(logits.ravel(), wanted.ravel()):
                raise Unsupported(
                    "an output depends on more than the state and the token, such as on its position, "
                    "the word's length or the other words in the batch"
                )

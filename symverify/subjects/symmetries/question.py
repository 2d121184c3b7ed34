"""A module, its examples and how they move; and the walks over its graphs that decide the question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from symverify.budget import Meter
from symverify.checker.ledger import Skipped
from symverify.checker.steps import Shape
from symverify.checker.symmetry import Pass, passes
from symverify.checker.symmetry_notation import Moving, Part, read_acts, require_meaningful
from symverify.errors import InputError, OutOfBudget, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call
from symverify.graph.capture.trees import tensors_of
from symverify.graph.nodes import Graph
from symverify.graph.run import run
from symverify.graph.stepping.constants import Snap, as_stored
from symverify.graph.stepping.operations import Stepped, stepped
from symverify.spelling import option

_ROTATING = ("vector", "pseudovector", "pseudoscalar", "point", "irreps")


@dataclass(frozen=True)
class Question:
    """`acts` and `shapes` cover the input tensors, of which there are `count`, and then the outputs."""

    module: nn.Module
    examples: tuple[Any, ...]
    parts: Sequence[Part]
    acts: Sequence[Moving]
    shapes: Sequence[Shape]
    count: int
    stored_weights: bool


@dataclass(frozen=True)
class Walked:
    graph: Graph
    steps: Stepped
    walks: list[Pass]

    @property
    def is_lost(self) -> bool:
        return any(own.lost for own in self.walks)


def ask(
    module: nn.Module,
    examples: tuple[Any, ...],
    parts: Sequence[Part],
    acts: str,
    stored_weights: bool,
) -> Question:
    inputs, outputs = tensors_of(examples), tensors_of(call(module, examples))
    shapes = [tuple(tensor.shape) for tensor in (*inputs, *outputs)]
    try:
        moving = read_acts(acts, shapes[: len(inputs)], shapes[len(inputs) :])
        require_meaningful(parts, moving, shapes, len(inputs))
    except ValueError as error:
        raise InputError(f"{option('acts')}: {error}.") from None
    count = max(
        (
            s[a]
            for words, s in zip(moving, shapes)
            for w in words
            if w.name == "items"
            for a in w.axes
        ),
        default=0,
    )
    for tensor, words in zip((*inputs, *outputs), moving):
        names = {word.name for word in words}
        if "index" in names and not _are_positions(tensor, count):
            raise InputError(
                f"{option('acts')}: an index holds int32 or int64 from 0 to {count - 1}."
            )
        if names.intersection(_ROTATING) and not tensor.is_floating_point():
            raise InputError(f"{option('acts')}: a tensor of {tensor.dtype} cannot be rotated.")
    return Question(module, examples, parts, moving, shapes, len(inputs), stored_weights)


def _are_positions(tensor: torch.Tensor, count: int) -> bool:
    whole = tensor.dtype in (torch.int32, torch.int64)
    return whole and bool(((tensor >= 0) & (tensor < count)).all())


def graphs_of(question: Question, meter: Meter) -> list[Graph]:
    try:
        graphs = capture(question.module, question.examples, meter, counting=True)
    except Unsupported as reason:
        raise Unsupported(f"the forward cannot be captured: {reason}") from None
    if hidden := graphs[0].provisos.opaque:
        raise Unsupported(f"the forward returns a {hidden[0]}, whose contents cannot be seen")
    for graph in graphs:
        if [graph.nodes[i].shape for i in (*graph.inputs, *graph.outputs)] != list(question.shapes):
            raise Unsupported("its calls do not all return tensors of the same shapes")
    return graphs


def walk(
    question: Question,
    graph: Graph,
    meter: Meter,
    steps: Stepped | None = None,
    *,
    snap: Snap = as_stored,
) -> Walked:
    """The checker's rule is the one that decides, so there is no second copy of it."""
    steps = steps or stepped(graph, meter, stored_weights=question.stored_weights, snap=snap)
    found = passes(
        steps.builder.steps,
        steps.inputs,
        steps.outputs,
        steps.counts,
        question.parts,
        question.acts,
        lambda: meter.tick("following the symmetry"),
    )
    try:
        return Walked(graph, steps, list(found))
    except Skipped as reason:
        raise Unsupported(str(reason)) from None
    except RecursionError:
        raise OutOfBudget.because("incomplete", "its graph is too deep to follow back") from None


def is_tied_on_examples(walked: Walked) -> bool:
    """Whether the examples have a tie that the proof assumes away. Then every input might."""
    b, graph = walked.steps.builder, walked.graph
    ranking = {index for own in walked.walks for index in own.ties}
    values = run(graph, {}) if ranking else []
    for index in ranking:
        detail, node = b.steps[index].detail, graph.nodes[b.origins[index]]
        ranked = values[node.arguments["self"].node].movedim(detail["axis"], -1)
        top = ranked.sort(descending=detail["name"] == "descending").values[
            ..., : detail["count"] + 1
        ]
        if (top[..., 1:] == top[..., :-1]).any():
            return True
    return False

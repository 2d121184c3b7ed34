"""Finding the step of a loop that declares no state, in its graphs on one, two and three tokens.

The state after a word is what the graph on that word computes, and the next token's logits read. This
only guesses: whoever uses the step must check that whole words are made of it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from symverify.errors import Unsupported
from symverify.graph.nodes import Graph, Node, Ref, substituted
from symverify.graph.run import run
from symverify.graph.sequences.fingerprints import Prints, fingerprints, node_prints, unknowns

LENGTHS = (1, 2, 3)

# For each tensor of a state: a node that makes it, and those that hold it in the next longer graph.
_Cut = dict[int, list[int]]


class _Writer:
    """Of a graph whose first input is a token."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.inputs: list[int] = []
        self.token = self.input((1,), torch.long)

    def add(self, op: str, shape: Sequence[int], dtype: Any, /, **arguments: Any) -> Ref:
        return self._append(Node(op, tuple(shape), dtype, arguments))

    def _append(self, node: Node) -> Ref:
        self.nodes.append(node)
        return Ref(len(self.nodes) - 1)

    def constant(self, value: torch.Tensor) -> Ref:
        return self._append(Node("constant", tuple(value.shape), value.dtype, {}, value=value))

    def input(self, shape: Sequence[int], dtype: torch.dtype) -> Ref:
        self.inputs.append(len(self.nodes))
        return self.add("input", shape, dtype)

    def view(self, own: Ref, shape: Sequence[int]) -> Ref:
        return self.add("view.default", shape, self.nodes[own.node].dtype, self=own, size=[*shape])

    def flat(self, own: Ref) -> Ref:
        return self.view(own, [math.prod(self.nodes[own.node].shape)])

    def copy(self, graph: Graph, given: dict[int, Ref]) -> list[Ref]:
        """What each node of `graph` has become."""
        made: list[Ref] = []
        for index, node in enumerate(graph.nodes):
            arguments = substituted(node.arguments, made.__getitem__)
            made.append(given.get(index) or self._append(replace(node, arguments=arguments)))
        return made

    def last_step(self, graph: Graph, given: dict[int, Ref], state: Sequence[int]) -> Graph:
        """The last logits and the `state`, on a word that is the token over and over."""
        shape, logits = graph.nodes[graph.inputs[0]].shape, graph.nodes[graph.outputs[0]]
        word = self.add("expand.default", shape, torch.long, self=self.token, size=[*shape])
        made = self.copy(graph, given | {graph.inputs[0]: word})
        place = {"self": made[graph.outputs[0]], "dim": 1, "index": shape[1] - 1}
        last = self.add("select.int", (1, logits.shape[2]), logits.dtype, **place)
        return self.graph([last, *(self.flat(made[part]) for part in state)])

    def graph(self, outputs: Sequence[Ref]) -> Graph:
        ends = tuple(output.node for output in outputs)
        return Graph(tuple(self.nodes), tuple(self.inputs), ends, (), len(self.nodes)).pruned()


def cut(graphs: Sequence[Graph]) -> tuple[Graph, Graph]:
    """The first step, from a token, and the later one, from a token and the state.

    Each gives the logits and the next state. `graphs` are on one word of each of the `LENGTHS`.
    """
    one, two, three = graphs
    known: dict[Any, Prints] = {}
    before, after = _cut_between(one, two, known), _cut_between(two, three, known)
    forms = [
        [(math.prod(graph.nodes[part].shape), graph.nodes[part].dtype) for part in parts]
        for graph, parts in ((one, before), (two, after))
    ]
    if not before or forms[0] != forms[1]:
        raise Unsupported("it passes no fixed set of tensors from one token to the next")
    later, given = _Writer(), dict[int, Ref]()
    for (size, dtype), holders in zip(forms[0], before.values()):
        part = later.input([size], dtype)
        given |= {holder: later.view(part, two.nodes[holder].shape) for holder in holders}
    return _Writer().last_step(one, {}, [*before]), later.last_step(two, given, [*after])


def _cut_between(shorter: Graph, longer: Graph, known: dict[Any, Prints]) -> _Cut:
    def tokens(graph: Graph) -> dict[int, Prints]:
        return {graph.inputs[0]: unknowns("token", graph.nodes[graph.inputs[0]].shape)}

    makers: dict[bytes, int] = {}
    for index, own in enumerate(node_prints(shorter, tokens(shorter), known)):
        if shorter.nodes[index] not in known:
            makers.setdefault(own.tobytes(), index)
    prints = node_prints(longer, tokens(longer), known)
    old = [makers.get(own.tobytes()) for own in prints]
    read = {x for node, maker in zip(longer.nodes, old) if maker is None for x in node.operands}
    edge = {x: maker for x in sorted(read) if (maker := old[x]) is not None}
    held, found = tokens(longer) | {x: prints[x] for x in edge}, _Cut()
    for holder, maker in edge.items():
        other = {holder: unknowns("other", longer.nodes[holder].shape)}
        (logits,) = fingerprints(longer, held | other, known)
        if not np.array_equal(logits[:, -1], prints[longer.outputs[0]][:, -1]):
            found.setdefault(maker, []).append(holder)
    return found


def joined(first: Graph, later: Graph) -> Graph:
    """One step for every token, which gives the logits, the start and the next state.

    One more entry of the state says whether a token has been read. Until then the others do not count,
    so they hold a state on which the later step is likely to be defined.
    """
    both, dtype = _Writer(), first.nodes[first.outputs[0]].dtype
    state = [both.input(later.nodes[x].shape, later.nodes[x].dtype) for x in later.inputs[1:]]
    has_begun = both.add("gt.Scalar", [1], torch.bool, self=both.input([1], dtype), other=0.5)
    early = both.copy(first, {first.inputs[0]: both.token})
    late = both.copy(later, dict(zip(later.inputs, [both.token, *state])))
    ends = []
    for x, y in zip(later.outputs, first.outputs):
        node, choice = later.nodes[x], {"self": late[x], "other": early[y]}
        ends.append(both.add("where.self", node.shape, node.dtype, condition=has_begun, **choice))
    values = run(first, {first.inputs[0]: torch.zeros(1, dtype=torch.long)})
    start = [both.constant(values[x]) for x in first.outputs[1:]]
    no, yes = (both.constant(torch.full([1], x, dtype=dtype)) for x in (0, 1))
    return both.graph([ends[0], *start, no, *ends[1:], yes])

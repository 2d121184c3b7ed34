"""Cayley graphs and Schreier graphs as networkx graphs, with each edge keyed by its command."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from symverify import limits
from symverify.algebra.cayley.ball import Ball
from symverify.algebra.permutations.images import Images, identity
from symverify.algebra.words.action import Action, move_name
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.exact import brief
from symverify.spelling import option

if TYPE_CHECKING:
    import networkx as nx


_DOING = "building the graph"
# What networkx's dictionaries take. A slot in a node's `images` may be an integer of its own.
_NODE_BYTES = 800
_EDGE_BYTES = 470
_SMALL_INTEGERS = 256


def graph_bytes(nodes: int, edges: int, slots: int) -> int:
    """About how much memory a graph takes whose nodes each list `slots` images."""
    slot_bytes = 8 if slots <= _SMALL_INTEGERS else 40
    return nodes * (_NODE_BYTES + slots * slot_bytes) + edges * _EDGE_BYTES


def largest_graph(moves: Images) -> int:
    """The most nodes that a graph under `moves` may have."""
    by_entries = limits.ENTRIES // 4 // moves.shape[1]
    return min(limits.GRAPH_NODES, limits.GRAPH_EDGES // len(moves), by_entries)


def require_graph(order: int, moves: Images) -> None:
    if order > largest_graph(moves):
        raise InputError(
            f"the Cayley graph has {brief(order)} nodes, past the limit of {largest_graph(moves):,} "
            f"for these operators. {smaller()}"
        )


def ball(moves: Images, radius: int | None, meter: Meter) -> Ball:
    """The elements within `radius` of the identity, or all of them."""
    found = Ball(identity(moves.shape[1]), moves, meter)
    while len(found.rim) and (radius is None or found.radius < radius):
        if not found.grow(largest_graph(moves)):
            raise InputError(
                f"the ball of radius {found.radius} is past the limit of "
                f"{largest_graph(moves):,} nodes. Use {option('radius', found.radius - 1)} or less."
            )
    return found


def cayley_graph(action: Action, inverses: bool, elements: Ball, meter: Meter) -> nx.MultiDiGraph:
    """Node 0 is the identity. Nodes carry their `images`, `distance` and a shortest `word`."""
    names = [move_name(letter) for letter in action.moves(inverses)[0]]
    rows = elements.states.rows
    longest = max(map(len, names)) + 1
    spelt = longest * int(np.arange(elements.radius + 1) @ np.diff(elements.layers))
    size = graph_bytes(len(rows), len(rows) * len(names), action.degree)
    meter.reserve(elements.bytes + size + spelt, _DOING)
    distances = np.repeat(np.arange(elements.radius + 1), np.diff(elements.layers)).tolist()
    with _collector_paused():
        words = [""]
        for parent, move in zip(*(array[1:].tolist() for array in elements.tree())):
            words.append(f"{words[parent]}*{names[move]}" if parent else names[move])
        nodes = [
            {"images": tuple(images), "distance": distance, "word": word or "1"}
            for block in meter.blocks(rows, _DOING)
            for images, distance, word in zip(rows[block].tolist(), distances[block], words[block])
        ]
        return _graph(nodes, names, elements.ends(), meter)


def without_images(graph: nx.MultiDiGraph) -> nx.MultiDiGraph:
    """The same graph, changed for elements that are known only by their words."""
    for _, data in graph.nodes(data=True):
        del data["images"]
    return graph


def schreier_graph(action: Action, inverses: bool, meter: Meter) -> nx.MultiDiGraph:
    """A node for each slot, with its name as `word`, and an edge to where each command moves it."""
    letters, moves = action.moves(inverses)
    limits.require(moves.size, limits.GRAPH_EDGES, "edges")
    meter.reserve(graph_bytes(action.degree, moves.size, 0), _DOING)
    nodes = [{"word": str(slot + 1)} for slot in range(action.degree)]
    with _collector_paused():
        return _graph(nodes, list(map(move_name, letters)), moves.T, meter)


def _graph(
    nodes: list[dict[str, Any]], names: list[str], ends: Images, meter: Meter
) -> nx.MultiDiGraph:
    """Fill the adjacency dictionaries directly, which is several times faster than `add_edge`."""
    import networkx as nx

    numbers = list(range(len(nodes)))
    successors: list[dict[int, Any]] = [{} for _ in numbers]
    predecessors: list[dict[int, Any]] = [{} for _ in numbers]
    rows = (row for block in meter.blocks(ends, _DOING) for row in ends[block].tolist())
    for start, outgoing, row in zip(numbers, successors, rows):
        for name, end in zip(names, row):
            if end in outgoing:
                outgoing[end][name] = {"command": name}
            elif end >= 0:
                outgoing[end] = predecessors[end][start] = {name: {"command": name}}
    graph = nx.MultiDiGraph(commands=names)
    graph._node.update(zip(numbers, nodes))
    graph._succ.update(zip(numbers, successors))
    graph._pred.update(zip(numbers, predecessors))
    return graph


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of new dictionaries would otherwise be scanned for cycles again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def smaller() -> str:
    """What to do about a graph that is too large."""
    return f"Ask for a ball with {option('radius')}, or for the graph on slots with {option('schreier')}."

"""Drawing a graph whose edges are labelled by command."""

import io
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import rc_context
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from symverify import limits
from symverify.budget import Meter
from symverify.errors import printable
from symverify.render.digest import shorten
from symverify.render.layout import positions

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"]
_DASHES: list[Any] = ["solid", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2))]
_LABELLED_NODES = 48
_LEGEND_ENTRIES = 12
_DOING = "drawing the graph"
# Matplotlib cannot be stopped. An edge and its arrow take about this much, and a command as much
# as this many edges.
_EDGE_BYTES = 3_000
_EDGE_COST = 1_000_000
_COMMAND_EDGES = 16
PLAIN_TEXT: Any = {"text.parse_math": False, "text.usetex": False}


def image_bytes(figure: Figure, extension: str) -> bytes:
    """`figure` as SVG or PNG, the same bytes each time."""
    stream = io.BytesIO()
    metadata = dict.fromkeys(("Date", "Creator", "Type", "Format")) if extension == "svg" else {}
    with rc_context({"svg.hashsalt": "symverify"}):
        figure.savefig(stream, format=extension, dpi=150, bbox_inches="tight", metadata=metadata)
    return stream.getvalue()


@rc_context(PLAIN_TEXT)
def draw_graph(graph: nx.MultiDiGraph, meter: Meter, inches: float = 7) -> Figure:
    """Each command has its own colour and dashes. An edge that goes both ways has no arrow."""
    limits.require(len(graph), limits.DRAWN_NODES, "nodes to draw")
    marks = len(graph.graph["commands"]) * (len(graph) + _COMMAND_EDGES)
    meter.reserve(_EDGE_BYTES * marks, _DOING)
    meter.expect(_EDGE_COST * marks, _DOING)
    points = positions(graph, meter)
    meter.expect(_EDGE_COST * marks, _DOING)
    nearness = 0.5 + 0.5 * points[:, 2] / (np.abs(points[:, 2]).max() or np.inf)
    opacity = 0.3 + 0.7 * nearness if points[:, 2].any() else np.ones(len(points))
    width = float(np.clip(12 / np.sqrt(len(graph)), 0.4, 2.2))
    figure = Figure(figsize=(inches, inches))
    axes: Any = figure.add_subplot(aspect="equal", xlim=(-1.18, 1.18), ylim=(-1.12, 1.12))
    axes.set_axis_off()

    edges: dict[str, list[tuple[int, int]]] = {name: [] for name in graph.graph["commands"]}
    for start, end, name in graph.edges(keys=True):
        if start != end and not (end < start and graph.has_edge(end, start, name)):
            edges[name].append((start, end))
    legend = []
    for index, (name, pairs) in enumerate(edges.items()):
        colour = COLOURS[index % len(COLOURS)]
        dashes = _DASHES[index % len(_DASHES)]
        legend.append(Line2D([], [], color=colour, linestyle=dashes, linewidth=2))
        ends = np.array(pairs, np.intp).reshape(-1, 2)
        shades = np.array([(*to_rgb(colour), opacity[pair].mean()) for pair in ends]).reshape(-1, 4)
        segments = points[ends][:, :, :2]
        axes.add_collection(
            LineCollection(list(segments), colors=shades, linestyles=dashes, linewidths=width)
        )
        if one_way := [i for i, (a, b) in enumerate(pairs) if not graph.has_edge(b, a, name)]:
            starts = segments[one_way, 0]
            steps = segments[one_way, 1] - segments[one_way, 0]
            directions = steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None]
            axes.quiver(
                *(starts + 0.6 * steps).T, *directions.T, color=shades[one_way], pivot="mid",
                scale=90 / width, width=0.003 * width, headwidth=4, headlength=5, headaxislength=4,
            )  # fmt: skip
    names = [shorten(printable(name), 24) for name in list(edges)[:_LEGEND_ENTRIES]]
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 6, "frameon": False}
    axes.legend(legend[: len(names)], names, **place)

    axes.scatter(*points[:, :2].T, s=9 * width**2, c="black", alpha=opacity, zorder=3, linewidths=0)
    for node, data in graph.nodes(data=True):
        if len(graph) <= _LABELLED_NODES or node == 0:
            box = {"boxstyle": "round", "fc": "#ffe9a8" if node == 0 else "white", "ec": "#999999"}
            axes.text(
                *points[node, :2], _label(data), ha="center", va="center", bbox=box, fontsize=9,
                alpha=max(0.6, opacity[node]), zorder=4 + nearness[node],
            )  # fmt: skip
    return figure


def _label(node: dict[str, Any]) -> str:
    """The arrangement of the slots if it is short, else the word."""
    if 0 < len(node.get("images", ())) <= 7:
        return "".join("ABCDEFG"[slot] for slot in np.argsort(node["images"]))
    return shorten(printable(node["word"]), 14)

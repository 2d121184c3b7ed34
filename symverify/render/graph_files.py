"""Writing a graph as GraphML, DOT, SVG or PNG."""

import io
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape

from symverify.algebra.cayley.graphs import graph_bytes
from symverify.budget import Meter
from symverify.errors import printable
from symverify.io.files import PathLike, by_extension, write_atomically

if TYPE_CHECKING:
    import networkx as nx

Writer = Callable[[Any, Meter], bytes]

_DOING = "writing the graph"
_BYTES_A_TICK = 2**18


def _graphml(graph: Any) -> Iterator[str]:
    """networkx's own writer builds the whole tree first, and lets control characters through."""
    yield '<?xml version="1.0" encoding="utf-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for key in ("word", "images", "distance", "command"):
        owner = "edge" if key == "command" else "node"
        kind = "int" if key == "distance" else "string"
        yield f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'
    for node, data in graph.nodes(data=True):
        fields = (f'<data key="{key}">{escape(_text(value))}</data>' for key, value in data.items())
        yield f'<node id="{node}">{"".join(fields)}</node>'
    labels = {name: escape(printable(name)) for name in graph.graph["commands"]}
    for start, end, name in graph.edges(keys=True):
        yield f'<edge source="{start}" target="{end}"><data key="command">{labels[name]}</data></edge>'
    yield "</graph></graphml>\n"


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else printable(str(value))


def _dot(graph: Any) -> Iterator[str]:
    def quoted(text: str) -> str:
        text = printable(text).replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
        return f'"{text}"'

    yield "digraph {"
    for node, word in graph.nodes(data="word"):
        yield f"  {node} [label={quoted(word)}];"
    labels = {name: quoted(name) for name in graph.graph["commands"]}
    for start, end, name in graph.edges(keys=True):
        yield f"  {start} -> {end} [label={labels[name]}];"
    yield "}\n"


def _joined(lines: Iterator[str], meter: Meter) -> bytes:
    stream, due = io.BytesIO(), 0
    stream.write(next(lines).encode())
    for line in lines:
        stream.write(f"\n{line}".encode())
        if stream.tell() > due:
            due += _BYTES_A_TICK
            meter.tick(_DOING)
            meter.reserve(due, _DOING)
    return stream.getvalue()


def _picture(graph: Any, extension: str, meter: Meter) -> bytes:
    from symverify.render.drawing import draw_graph, image_bytes

    return image_bytes(draw_graph(graph, meter), extension)


GRAPH_FORMATS: dict[str, Writer] = {
    ".graphml": lambda graph, meter: _joined(_graphml(graph), meter),
    ".dot": lambda graph, meter: _joined(_dot(graph), meter),
    ".svg": lambda graph, meter: _picture(graph, "svg", meter),
    ".png": lambda graph, meter: _picture(graph, "png", meter),
}


def graph_writer(path: PathLike) -> Writer:
    return by_extension(path, GRAPH_FORMATS, "a graph")


def save_graph(graph: "nx.MultiDiGraph", path: PathLike, meter: Meter | None = None) -> None:
    """Write a graph from `cayley` in the format that the extension of `path` names.

    It has the default budget. `Cayley.save` has what is left of that job's.
    """
    slots = len(graph.nodes[0].get("images", ())) if 0 in graph else 0
    size = graph_bytes(len(graph), len(graph) * len(graph.graph["commands"]), slots)
    write_atomically(path, graph_writer(path)(graph, meter.holding(size) if meter else Meter()))

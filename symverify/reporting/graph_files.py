"""Writing a graph as GraphML, DOT, SVG or PNG."""

from collections.abc import Callable, Iterator
from typing import Any
from xml.sax.saxutils import escape

from symverify.errors import printable
from symverify.files import PathLike, by_extension, write_atomically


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


def _picture(graph: Any, extension: str) -> bytes:
    from symverify.reporting.drawing import draw_graph, image_bytes

    return image_bytes(draw_graph(graph), extension)


GRAPH_FORMATS: dict[str, Callable[[Any], str | bytes]] = {
    ".graphml": lambda graph: "\n".join(_graphml(graph)),
    ".dot": lambda graph: "\n".join(_dot(graph)),
    ".svg": lambda graph: _picture(graph, "svg"),
    ".png": lambda graph: _picture(graph, "png"),
}


def graph_writer(path: PathLike) -> Callable[[Any], str | bytes]:
    return by_extension(path, GRAPH_FORMATS, "a graph")


def save_graph(graph: Any, path: PathLike) -> None:
    """Write a graph from `cayley` in the format that the extension of `path` names."""
    write_atomically(path, graph_writer(path)(graph))

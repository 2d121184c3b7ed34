"""The report formats, chosen by a file's extension."""

from collections.abc import Callable
from importlib import import_module

from symverify.io.files import PathLike, by_extension
from symverify.render.json_text import json_text
from symverify.render.page import Page

Renderer = Callable[[Page], str]


def _module(name: str, function: str = "render") -> Renderer:
    return lambda page: getattr(import_module(f"symverify.render.{name}"), function)(page)


FORMATS: dict[str, Renderer] = {
    ".intoto.json": _module("in_toto"),
    ".intoto.jsonl": _module("in_toto", "render_bundle"),
    ".json": lambda page: json_text(page.document()),
    ".html": _module("html"),
    ".md": _module("markdown"),
    ".xml": _module("junit"),
    ".smt2": _module("smtlib"),
    ".txt": _module("terminal"),
}


def renderer_for(path: PathLike) -> Renderer:
    return by_extension(path, FORMATS, "a report")

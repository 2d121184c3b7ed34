"""The report formats, chosen by a file's extension."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from symverify.errors import InputError, listing
from symverify.files import PathLike
from symverify.reporting.json_text import json_text
from symverify.reporting.report import Report

Renderer = Callable[[Report], str]


def _module(name: str) -> Renderer:
    return lambda report: import_module(f"symverify.reporting.{name}").render(report)


FORMATS: dict[str, Renderer] = {
    ".intoto.json": _module("in_toto"),
    ".intoto.jsonl": _module("in_toto"),
    ".json": lambda report: json_text(report.model_dump()),
    ".html": _module("html"),
    ".md": _module("markdown"),
    ".xml": _module("junit"),
    ".smt2": _module("smtlib"),
    ".txt": lambda report: f"{report}\n",
}


def renderer_for(path: PathLike) -> Renderer:
    for extension, renderer in FORMATS.items():
        if Path(path).name.lower().endswith(extension):
            return renderer
    raise InputError(f"{path}: a report's name ends in one of {listing(FORMATS, len(FORMATS))}.")

"""The report formats, chosen by a file's extension."""

from collections.abc import Callable
from pathlib import Path

from symverify.errors import InputError, listing
from symverify.files import PathLike, write_atomically
from symverify.reporting.json_text import json_text
from symverify.reporting.report import Report

Renderer = Callable[[Report], str]

FORMATS: dict[str, Renderer] = {
    ".json": lambda report: json_text(report.model_dump()),
    ".txt": lambda report: f"{report}\n",
}


def renderer_for(path: PathLike) -> Renderer:
    for extension, renderer in FORMATS.items():
        if Path(path).name.lower().endswith(extension):
            return renderer
    raise InputError(f"{path}: a report's name ends in one of {listing(FORMATS, len(FORMATS))}.")


def save_report(report: Report, path: PathLike) -> None:
    write_atomically(path, renderer_for(path)(report))

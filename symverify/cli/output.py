"""What commands show: results, JSON and progress."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from symverify.budget import Progress
from symverify.cli.streams import emit
from symverify.errors import InputError, OutOfBudget, Refuted, printable
from symverify.io.files import PathLike, require_writable, write_atomically
from symverify.io.shards import files_of
from symverify.render.json_text import json_text

STATUS = {"proved": 0, "refuted": 1, "error": 2, "unknown": 3}


class Output:
    """Results go to the terminal and to `--json`. With `--json -` only the JSON is shown."""

    def __init__(
        self, json: str | None, inputs: Iterable[PathLike] = (), files: Iterable[PathLike] = ()
    ) -> None:
        self._json = json
        inputs = tuple(file for source in inputs for file in files_of(Path(source)))
        self.files = [*files, *([] if json is None or json == "-" else [json])]
        seen = set()
        for path in self.files:
            require_writable(path, inputs)
            if (place := os.path.realpath(path)) in seen and not Path(place).is_char_device():
                raise InputError(f"two outputs would be written to {path}. Rename one.")
            seen.add(place)

    def show(self, text: Any) -> None:
        """Show Rich text, which is never read as markup."""
        if self._json != "-":
            from rich.console import Console

            encoding = sys.stdout.encoding or "utf-8"
            if text.plain.encode(encoding, "replace").decode(encoding) != text.plain:
                text.plain = text.plain.encode(encoding, "backslashreplace").decode(encoding)
            console = Console(soft_wrap=True)
            with console.capture() as captured:
                console.print(text, end="" if text.plain.endswith("\n") else "\n")
            emit(sys.stdout, captured.get())

    def say(self, label: str, body: str) -> None:
        if self._json != "-":
            from symverify.render.lines import line

            self.show(line(label, body))

    def finish(self, document: Mapping[str, Any], verdict: str = "proved") -> None:
        if self._json == "-":
            emit(sys.stdout, json_text(document))
        elif self._json:
            write_atomically(self._json, json_text(document))
        raise typer.Exit(STATUS[verdict])

    @contextmanager
    def working(self) -> Iterator[Progress]:
        """Show progress on standard error, and turn a job that has no result into a verdict."""
        try:
            with _progress_line() as progress:
                yield progress
        except (Refuted, OutOfBudget) as reason:
            verdict = "refuted" if isinstance(reason, Refuted) else "unknown"
            emit(sys.stderr, f"{verdict}: {printable(str(reason))}\n")
            self.finish({"verdict": verdict, "reason": str(reason)}, verdict)


@contextmanager
def _progress_line() -> Iterator[Progress]:
    """One line that is rewritten on a terminal, and a line every few seconds in a log."""
    live = sys.stderr.isatty()
    due = time.monotonic() + (0.1 if live else 5)

    def progress(doing: str) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + (0.1 if live else 5)
            shown = printable(doing)
            emit(sys.stderr, f"\r\x1b[K{shown[:78]}" if live else f"{shown}\n")

    try:
        yield progress
    finally:
        if live:
            sys.stderr.write("\r\x1b[K")

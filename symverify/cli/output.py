"""What commands show: results, JSON and progress."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from symverify.budget import Progress
from symverify.errors import OutOfBudget, Refuted, printable
from symverify.files import PathLike, require_writable, write_atomically
from symverify.reporting.json_text import json_text

STATUS = {"proved": 0, "refuted": 1, "error": 2, "unknown": 3}


class Output:
    """Results go to the terminal and to `--json`. With `--json -` only the JSON is shown."""

    def __init__(
        self, json: str | None, inputs: Iterable[PathLike] = (), files: Iterable[PathLike] = ()
    ) -> None:
        self._json = json
        inputs = tuple(inputs)
        for path in [*files, *([json] if json not in (None, "-") else [])]:
            require_writable(str(path), inputs)

    def show(self, text: Any) -> None:
        """Show Rich text, which is never read as markup."""
        if self._json != "-":
            from rich.console import Console

            encoding = sys.stdout.encoding or "utf-8"
            if text.plain.encode(encoding, "replace").decode(encoding) != text.plain:
                text.plain = text.plain.encode(encoding, "backslashreplace").decode(encoding)
            Console(soft_wrap=True).print(text, end="" if text.plain.endswith("\n") else "\n")

    def say(self, label: str, body: str) -> None:
        if self._json != "-":
            from symverify.reporting.lines import line

            self.show(line(label, body))

    def finish(self, document: Mapping[str, Any], verdict: str = "proved") -> None:
        if self._json == "-":
            sys.stdout.write(json_text(document))
            sys.stdout.flush()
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
            print(f"{verdict}: {printable(str(reason))}", file=sys.stderr)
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
            sys.stderr.write(
                f"\r\x1b[K{printable(doing)[:78]}" if live else f"{printable(doing)}\n"
            )
            sys.stderr.flush()

    try:
        yield progress
    finally:
        if live:
            sys.stderr.write("\r\x1b[K")

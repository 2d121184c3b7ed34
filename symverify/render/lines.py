"""Labelled lines for a terminal."""

import textwrap

from rich.text import Text

from symverify.errors import printable

STYLES = {"proved": "green", "refuted": "bold red", "unknown": "bold yellow"}
_INDENT = " " * 9


def line(label: str, body: str, style: str = "") -> Text:
    """A label, and a body that wraps beside it."""
    wrapped = f"\n{_INDENT}".join(textwrap.wrap(printable(body), 91, break_on_hyphens=False))
    return Text.assemble((f"{label:<8} ", STYLES.get(label, "bold")), (wrapped, style), "\n")

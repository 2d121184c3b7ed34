"""Reports as Markdown, sized for a GitHub step summary."""

import re
from collections.abc import Iterable, Sequence

from symverify.algebra.notation.cycles import format_images
from symverify.errors import printable
from symverify.render.digest import advice, by_urgency, facts, shorten, tally
from symverify.render.listed import listed
from symverify.render.report import Report

_MOST_ROWS = 200
_HEADLINE_CHARACTERS = 20_000


def escaped(text: str, most: int = 600) -> str:
    """`text` with every character that Markdown, HTML or a link could use made plain."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$@:]|(?<=www)\.", r"\\\g<0>", printable(shorten(text, most)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], unlisted: int = 0) -> list[str]:
    """The first of `rows`, and how many more there are, with those that are `unlisted`."""
    rows = list(rows)
    lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in rows[:_MOST_ROWS]]
    more = len(rows) - len(lines) + unlisted
    rest = [f"{more:,} more rows are in the JSON.", ""] if more > 0 else []
    return [
        f"| {' | '.join(header)} |",
        "| --- " * len(header) + "|",
        *lines,
        "",
        *rest,
    ]


def render(report: Report) -> str:
    headline = tally(report)
    lines = [
        f"## {report.verdict.capitalize()}: {escaped(report.title)}",
        "",
        f"{escaped(headline[:1].upper() + headline[1:], _HEADLINE_CHARACTERS)}.",
        "",
    ]
    lines += [f"- {escaped(step)}" for step in advice(report)]
    lines += [f"- {label.capitalize()}: {escaped(text)}" for label, text in facts(report)]
    claims = ((c.verdict, c.statement, c.about, c.detail) for c in by_urgency(report))
    lines += ["", *table(("verdict", "claim", "about", "why"), claims)]
    if report.operators:
        shown = listed(report.operators, _MOST_ROWS)
        rows = ((op.name, shorten(format_images(op.images), 80), f"{op.leak:.1e}") for op in shown)
        lines += table(("operator", "snapped to", "leak"), rows, len(report.operators) - len(shown))
    if report.inputs:
        lines += table(("input", "SHA-256"), ((s.name, s.sha256) for s in report.inputs))
    return "\n".join(lines)

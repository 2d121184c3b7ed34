"""Reports as Markdown, sized for a GitHub step summary."""

import re
from collections.abc import Iterable, Sequence

from symverify.algebra.notation import format_images
from symverify.errors import printable
from symverify.reporting.digest import advice, by_urgency, facts, shorten, tally
from symverify.reporting.report import Report

_MOST_ROWS = 200


def escaped(text: str) -> str:
    """`text` with every character that Markdown, HTML or a link could use made plain."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$@:]|(?<=www)\.", r"\\\g<0>", printable(shorten(text, 600)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in rows]
    more = len(lines) - _MOST_ROWS
    rest = [f"{more:,} more rows are in the JSON.", ""] if more > 0 else []
    return [
        f"| {' | '.join(header)} |",
        "| --- " * len(header) + "|",
        *lines[:_MOST_ROWS],
        "",
        *rest,
    ]


def render(report: Report) -> str:
    lines = [
        f"## {report.verdict.capitalize()}: {escaped(report.title)}",
        "",
        f"{tally(report).capitalize()}.",
        "",
    ]
    lines += [f"- {escaped(step)}" for step in advice(report)]
    lines += [f"- {label.capitalize()}: {escaped(text)}" for label, text in facts(report)]
    claims = ((c.verdict, c.statement, c.about, c.detail) for c in by_urgency(report))
    lines += ["", *table(("verdict", "claim", "about", "why"), claims)]
    if report.operators:
        rows = (
            (op.name, shorten(format_images(op.images), 80), f"{op.leak:.1e}")
            for op in report.operators
        )
        lines += table(("operator", "snapped to", "leak"), rows)
    if report.inputs:
        lines += table(("input", "SHA-256"), ((s.name, s.sha256) for s in report.inputs))
    return "\n".join(lines)

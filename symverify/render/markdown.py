"""Reports as Markdown, sized for a GitHub step summary."""

import re
from collections.abc import Iterable, Sequence

from symverify.errors import count, printable
from symverify.render.digest import advice, condensed, parted, shorten, tally
from symverify.render.page import Page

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
    rest = [f"The JSON has {count(more, 'more row')}.", ""] if more > 0 else []
    return [
        f"| {' | '.join(map(escaped, header))} |",
        "| --- " * len(header) + "|",
        *lines,
        "",
        *rest,
    ]


def render(page: Page) -> str:
    headline = tally(page)
    lines = [
        f"## {page.verdict.capitalize()}: {escaped(page.title)}",
        "",
        f"{escaped(headline[:1].upper() + headline[1:], _HEADLINE_CHARACTERS)}.",
        "",
    ]
    lines += [f"- {escaped(step)}" for step in advice(page)]
    lines += [
        f"- {label.capitalize()}: {escaped(text)}" for label, text in (*page.facts, *page.changes)
    ]
    entries, routine = parted(page)
    claims = (
        (e.claim.verdict, e.text, e.claim.about, e.claim.detail)
        for e in (*entries, *condensed(routine))
    )
    lines += ["", *table(("verdict", "claim", "about", "why"), claims)]
    if page.operators:
        shown = page.rows(_MOST_ROWS)
        rows = ((op.name, shorten(op.snapped, 80), f"{op.leak:.1e}") for op in shown)
        lines += table(
            ("operator", "nearest exact one", page.leak), rows, page.operators - len(shown)
        )
        lines += [escaped(page.key), ""]
    for listed in page.listings:
        lines += [f"### {listed.title}", "", *table(listed.header, listed.rows)]
        lines += [escaped(listed.note), ""] if listed.note else []
    if page.inputs:
        lines += table(("input", "SHA-256"), page.inputs)
    return "\n".join(lines)

"""The summary for a terminal."""

from rich.text import Text

from symverify.errors import printable
from symverify.render.digest import condensed, shorten, tally
from symverify.render.lines import STYLES, line
from symverify.render.page import Page

_SHOWN_OPERATORS = 8
_LONGEST_LINE = 2_000


def summary(page: Page) -> Text:
    text = Text(printable(page.heading), "" if page.operators else "bold") + Text("\n")
    text += Text(_operator_table(page) if page.operators else "") + Text("\n")
    for entry in condensed(page.claims):
        claim = entry.claim
        text += line(claim.verdict, shorten(entry.text, 400))
        if claim.detail:
            style = "dim" if claim.verdict == "proved" else ""
            text += line("", shorten(claim.detail, _LONGEST_LINE), style)
    text += Text("\n")
    for label, body in [*page.facts, *page.changes, *(("note", note) for note in page.notes)]:
        text += line(label, shorten(body, _LONGEST_LINE))
    if page.command:  # on one line, to be copied
        text += Text(f"to mend  {printable(page.command)}\n")
    text.append(f"{page.verdict.upper()}: {printable(tally(page))}.", STYLES[page.verdict])
    return text


def render(page: Page) -> str:
    return f"{summary(page).plain}\n"


def _operator_table(page: Page) -> str:
    shown = page.rows(_SHOWN_OPERATORS)
    rows = [(printable(shorten(op.name, 30)), shorten(op.snapped, 44)) for op in shown]
    name_width, cycles_width = (max(map(len, column)) for column in zip(*rows))
    lines = []
    for (name, cycles), operator in zip(rows, shown):
        margin = "" if operator.margin is None else f"  margin {operator.margin:.3g}"
        measured = f"  {page.leak} {operator.leak:.1e}{margin}" if operator.leak else ""
        lines.append(f"  {name:<{name_width}}  {cycles:<{cycles_width}}{measured}".rstrip())
    if page.operators > len(shown):
        lines.append(f"  and {page.operators - len(shown):,} more")
    return "\n".join(lines) + "\n"

"""The summary for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from symverify.algebra.notation.cycles import format_images
from symverify.claims.claim import Claim
from symverify.errors import count, printable
from symverify.render.digest import condensed, facts, shorten, tally
from symverify.render.lines import STYLES, line
from symverify.render.report import Report

_SHOWN_OPERATORS = 8
_LONGEST_LINE = 2_000


def claim_lines(claims: Sequence[Claim]) -> Text:
    text = Text()
    for claim in condensed(claims):
        text += line(claim.verdict, shorten(claim.statement, 400))
        if claim.detail:
            text += line(
                "", shorten(claim.detail, _LONGEST_LINE), "dim" if claim.verdict == "proved" else ""
            )
    return text


def summary(report: Report) -> Text:
    text = Text(printable(report.title), "bold") + Text("\n")
    if report.operators:
        text = Text(
            f"{printable(report.title)}: {count(len(report.operators), 'operator')} on "
            f"{count(report.slots or 0, 'slot')}, {report.settings['orientation']} orientation\n"
        )
        text.append(_operator_table(report))
    text += Text("\n") + claim_lines(report.claims) + Text("\n")
    for label, body in [*facts(report), *(("note", note) for note in report.notes)]:
        text += line(label, shorten(body, _LONGEST_LINE))
    text.append(f"{report.verdict.upper()}: {printable(tally(report))}.", STYLES[report.verdict])
    return text


def _operator_table(report: Report) -> str:
    shown = report.operators[:_SHOWN_OPERATORS]
    rows = [
        (printable(shorten(op.name, 30)), shorten(format_images(op.images), 44)) for op in shown
    ]
    name_width, cycles_width = (max(map(len, column)) for column in zip(*rows))
    lines = []
    for (name, cycles), operator in zip(rows, shown):
        margin = "" if operator.margin is None else f"  margin {operator.margin:.3g}"
        measured = f"  leak {operator.leak:.1e}{margin}" if operator.leak else ""
        lines.append(f"  {name:<{name_width}}  {cycles:<{cycles_width}}{measured}".rstrip())
    if len(report.operators) > len(shown):
        lines.append(f"  and {len(report.operators) - len(shown):,} more")
    return "\n".join(lines) + "\n"

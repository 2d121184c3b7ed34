"""The summary for a terminal."""

from collections.abc import Iterator

from rich.text import Text

from symverify.errors import printable
from symverify.render.digest import Entry, in_order, parted, remedy, shorten, tally, topics
from symverify.render.lines import STYLES, line
from symverify.render.page import Page
from symverify.spelling import how_to_see_all

_SHOWN_OPERATORS = 8
_VERBOSE_OPERATORS = 500
_LONGEST_CLAIM = 400
_LONGEST_LINE = 2_000
_MARGIN = "The margin is by how much sum(stored * exact) beats the next nearest operator's."


def summary(page: Page, *, verbose: bool = False) -> Text:
    """The claims, the operators, other findings and the headline. `verbose` folds no claim."""
    parts = [Text(f"{printable(page.heading)}\n\n", "bold"), *_claims(page, verbose), Text("\n")]
    if page.operators:
        parts += [*_operators(page, verbose), Text("\n")]
    parts += _findings(page, verbose)
    parts.append(Text(f"{page.verdict.upper()}: {printable(tally(page))}.", STYLES[page.verdict]))
    return Text.assemble(*parts)


def render(page: Page) -> str:
    return f"{summary(page, verbose=True).plain}\n"


def _claims(page: Page, verbose: bool) -> Iterator[Text]:
    entries, routine = parted(page)
    if verbose:
        entries, routine = [Entry(x, x.statement) for x in in_order(page.claims)], []
    for entry in entries:
        claim = entry.claim
        yield line(claim.verdict, shorten(entry.text, _LONGEST_CLAIM))
        if claim.detail:
            style = "dim" if claim.verdict == "proved" else ""
            yield line("", shorten(claim.detail, _LONGEST_LINE), style)
    if routine:
        yield line("proved", f"{topics(routine)} ({how_to_see_all()} lists them)")
    elif len(entries) < len(page.claims):
        yield line("", f"({how_to_see_all()} lists every claim)", "dim")


def _operators(page: Page, verbose: bool) -> Iterator[Text]:
    shown = page.rows(_VERBOSE_OPERATORS if verbose else _SHOWN_OPERATORS)
    rows = [(printable(shorten(op.name, 30)), shorten(op.snapped, 44)) for op in shown]
    name_width, cycles_width = (max(map(len, column)) for column in zip(*rows))
    key = page.key
    for (name, cycles), operator in zip(rows, shown):
        measured = f"  {page.leak} {operator.leak:.1e}" if operator.leak else ""
        if verbose and operator.leak and operator.margin is not None:
            measured, key = f"{measured}  margin {operator.margin:.3g}", f"{page.key} {_MARGIN}"
        yield Text(f"  {name:<{name_width}}  {cycles:<{cycles_width}}{measured}".rstrip() + "\n")
    if page.operators > len(shown):
        yield Text(f"  and {page.operators - len(shown):,} more\n")
    if key:
        yield line("key", key, "dim")


def _findings(page: Page, verbose: bool) -> Iterator[Text]:
    for label, body in [*page.facts, *page.changes, *(("note", note) for note in page.notes)]:
        yield line(label, shorten(body, _LONGEST_LINE))
    for branch in page.tree if verbose else ():
        lost = " (the symmetry is lost here)" if branch.marked else ""
        yield line("part", f"{branch.path or page.title}: {branch.remark}{lost}")
    if page.command:  # on one line, to be copied
        yield Text.assemble(("to mend  ", "bold"), f"{printable(page.command)}\n")
    elif step := " ".join(page.steps) if page.verdict == "proved" else remedy(page):
        yield line("next", step)

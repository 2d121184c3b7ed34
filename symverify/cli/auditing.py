"""The command that audits checkpoints, and its table."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.errors import printable
from symverify.files import by_extension, write_atomically

if TYPE_CHECKING:
    from symverify.jobs.audit import Finding

Row = tuple[str, str, str, str]

_HEADER = ("verdict", "checkpoint", "safe depth", "why, and what changed")
_PASSES_SHOWN = 40


def audit(
    policy: Annotated[Path, Argument(help="The TOML policy.")] = Path("symverify.toml"),
    summaries: Annotated[
        list[Path] | None, Option("--report", help="Write the table as .md or JUnit .xml.")
    ] = None,
    json: Json = None,
) -> None:
    """Verify every checkpoint that a policy names."""
    writers = {path: by_extension(path, _SUMMARIES, "a summary") for path in summaries or []}
    output = Output(json, [policy], writers)
    with output.working() as progress:
        result = symverify.audit(policy, progress=progress)
    findings = sorted(result.findings, key=lambda f: (f.verdict == "proved", not f.changes))
    rows = list(map(_row, findings))
    verdicts = Counter(finding.verdict for finding in findings)
    counts = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.items())
    headline = f"Audit {'passed' if result else 'failed'}: {counts}"
    for path, write in writers.items():
        write_atomically(path, write(rows, headline, policy))
    output.show(_table(rows, f"{headline}. Reports are in {result.reports}."))
    for finding in findings:
        if finding.verdict == "error":
            print(printable(f"error: {finding.checkpoint}: {finding.reason}"), file=sys.stderr)
    checkpoints = list(map(asdict, result.findings))
    output.finish({"verdict": result.verdict, "checkpoints": checkpoints}, result.verdict)


def _row(finding: "Finding") -> Row:
    from symverify.floats.drift import NO_LIMIT

    depth = finding.safe_depth
    shown = "" if depth is None else "no limit" if depth == NO_LIMIT else f"{depth:,}"
    why = f"{finding.reason} {'; '.join(finding.changes)}".strip()
    return finding.verdict, finding.checkpoint, shown, why


def _markdown(rows: list[Row], headline: str, _: Path) -> str:
    from symverify.reporting.markdown import table

    return "\n".join([f"## {headline}", "", *table(_HEADER, rows)])


def _junit(rows: list[Row], _: str, policy: Path) -> str:
    from symverify.reporting.junit import suite

    cases = (("symverify.audit", name, verdict, why) for verdict, name, _, why in rows)
    return suite(str(policy), cases)


_SUMMARIES: dict[str, Callable[[list[Row], str, Path], str]] = {".md": _markdown, ".xml": _junit}


def _table(rows: list[Row], footer: str) -> Any:
    from rich.text import Text

    from symverify.reporting.lines import STYLES

    shown = sum(row[0] != "proved" for row in rows) + _PASSES_SHOWN
    cells = [tuple(map(printable, row)) for row in [_HEADER, *rows[:shown]]]
    width, text = max(len(row[1]) for row in cells), Text()
    for verdict, name, depth, why in cells:
        text.append(f"{verdict:<8} ", STYLES.get(verdict, "bold"))
        text.append(f"{name:<{width}}  {depth:>10}  {why}".rstrip() + "\n")
    text.append(f"and {len(rows) - shown:,} more proved\n" * (len(rows) > shown))
    return text.append(f"\n{printable(footer)}")

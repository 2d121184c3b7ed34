"""The command that audits checkpoints, and its table."""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.errors import InputError, printable
from symverify.files import write_atomically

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
    from symverify.reporting import junit, markdown

    for path in summaries or []:
        if path.suffix.lower() not in (".md", ".xml"):
            raise InputError(f"{path}: an audit's summary ends in .md or .xml.")
    output = Output(json, [policy], summaries or [])
    with output.working() as progress:
        result = symverify.audit(policy, progress=progress)
    findings = sorted(
        result.findings, key=lambda finding: (finding.verdict == "proved", not finding.changes)
    )
    rows = [
        (
            f.verdict,
            f.checkpoint,
            _depth(f.safe_depth),
            " ".join(filter(None, [f.reason, "; ".join(f.changes)])),
        )
        for f in findings
    ]
    counts = ", ".join(f"{n:,} {verdict}" for verdict, n in Counter(row[0] for row in rows).items())
    headline = f"Audit {'passed' if result else 'failed'}: {counts}"
    for path in summaries or []:
        cases = (("symverify.audit", name, verdict, why) for verdict, name, _, why in rows)
        page = "\n".join([f"## {headline}", "", *markdown.table(_HEADER, rows)])
        write_atomically(
            path, page if path.suffix.lower() == ".md" else junit.suite(str(policy), cases)
        )
    output.show(_table(rows, f"{headline}. Reports are in {result.reports}."))
    for finding in findings:
        if finding.verdict == "error":
            print(printable(f"error: {finding.checkpoint}: {finding.reason}"), file=sys.stderr)
    output.finish(
        {"verdict": result.verdict, "checkpoints": list(map(asdict, result.findings))},
        result.verdict,
    )


def _depth(depth: int | None) -> str:
    return "" if depth is None else "no limit" if depth >= 10**15 else f"{depth:,}"


def _table(rows: list[Any], footer: str) -> Any:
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

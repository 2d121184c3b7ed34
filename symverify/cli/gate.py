"""The commands that gate a deployment: `audit` and `check`."""

import json as json_format
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.errors import InputError, blaming, printable, reading
from symverify.files import as_text, read_bytes, write_atomically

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

    from symverify.reporting.terminal import STYLES

    shown = sum(row[0] != "proved" for row in rows) + _PASSES_SHOWN
    cells = [tuple(map(printable, row)) for row in [_HEADER, *rows[:shown]]]
    width, text = max(len(row[1]) for row in cells), Text()
    for verdict, name, depth, why in cells:
        text.append(f"{verdict:<8} ", STYLES.get(verdict, "bold"))
        text.append(f"{name:<{width}}  {depth:>10}  {why}".rstrip() + "\n")
    text.append(f"and {len(rows) - shown:,} more proved\n" * (len(rows) > shown))
    return text.append(f"\n{printable(footer)}")


def check(
    report: Annotated[Path | None, Argument(help="A JSON report.")] = None,
    operators: Annotated[
        list[Path] | None, Option(help="Confirm that it is about this file.")
    ] = None,
    max_seconds: float = 300,
    copy_checker: Annotated[
        Path | None,
        Option(metavar="FILE.py", help="Write the checker out, to run without symverify."),
    ] = None,
    json: Json = None,
) -> None:
    """Recheck a report with a checker that shares no code with the provers.

    Status 0: all confirmed. 1: something does not hold. 3: something could not be rechecked.
    """
    from rich.text import Text

    from symverify.checker import recheck

    inputs = [*filter(None, [report]), *(operators or [])]
    output = Output(json, inputs, filter(None, [copy_checker]))
    if copy_checker:
        write_atomically(copy_checker, Path(recheck.__file__).read_bytes())
        output.say("wrote", str(copy_checker))
    if report is None:
        if not copy_checker:
            raise InputError("give a report to check, or --copy-checker.")
        return
    with blaming(report), reading("a JSON report"):
        document = json_format.loads(as_text(read_bytes(report)))
        if not isinstance(document, dict) or not document.keys() & {"claims", "schema_version"}:
            raise InputError("this is not a symverify report.")
    with output.working():
        found = recheck.Check(document, operators or [], max_seconds)
    output.show(Text("\n".join(recheck.describe(found))))
    verdict = {0: "proved", 1: "refuted", 3: "unknown"}[found.status]
    lists = {"wrong": found.wrong, "not_rechecked": found.skipped, "notes": found.notes}
    output.finish({"confirmed": found.status == 0, **lists}, verdict)

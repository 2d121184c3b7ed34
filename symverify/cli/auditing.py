"""The command that audits checkpoints, and its table."""

import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.cli.streams import emit
from symverify.errors import InputError, printable
from symverify.io.files import by_extension, write_atomically
from symverify.render.json_text import json_text

if TYPE_CHECKING:
    from symverify.api.audit import Finding

Row = tuple[str, str, str, str]
Summary = Callable[[list[Row], str, Path], str]

_HEADER = ("verdict", "checkpoint", "safe depth", "why, and what changed")
_PASSES_SHOWN = 40
_SCOPE_SHOWN = 8
_SUMMARY_START = re.compile(
    rb"## Audit (passed|failed): "
    rb"|<\?xml .*\n<testsuites>\n.*\n( *<properties>.*\n)?"
    rb' *<testcase classname="symverify.audit"'
    rb'|{\n  "verdict": "\w+",\n  ("scope": .*\n  )?"checkpoints": '
)
_SUMMARY_START_BYTES = 2**20


def audit(
    policy: Annotated[
        Path,
        Argument(
            help="A TOML file that names the checkpoints, and the options of `verify` to hold "
            "them to."
        ),
    ] = Path("symverify.toml"),
    summaries: Annotated[
        list[Path] | None,
        Option("--report", help="Write the table as .md or JUnit .xml. May be repeated."),
    ] = None,
    json: Json = None,
) -> None:
    """Verify every checkpoint that a policy names."""
    writers = {path: by_extension(path, _SUMMARIES, "a summary") for path in summaries or []}
    output = Output(json, [policy], writers)
    written = writers | ({Path(json): _json} if json and json != "-" else {})
    earlier = {path: write for path, write in written.items() if _is_summary(path)}
    _record_failure(earlier, "it did not finish", policy)
    try:
        with output.working() as progress:
            result = symverify.audit(policy, progress=progress, reserved=output.files)
    except InputError as error:
        _record_failure(earlier, str(error), policy)
        raise
    findings = sorted(result.findings, key=lambda f: (f.verdict == "proved", not f.changes))
    if result.ranking:
        findings = [*(finding for finding in findings if not finding.rank), *result.ranking]
    rows = list(map(_row, findings))
    verdicts = Counter(finding.verdict for finding in findings)
    counts = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.items())
    scope = result.scope[:_SCOPE_SHOWN] + ["and more in each report"] * bool(
        result.scope[_SCOPE_SHOWN:]
    )
    headline = "; ".join([f"Audit {'passed' if result else 'failed'}: {counts}", *scope])
    for path, write in writers.items():
        write_atomically(path, write(rows, headline, policy))
    output.show(_table(rows, f"{headline}. Reports are in {result.reports}."))
    for finding in findings:
        if finding.verdict == "error":
            emit(sys.stderr, printable(f"error: {finding.checkpoint}: {finding.reason}") + "\n")
    checkpoints = list(map(asdict, result.findings))
    document = {"verdict": result.verdict, "scope": result.scope, "checkpoints": checkpoints}
    if result.ranking:
        document["ranking"] = [finding.checkpoint for finding in result.ranking]
    output.finish(document, result.verdict)


def _is_summary(path: Path) -> bool:
    """Whether an audit wrote `path`. Until the policy is read, any other file may be an input."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(_SUMMARY_START.match(stream.read(_SUMMARY_START_BYTES)))


def _record_failure(summaries: dict[Path, Summary], reason: str, policy: Path) -> None:
    """Replace earlier `summaries`, so that none says "passed" of an audit that has stopped."""
    for path, write in summaries.items():
        rows = [("error", str(policy), "", reason)]
        write_atomically(path, write(rows, f"Audit failed: {reason}", policy))


def _row(finding: "Finding") -> Row:
    from symverify.numerics.accumulation import NO_LIMIT

    depth = finding.safe_depth
    shown = "" if depth is None else "no limit" if depth == NO_LIMIT else f"{depth:,}"
    why = f"{finding.reason} {'; '.join(finding.changes)}".strip()
    if finding.rank:
        why = f"Rank {finding.rank:,}. {why}".strip()
    if finding.repair:
        why = f"{why} To mend it, run: {finding.repair}"
    return finding.verdict, finding.checkpoint, shown, why


def _markdown(rows: list[Row], headline: str, _: Path) -> str:
    from symverify.render.markdown import escaped, table

    outcome, rest = headline.split(": ", 1)
    return "\n".join([f"## {outcome}: {escaped(rest)}", "", *table(_HEADER, rows)])


def _junit(rows: list[Row], headline: str, policy: Path) -> str:
    from symverify.render.junit import suite

    cases = (("symverify.audit", name, verdict, why) for verdict, name, _, why in rows)
    return suite(str(policy), headline, cases)


def _json(_: list[Row], headline: str, __: Path) -> str:
    return json_text({"verdict": "error", "checkpoints": [], "reason": headline})


_SUMMARIES: dict[str, Summary] = {".md": _markdown, ".xml": _junit}


def _table(rows: list[Row], footer: str) -> Any:
    from rich.text import Text

    from symverify.render.lines import STYLES

    passes = accumulate(row[0] == "proved" for row in rows)
    kept = [row for row, n in zip(rows, passes) if row[0] != "proved" or n <= _PASSES_SHOWN]
    shown = len(kept)
    cells = [tuple(map(printable, row)) for row in [_HEADER, *kept]]
    width, text = max(len(row[1]) for row in cells), Text()
    for verdict, name, depth, why in cells:
        text.append(f"{verdict:<8} ", STYLES.get(verdict, "bold"))
        text.append(f"{name:<{width}}  {depth:>10}  {why}".rstrip() + "\n")
    text.append(f"and {len(rows) - shown:,} more proved\n" * (len(rows) > shown))
    return text.append(f"\n{printable(footer)}")

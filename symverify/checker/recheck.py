"""Recheck a symverify report with nothing but Python.

Status 0: all confirmed. 1: something does not hold. 2: not a report. 3: some was not rechecked.
The claims that must be present, and their verdicts, are worked out again from the report's
specification and stored operators. Evidence only guides that work; it is never believed.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from .exact_claims import check_algebra
from .executed_claims import check_drift, check_machine, check_products
from .ledger import Json, Ledger, Skipped, beyond_reach, need
from .sources import check_sources
from .stored_claims import check_snap, check_sums
from .subject import Subject, decode


def recheck(report: Json, files: Sequence[Path] = (), seconds: float = 300) -> Ledger:
    ledger = Ledger(seconds)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    with ledger.part("the report"):
        verdicts = [claim["verdict"] for claim in report["claims"]]
        worst = max(verdicts, key=["proved", "unknown", "refuted"].index, default="unknown")
        need(report["verdict"] == worst, f"its claims make the verdict {worst}")
        if report["schema_version"] != 1 or report["subject"] != "operators":
            raise Skipped("this checker covers version 1 reports on operators")
        subject = decode(report)
        if files:
            check_sources(subject, files, ledger)
        ledger.enter(report["claims"])
        _check_claims(subject, ledger)
        for statement in ledger.unsettled():
            ledger.wrong.append(f"{statement}: the specification calls for no such claim")
    return ledger


def _check_claims(subject: Subject, ledger: Ledger) -> None:
    if subject.kind == "recurrent":
        check_machine(subject, ledger)
        check_algebra(subject, bool(subject.images), ledger)
    elif subject.kind in ("stochastic", "doubly-stochastic"):
        exact = ("group", "monoid", "drift", "operators")
        need(not any(subject.report[key] for key in exact), "it gives exact operators for mixers")
        check_sums(subject, ledger)
        check_products(subject, ledger)
    else:
        if not subject.exact and subject.kind != "signed":
            check_sums(subject, ledger)
        snapped = check_snap(subject, ledger)
        check_algebra(subject, snapped, ledger)
        check_drift(subject, snapped, ledger)
    if (noise := subject.settings["command_noise"]) is not None:
        text = f"a command off by up to {noise:g} leaves each column's largest entry in place"
        ledger.settle("robustness", "stored", text, beyond_reach)


def describe(report: Json, ledger: Ledger) -> list[str]:
    labelled = {
        "does not hold": ledger.wrong,
        "not rechecked": ledger.skipped,
        "note": ledger.notes,
    }
    lines = [f"{label}: {text}" for label, texts in labelled.items() for text in texts]
    if ledger.status == 0:
        count, verdict = len(report["claims"]), report["verdict"]
        lines.append(f"confirmed: all {count} claims; the verdict is {verdict}")
    return [line if line.isprintable() else ascii(line) for line in lines]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--operators", type=Path, action="append", default=[], help="its input")
    parser.add_argument("--max-seconds", type=float, default=300)
    given = parser.parse_args()
    try:
        report = json.loads(given.report.read_bytes())
        ledger = recheck(report, given.operators, given.max_seconds)
    except (OSError, ValueError, RecursionError) as error:
        parser.error(f"cannot read {given.report}: {error}")
    print(*describe(report, ledger), sep="\n")
    return ledger.status


if __name__ == "__main__":
    sys.exit(main())

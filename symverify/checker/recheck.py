"""Working out again which claims a report must make, and their verdicts.

They follow from the report's specification and stored operators. Evidence only guides that work;
it is never believed.
"""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from .exact_claims import check_algebra
from .executed_claims import check_drift, check_machine, check_products, check_stored_format
from .fields import account_for_fields
from .ledger import OUT_OF_TIME, Json, Ledger, Skipped, beyond_reach, need
from .scope import scope_of
from .sources import check_sources
from .specification import check_approval, check_specification
from .stored_claims import check_snap, check_sums
from .subject import Subject, decode

_GRACE = 1.25  # of the time allowed, for the work to notice that it is over and stop by itself
_OF_SNAPS = ("operators", "group", "monoid")
_OF_MACHINES = ("tracking", "stored_ends")


def recheck(report: Json, files: Sequence[Path] = (), seconds: float = 300) -> Ledger:
    """The work has its own thread, so that the answer comes in time even if one step is long."""
    ledger, done = Ledger(seconds), Future[None]()
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))

    def work() -> None:
        try:
            with ledger.part("the report"):
                _check_report(report, files, ledger)
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    if wait([done], min(_GRACE * seconds, threading.TIMEOUT_MAX)).done:
        done.result()
        return ledger
    late = Ledger(0)
    late.wrong, late.skipped = ledger.wrong.copy(), [f"the report: {OUT_OF_TIME}"]
    return late


def _check_report(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    verdicts = [claim["verdict"] for claim in report["claims"]]
    worst = max(verdicts, key=["proved", "unknown", "refuted"].index, default="unknown")
    need(report["verdict"] == worst, f"its claims make the verdict {worst}")
    if report["schema_version"] != 1 or report["subject"] != "operators":
        raise Skipped("this checker covers version 1 reports on operators")
    account_for_fields(report, ledger)
    subject = decode(report)
    check_stored_format(subject)
    source = "none was compared with the report; give --operators"
    if files:
        with ledger.part("the files"):
            source = check_sources(subject, files, ledger)
    else:
        ledger.aside |= {"inputs", "operators[].name", "specification.left_out"}
    with ledger.part("the specification"):
        check_specification(subject, ledger)
    ledger.enter(report["claims"])
    _check_claims(subject, ledger)
    for statement in ledger.unsettled():
        ledger.wrong.append(f"{statement}: the specification calls for no such claim")
    unused = report["settings"].keys() - subject.settings.used
    ledger.aside.update(f"settings.{key}" for key in unused)
    if ledger.status == 0:
        ledger.scope = scope_of(subject, source)


def _check_claims(subject: Subject, ledger: Ledger) -> None:
    def lacks(*keys: str) -> bool:
        return all(subject.report[key] in (None, [], {}) for key in keys)

    if subject.kind == "recurrent":
        need(lacks("mixing", "drift"), "it gives figures of another kind of operator")
        snapped = check_machine(subject, ledger)
        check_algebra(subject, snapped, ledger)
    elif subject.mixes:
        need(lacks(*_OF_SNAPS, *_OF_MACHINES, "drift"), "it gives exact operators for mixers")
        snapped = False
        check_sums(subject, ledger)
        check_products(subject, ledger)
    else:
        need(lacks("mixing", *_OF_MACHINES), "it gives figures of another kind of operator")
        if not subject.exact and subject.kind != "signed":
            check_sums(subject, ledger)
        snapped = check_snap(subject, ledger)
        check_algebra(subject, snapped, ledger)
        check_drift(subject, snapped, ledger)
    check_approval(subject, snapped, ledger)
    if (noise := subject.settings["command_noise"]) is not None:
        text = f"a command off by up to {noise:g} leaves each column's largest entry in place"
        ledger.settle("robustness", "stored", text, beyond_reach)

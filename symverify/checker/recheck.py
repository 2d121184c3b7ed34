"""Working out again which claims a report must make, and their verdicts.

They follow from the report's specification and stored operators. Evidence only guides that work;
it is never believed.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from .ledger import OUT_OF_TIME, Json, Ledger, Skipped, need
from .migration import VERSION, migrated
from .rules import Rule

Check = Callable[[Json, Sequence[Path], Ledger], None]

_TOO_NEW = "this checker does not know that version or subject. Copy a newer one"
_GRACE = 1.25  # of the time allowed, for the work to notice that it is over and stop by itself


def coverage(subject: str) -> tuple[Check, dict[str, Rule]]:
    """What checks a report on `subject`, and its rules. Each is imported only when it is needed."""
    match subject:
        case "operators":
            from .operator_reports import OPERATOR_RULES, check_operators

            return check_operators, OPERATOR_RULES
        case "module":
            from .module_reports import MODULE_RULES, check_module

            return check_module, MODULE_RULES
        case "symmetry":
            from .symmetry import SYMMETRY_RULES, check_symmetry

            return check_symmetry, SYMMETRY_RULES
        case "map":
            from .map_reports import MAP_RULES, check_map

            return check_map, MAP_RULES
        case "intervals":
            from .interval_systems import INTERVAL_RULES, check_interval_system

            return check_interval_system, INTERVAL_RULES
        case "embeddings":
            from .laws import LAW_RULES, check_laws

            return check_laws, LAW_RULES
    raise Skipped(_TOO_NEW)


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
    if report["schema_version"] not in range(1, VERSION + 1):
        raise Skipped(_TOO_NEW)
    check, _ = coverage(report["subject"])
    check(migrated(report), files, ledger)

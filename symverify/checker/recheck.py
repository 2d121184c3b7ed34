"""Working out again which claims a report must make, and their verdicts.

They follow from the report's specification and stored operators. Evidence only guides that work;
it is never believed.
"""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from .interval_systems import INTERVAL_RULES, check_interval_system
from .laws import LAW_RULES, check_laws
from .ledger import OUT_OF_TIME, Json, Ledger, Skipped, need
from .map_reports import MAP_RULES, check_map
from .migration import VERSION, migrated
from .module_reports import MODULE_RULES, check_module
from .operator_reports import OPERATOR_RULES, check_operators

# What checks a report of each subject, and every rule that those use.
_SUBJECTS = {
    "operators": check_operators,
    "map": check_map,
    "intervals": check_interval_system,
    "embeddings": check_laws,
    "module": check_module,
}
RULES = {
    **OPERATOR_RULES,
    **MAP_RULES,
    **INTERVAL_RULES,
    **LAW_RULES,
    **MODULE_RULES,
}
_GRACE = 1.25  # of the time allowed, for the work to notice that it is over and stop by itself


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
    if report["schema_version"] not in range(1, VERSION + 1) or report["subject"] not in _SUBJECTS:
        raise Skipped("this checker does not know that version or subject. Copy a newer one")
    _SUBJECTS[report["subject"]](migrated(report), files, ledger)

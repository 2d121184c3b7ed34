"""Making a job's claims into its report."""

import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import z3

from symverify.claims.claim import Claim, worst
from symverify.operators.operator_set import OperatorSet
from symverify.render.report import Report
from symverify.render.scope import scope
from symverify.settings import Reading
from symverify.solver.smt import Prover
from symverify.version import __version__

_version = cache(version)
_IN_SPECIFICATION = ("bind", "define", "claims", "intended")
_IF_USED = ("controller", "model", "constraint", "logits", "key", "axis", "names")


def recorded(settings: Reading, read: Sequence[OperatorSet]) -> dict[str, Any]:
    """The settings as a report gives them: of those for reading, only the ones that were used."""
    left_out = (*_IN_SPECIFICATION, *_IF_USED)
    found = {name: value for name, value in vars(settings).items() if name not in left_out}
    found["max_megabytes"] = settings.budget.megabytes
    for operators in read:
        found |= operators.used
    return found


def build_report(prover: Prover, started: float, claims: list[Claim], **fields: Any) -> Report:
    """A report on `claims`, stamped with the versions in use and the time since `started`."""
    versions = {
        "symverify": __version__,
        "python": sys.version.split()[0],
        "numpy": np.__version__,
        "torch": _version("torch"),
        "z3": z3.get_version_string(),
    }
    times = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.perf_counter() - started, 3),
    }
    report = Report(verdict=worst(claims), claims=claims, versions=versions, times=times, **fields)
    report._obligations = prover.discharged
    return with_scope(report)


def with_scope(report: Report) -> Report:
    return report.model_copy(update={"scope": scope(report)})

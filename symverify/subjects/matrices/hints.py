"""Telling a user whose operators are no permutations that they are a group's matrices all the same."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from symverify.budget import Budget, Meter
from symverify.errors import OutOfBudget
from symverify.spelling import option
from symverify.subjects.matrices.snap import prove_snap
from symverify.subjects.permutations.findings import PermutationReport
from symverify.subjects.permutations.request import Request

_SECONDS, _SHARE = 3, 0.1  # of the time that is left, at most
_WORK = 2**26  # the count of matrices times the cube of their size
_SLACK = 4  # tolerances by which an eigenvalue may miss the unit circle


def with_matrix_hint(report: PermutationReport, meter: Meter) -> PermutationReport:
    """For a report whose snap is refuted. The hint leads the snap's detail and changes no verdict."""
    is_hinted = any(note.startswith("These operators would fit") for note in report.notes)
    if is_hinted or not _would_snap(report, meter):
        return report
    snap, *others = report.claims
    kind = option("kind", "matrix")
    snap = replace(
        snap, detail=f"They are a group's matrices in another basis: use {kind}. {snap.detail}"
    )
    notes = [f"These operators would fit {kind}.", *report.notes]
    return report.model_copy(update={"claims": [snap, *others], "notes": notes})


def _would_snap(report: PermutationReport, meter: Meter) -> bool:
    """A matrix of finite order has its eigenvalues on the unit circle, which rules out most at once."""
    names, tolerance = [op.name for op in report.operators], report.settings["snap_tolerance"]
    if report.stored.dtype == "exact" or len(names) * report.slots**3 > _WORK:
        return False
    matrices = report.stored.values.astype(float)
    with suppress(OutOfBudget, np.linalg.LinAlgError):
        if np.abs(np.abs(np.linalg.eigvals(matrices)) - 1).max() <= _SLACK * tolerance:
            brief = Meter(
                Budget(min(_SECONDS, _SHARE * meter.seconds_left), meter.budget.megabytes)
            )
            return bool(prove_snap(matrices, names, Request(), tolerance, [], brief).snapped)
    return False

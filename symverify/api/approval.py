"""Holding a report to one that was approved."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from symverify.api.reports import with_scope
from symverify.claims.claim import worst
from symverify.errors import InputError, blaming
from symverify.io.files import read_bytes
from symverify.operators.approval import Identity, prove_approved
from symverify.render.report import Report, load_report


@dataclass(frozen=True)
class Approved:
    report: Report
    identity: Identity


def read_approved(path: Path) -> Approved:
    report = load_report(path)
    with blaming(path):
        identity = _identity(report, hashlib.sha256(read_bytes(path)).hexdigest())
        if identity is None:
            raise InputError(
                "this report proves no operators, so there is nothing to compare with."
            )
    return Approved(report, identity)


def held_to(approved: Approved, report: Report) -> Report:
    """`report` with the claim that its operators are the approved ones."""
    claims = [*report.claims, prove_approved(approved.identity, _identity(report, ""))]
    asked = report.specification.model_copy(update={"approved": approved.identity})
    changes = {"claims": claims, "verdict": worst(claims), "specification": asked}
    return with_scope(report.model_copy(update=changes))


def _identity(report: Report, digest: str) -> Identity | None:
    mixes = report.settings.get("kind", "").endswith("stochastic")
    if not (report.stored and report.slots and (mixes or report.is_exact)):
        return None
    return Identity(
        digest,
        report.settings.get("kind", ""),
        report.slots,
        [operator.name for operator in report.operators],
        [operator.images for operator in report.operators],
        report.tracking.outputs if report.tracking else None,
        report.stored.sha256 if mixes else None,
    )

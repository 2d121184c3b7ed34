"""Holding a report to one that was approved."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from symverify.api.saved import load_report
from symverify.claims.claim import worst
from symverify.errors import InputError, blaming
from symverify.io.files import read_bytes
from symverify.operators.approval import Identity, prove_approved
from symverify.operators.findings import OperatorReport
from symverify.render.digest import shorten


@dataclass(frozen=True)
class Approved:
    identity: Identity
    figures: dict[str, object]


def read_approved(path: Path) -> Approved:
    report = load_report(path)
    with blaming(path):
        digest = hashlib.sha256(read_bytes(path)).hexdigest()
        if not isinstance(report, OperatorReport) or not (identity := report.identity(digest)):
            raise InputError(
                "this report proves no operators or machine, so there is nothing to compare with."
            )
    return Approved(identity, report.figures_to_compare())


def held_to(approved: Approved, report: OperatorReport) -> OperatorReport:
    """`report` with the claim that its operators are the approved ones."""
    claims = [*report.claims, prove_approved(approved.identity, report.identity(""))]
    asked = report.specification.model_copy(update={"approved": approved.identity})
    changes = {"claims": claims, "verdict": worst(claims), "specification": asked}
    return report.model_copy(update=changes)


def changed_figures(approved: Approved, report: OperatorReport) -> list[str]:
    was, now = approved.figures, report.figures_to_compare()
    return [
        f"{name} was {_shown(was.get(name))}, now {_shown(now.get(name))}"
        for name in was | now
        if was.get(name) != now.get(name)
    ]


def _shown(value: object) -> str:
    return "absent" if value is None else shorten(str(value), 60)

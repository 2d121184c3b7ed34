"""Auditing many checkpoints against one policy."""

from concurrent.futures import BrokenExecutor, Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from symverify.budget import Progress
from symverify.errors import InputError
from symverify.files import PathLike, write_atomically
from symverify.jobs.policy import Policy, read_policy
from symverify.jobs.verification import verify
from symverify.jobs.workers import started
from symverify.reporting.changes import changed_figures, changed_operators
from symverify.reporting.digest import failures
from symverify.reporting.formats import renderer_for
from symverify.reporting.report import Report

Outcome = Literal["refuted", "error", "unknown", "proved"]

_WORTH_WORKERS = 16
_WORTH_WORKERS_BYTES = 2**22
_BATCH = 8


@dataclass(frozen=True)
class Finding:
    """One checkpoint's outcome, why it failed if it did, and how it differs from the approved report."""

    checkpoint: str
    verdict: Outcome
    reason: str = ""
    safe_depth: int | None = None
    changes: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]
    reports: Path

    @property
    def verdict(self) -> Outcome:
        found = {finding.verdict for finding in self.findings}
        worst_first: tuple[Outcome, ...] = ("refuted", "error", "unknown", "proved")
        return next(outcome for outcome in worst_first if outcome in found)

    def __bool__(self) -> bool:
        return self.verdict == "proved"


def audit(
    policy: PathLike = "symverify.toml",
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Verify every checkpoint that `policy` names, and write their reports.

    The work goes to `executor`, whose workers must see the same files, or else to every core.
    """
    rules, findings = read_policy(policy), []
    paths = rules.checkpoints
    size = _BATCH if len(paths) > _BATCH * _WORTH_WORKERS else 1
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    tasks = [partial(_examine, replace(rules, checkpoints=batch)) for batch in batches]
    with started(tasks, executor, worth_processes=_worth_processes(paths)) as results:
        for batch, result in zip(batches, results):
            try:
                examined = result()
            except Exception as error:
                cause = (
                    "its worker was killed" if isinstance(error, BrokenExecutor) else repr(error)
                )
                reason = f"not audited: {cause}."
                examined = [(Finding(path.as_posix(), "error", reason), {}) for path in batch]
            findings += [_written(finding, texts) for finding, texts in examined]
            if progress:
                progress(f"audited {len(findings):,} of {len(paths):,}")
    return Audit(tuple(findings), rules.reports)


def _worth_processes(paths: tuple[Path, ...]) -> bool:
    size = sum(path.stat().st_size for path in paths if path.exists())
    return len(paths) >= _WORTH_WORKERS or (len(paths) > 1 and size >= _WORTH_WORKERS_BYTES)


def _examine(policy: Policy) -> list[tuple[Finding, dict[Path, str]]]:
    """Each checkpoint's finding, and the text of each of its reports."""
    results: list[tuple[Finding, dict[Path, str]]] = []
    for path in policy.checkpoints:
        try:
            report = verify(path, policy.presentation, **policy.options)
            targets = [policy.report_path(path, extension) for extension in policy.formats]
            texts = {target: renderer_for(target)(report) for target in targets}
        except InputError as error:
            reason = str(error).removeprefix(f"{path}: ").replace("\n", " ")
            results.append((Finding(path.as_posix(), "error", reason), {}))
            continue
        finding = Finding(
            path.as_posix(), report.verdict, "".join(failures(report)[:1]), report.safe_depth
        )
        results.append((_compared(finding, report, policy.approved), texts))
    return results


def _compared(finding: Finding, report: Report, approved: Report | None) -> Finding:
    """Different exact operators fail the gate. Other changes are only reported."""
    if approved is None:
        return finding
    changes = changed_operators(approved, report)
    if changes and finding.verdict != "refuted":
        reason = "It differs from the approved operators."
        finding = replace(finding, verdict="refuted", reason=reason)
    return replace(finding, changes=(*changes, *changed_figures(approved, report)))


def _written(finding: Finding, texts: dict[Path, str]) -> Finding:
    try:
        for path, text in texts.items():
            write_atomically(path, text)
    except InputError as error:
        return replace(finding, verdict="error", reason=f"{finding.reason} {error}".strip())
    return replace(finding, reports=tuple(path.as_posix() for path in texts))

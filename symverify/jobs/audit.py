"""Auditing many checkpoints against one policy."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

from symverify.algebra.notation import format_images
from symverify.budget import Progress
from symverify.errors import InputError
from symverify.files import PathLike, write_atomically
from symverify.jobs.policy import Policy, read_policy
from symverify.jobs.verification import verify
from symverify.reporting.digest import failures, shorten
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
    with _workers(executor, paths) as pool:
        futures = [pool.submit(_examine, replace(rules, checkpoints=batch)) for batch in batches]
        try:
            for batch, future in zip(batches, futures):
                try:
                    results = future.result()
                except Exception as error:
                    cause = (
                        "its worker was killed"
                        if isinstance(error, BrokenExecutor)
                        else repr(error)
                    )
                    results = [
                        (Finding(path.as_posix(), "error", f"not audited: {cause}."), {})
                        for path in batch
                    ]
                findings += [_written(finding, texts) for finding, texts in results]
                if progress:
                    progress(f"audited {len(findings):,} of {len(paths):,}")
        finally:
            for future in futures:
                future.cancel()
    return Audit(tuple(findings), rules.reports)


class _InPlace(Executor):
    """Runs each task when its result is asked for, so that Ctrl-C stops it at once."""

    def submit(self, function, /, *arguments):  # type: ignore[no-untyped-def]
        return SimpleNamespace(result=partial(function, *arguments), cancel=bool)


@contextmanager
def _workers(given: Executor | None, paths: tuple[Path, ...]) -> Iterator[Executor]:
    size = sum(path.stat().st_size for path in paths if path.exists())
    if given or len(paths) == 1 or (len(paths) < _WORTH_WORKERS and size < _WORTH_WORKERS_BYTES):
        yield given or _InPlace()
        return
    import loky

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pool = loky.ProcessPoolExecutor(min(len(paths), loky.cpu_count()), env=one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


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
    was, now = (
        {op.name: format_images(op.images) for op in r.operators} for r in (approved, report)
    )
    changes = [
        f"{name} was {shorten(was.get(name, 'absent'), 60)}, now {shorten(now.get(name, 'absent'), 60)}"
        for name in was | now
        if was.get(name) != now.get(name)
    ]
    if approved.slots != report.slots:
        changes.append(f"the slots were {approved.slots}, now {report.slots}")
    if changes and finding.verdict != "refuted":
        finding = replace(
            finding, verdict="refuted", reason="It differs from the approved operators."
        )
    before, after = _figures(approved), _figures(report)
    changes += [
        f"{key} was {before[key]}, now {after[key]}" for key in before if before[key] != after[key]
    ]
    return replace(finding, changes=tuple(changes))


def _figures(report: Report) -> dict[str, object]:
    return {
        "the order": report.group and shorten(report.group.order, 40),
        "the leak": f"{max((operator.leak for operator in report.operators), default=0):.1e}",
        "the safe depth": report.safe_depth,
    }


def _written(finding: Finding, texts: dict[Path, str]) -> Finding:
    try:
        for path, text in texts.items():
            write_atomically(path, text)
    except InputError as error:
        return replace(finding, verdict="error", reason=f"{finding.reason} {error}".strip())
    return replace(finding, reports=tuple(path.as_posix() for path in texts))

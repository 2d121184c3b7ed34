"""Auditing many checkpoints against one policy."""

from bisect import bisect_left
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from symverify.algebra.presentations.presentation import Presentation
from symverify.api.advice import repair_command
from symverify.api.approval import Approved, changed_figures, held_to, read_approved
from symverify.api.policy import Policy, read_policy
from symverify.api.report_folder import clear, earlier_reports
from symverify.api.verification import verify
from symverify.api.workers import started
from symverify.budget import Progress
from symverify.errors import InputError, OutOfBudget, blaming
from symverify.io.files import PathLike, read_bytes, write_atomically
from symverify.io.shards import checkpoints_among, files_of, folders_passed_over
from symverify.numerics.precision import allow_products, float32_products
from symverify.render.digest import failures
from symverify.render.formats import renderer_for
from symverify.report import Report, depth_limit
from symverify.spelling import speaking
from symverify.subjects.modules.settings import ConserveSettings
from symverify.subjects.permutations.multiplication_tables import EXTENSIONS
from symverify.subjects.permutations.specification import read_presentation
from symverify.subjects.sequences.findings import SequenceReport
from symverify.subjects.symmetries.settings import NamedSymmetrySettings

Outcome = Literal["refuted", "error", "unknown", "proved"]

_WORTH_WORKERS = 16
_WORTH_WORKERS_BYTES = 2**22
_BATCH = 8


@dataclass(frozen=True)
class Finding:
    """One checkpoint's outcome, why it failed if it did, and how its figures have changed.

    `conditions` say what the verdict covers and assumes, apart from `safe_depth`, which counts
    `depth_unit`s. A sequence model has a `rank` by safe depth, unless more than its length is at
    fault, and may have a failing word of `failing_length`. `repair` is the command that would mend it.
    """

    checkpoint: str
    verdict: Outcome
    reason: str = ""
    safe_depth: int | None = None
    changes: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    depth_unit: str = Report.depth_unit
    failing_length: int | None = None
    rank: int | None = None
    repair: str | None = None


@dataclass(frozen=True)
class _Standard:
    """What each checkpoint is held to, read once. A table is read beside each one's names."""

    policy: Policy
    presentation: Presentation | Path | None
    approved: Approved | None
    products: str


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]
    reports: Path

    @property
    def verdict(self) -> Outcome:
        found = {finding.verdict for finding in self.findings}
        worst_first: tuple[Outcome, ...] = ("refuted", "error", "unknown", "proved")
        return next(outcome for outcome in worst_first if outcome in found)

    @property
    def scope(self) -> list[str]:
        """What the checkpoints that are proved all reach, and what any of them assumes."""
        proved = [finding for finding in self.findings if finding.verdict == "proved"]
        depths = (finding.safe_depth for finding in proved if finding.safe_depth is not None)
        assumed = dict.fromkeys(text for finding in proved for text in finding.conditions)
        unit = proved[0].depth_unit if proved else Report.depth_unit
        return [*depth_limit(min(depths, default=None), unit), *assumed]

    @property
    def ranking(self) -> list[Finding]:
        """The sequence models that have a rank, with the longest proved length first."""
        return sorted((f for f in self.findings if f.rank), key=lambda f: f.rank or 0)

    def __bool__(self) -> bool:
        return self.verdict == "proved"


def audit(
    policy: PathLike = "symverify.toml",
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    reserved: Iterable[PathLike] = (),
) -> Audit:
    """Verify every checkpoint that `policy` names, and replace their reports.

    The work goes to `executor`, whose workers must see the same files, or else to every core.
    `reserved` are files that the caller will write; none may be an input or a report.
    """
    rules, findings = read_policy(policy), []
    with blaming(policy):
        paths = _prepare(rules, reserved)
        standard = _standard(rules)
    size = _BATCH if len(paths) > _BATCH * _WORTH_WORKERS else 1
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    tasks = [partial(_examine, standard, batch) for batch in batches]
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
    return Audit(_ranked(findings), rules.reports)


def _ranked(findings: list[Finding]) -> tuple[Finding, ...]:
    """Each one that has a rank was ranked alone. Equal depths share a place."""
    depths = sorted(-(finding.safe_depth or 0) for finding in findings if finding.rank)
    return tuple(
        replace(f, rank=1 + bisect_left(depths, -(f.safe_depth or 0))) if f.rank else f
        for f in findings
    )


def _prepare(policy: Policy, reserved: Iterable[PathLike]) -> list[Path]:
    """The checkpoints. Their old reports go even if a pattern now matches nothing."""
    earlier = earlier_reports(policy)
    written = {report.resolve() for report in earlier}
    matched = {
        pattern: [path for path in policy.matches(pattern) if path.resolve() not in written]
        for pattern in policy.patterns
    }
    chosen = {pattern: checkpoints_among(found) for pattern, found in matched.items()}
    paths = list(chain(*chosen.values()))
    paths += folders_passed_over(chain(*matched.values()), paths)
    paths = list({path.resolve(): path for path in paths}.values())
    clear(policy, paths, earlier, reserved)
    for pattern, found in chosen.items():
        if not found:
            raise InputError(f"no checkpoint matches {pattern!r}.")
    return paths


def _standard(policy: Policy) -> _Standard:
    given: Any = policy.presentation
    is_table = isinstance(given, Path) and given.suffix.lower() in EXTENSIONS
    presentation = given if given is None or is_table else read_presentation(given)
    if isinstance(machine := policy.options.get("machine"), Path):
        with blaming(machine):
            read_bytes(machine)  # a missing file is the policy's fault, and no checkpoint's
    approved = read_approved(policy.approved) if policy.approved else None
    return _Standard(policy, presentation, approved, float32_products())


def _worth_processes(paths: list[Path]) -> bool:
    size = sum(file.stat().st_size for path in paths for file in files_of(path) if file.is_file())
    return len(paths) >= _WORTH_WORKERS or (len(paths) > 1 and size >= _WORTH_WORKERS_BYTES)


def _examine(standard: _Standard, paths: list[Path]) -> list[tuple[Finding, dict[Path, str]]]:
    """Each checkpoint's finding, and the text of each of its reports."""
    if standard.products != "float32":
        allow_products(standard.products)
    results: list[tuple[Finding, dict[Path, str]]] = []
    for path in paths:
        try:
            with speaking("policy"):
                results.append(_examined(standard, path))
        except (InputError, OutOfBudget) as error:
            reason = str(error).removeprefix(f"{path}: ").replace("\n", " ")
            outcome: Outcome = "error" if isinstance(error, InputError) else "unknown"
            results.append((Finding(path.as_posix(), outcome, reason), {}))
    return results


def _examined(standard: _Standard, path: Path) -> tuple[Finding, dict[Path, str]]:
    policy, approved = standard.policy, standard.approved
    report: Report
    changes: list[str] = []
    if policy.job == "conserve":
        from symverify.subjects.modules.prove import conserve

        report = conserve(path, ConserveSettings.of(policy.options, "conserve"))
    elif policy.job == "equivariance":
        from symverify.subjects.symmetries.prove import prove_named

        report = prove_named(path, NamedSymmetrySettings.of(policy.options, policy.job))
    else:
        report = verified = verify(path, standard.presentation, **policy.options)
        if approved:
            report, changes = held_to(approved, verified), changed_figures(approved, verified)
    command = repair_command(report, [path], policy.presentation, policy.options)
    finding = Finding(
        path.as_posix(),
        report.verdict,
        "".join(failures(report.worded_claims)[:1]),
        report.proved_depth,
        tuple(changes),
        conditions=tuple(report.conditions),
        depth_unit=report.depth_unit,
        repair=command,
    )
    if isinstance(report, SequenceReport) and report.tracking and report.safe_depth is not None:
        # A network that tracks the wrong group for ever must not come first.
        is_wrong = any(c.verdict != "proved" and c.kind != "drift" for c in report.claims)
        length = len(report.tracking.failing_word or ()) or None
        finding = replace(finding, failing_length=length, rank=None if is_wrong else 1)
    targets = (policy.report_path(path, extension) for extension in policy.formats)
    page = replace(report.page(), command=command)
    return finding, {target: renderer_for(target)(page) for target in targets}


def _written(finding: Finding, texts: dict[Path, str]) -> Finding:
    try:
        for path, text in texts.items():
            write_atomically(path, text)
    except InputError as error:
        return replace(finding, verdict="error", reason=f"{finding.reason} {error}".strip())
    return replace(finding, reports=tuple(path.as_posix() for path in texts))

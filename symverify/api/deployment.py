"""Exporting proved operators, and asserting in tests that operators are proved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from symverify.api.verification import verify
from symverify.budget import Progress
from symverify.claims.claim import Claim, worst
from symverify.errors import Incomplete, InputError, Refuted, count, no_effect
from symverify.io.files import PathLike, write_atomically
from symverify.io.matrix_files import matrix_writer_for
from symverify.numerics.formats import FORMATS
from symverify.render.digest import by_urgency, failures
from symverify.report import Report
from symverify.settings import Constraint, Dtype, Orientation, number
from symverify.signatures import GivenMachine, Operator, Operators, Presented, job, settings_among
from symverify.spelling import option
from symverify.subjects import Kind
from symverify.subjects.matrices.findings import MatrixReport
from symverify.subjects.permutations.findings import AlgebraicReport, PermutationReport
from symverify.subjects.sequences.findings import SequenceReport

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from symverify.learned.exact_executor import ExactExecutor
    from symverify.learned.exact_tagger import ExactTagger

_FEATURE_AXES = number("a whole number from 0 to 6", 0, 6, whole=True)


def _report(
    operators: Operators | Report, given: dict[str, Any], progress: Progress | None
) -> Report:
    if not isinstance(operators, Report):
        return verify(operators, **given, progress=progress)
    if given:
        raise TypeError("a report is already verified; pass the operators to ask for more")
    return operators


@job
def export(
    operators: Operators | Report,
    path: PathLike | None = None,
    presentation: Presented | None = None,
    *,
    feature_axes: int = 0,
    relations_only: bool | None = None,
    bind: Mapping[str, str] | None = None,
    define: str | Sequence[str] | None = None,
    claims: str | Sequence[str] | None = None,
    intended: Mapping[str, Operator] | None = None,
    interval_system: bool | None = None,
    mass_tolerance: float | None = None,
    depth: int | None = None,
    tolerance: float | None = None,
    dtype: Dtype | None = None,
    command_noise: float | None = None,
    machine: GivenMachine | None = None,
    embeddings: bool | None = None,
    elements: str | Sequence[str] | None = None,
    kind: Kind | None = None,
    orientation: Orientation | None = None,
    snap_tolerance: float | None = None,
    controller: Literal["mlp"] | None = None,
    model: str | None = None,
    constraint: Constraint | None = None,
    logits: bool | None = None,
    key: str | None = None,
    axis: int | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> ExactExecutor | ExactTagger | dict[str, NDArray[Any]]:
    """Verify `operators`, or take their report, and return their exact executor.

    It is written to `path` if that is given. Raises `Refuted` or `OutOfBudget`, and writes nothing,
    unless every claim is proved but those on how the stored floats drift, which an export replaces.
    Matrices in any basis give the corrected ones, by name.
    A .pt2 or .onnx file takes states with `feature_axes` after the slots.
    A sequence model gives its machine, as an exact tagger.
    """
    given = settings_among(locals(), "path", "feature_axes")
    feature_axes = _FEATURE_AXES.checked("feature_axes", feature_axes)
    if feature_axes and not path:
        raise InputError(f"{option('feature_axes')} is for a file. The executor itself takes any.")
    if path:
        is_matrix = isinstance(operators, MatrixReport) or kind == "matrix"
        require_export_name(path, is_matrix=is_matrix)
    report = _report(operators, given, progress)
    needed = [claim for claim in report.worded_claims if not _is_drift(claim, report)]
    if worst(needed) != "proved":
        failed = by_urgency(needed)[0].claim
        refusal = Refuted if failed.verdict == "refuted" else failed.why_unknown
        raise refusal(
            f"{report.title} did not verify, so nothing was exported. {failures(needed)[0]}"
        )
    if isinstance(report, SequenceReport):
        if feature_axes:
            raise no_effect("feature_axes", "a tagger", ())
        return _tagger(report, path)
    if isinstance(report, MatrixReport):
        if feature_axes:
            raise no_effect("feature_axes", "matrices", ())
        return _corrected(report, path)
    from symverify.learned.exact_executor import ExactExecutor
    from symverify.learned.executor_files import writer_for

    if not (isinstance(report, PermutationReport) and report.is_gather):
        raise InputError(
            "only permutations, as a gather, matrices and sequence models can be exported."
        )
    executor = ExactExecutor(report.action.names, report.action.images)
    if path:
        only_products = "matmul_precision" in report.settings
        held = report.drift.dtype if report.drift and not only_products else "float32"
        write_atomically(
            path, writer_for(path)(executor, held.replace("tf32", "float32"), feature_axes)
        )
    return executor


def require_export_name(path: PathLike, *, is_matrix: bool) -> None:
    """Refuse, before any work, a name whose extension no writer takes."""
    if is_matrix:
        matrix_writer_for(path)
    else:
        from symverify.learned.executor_files import writer_for

        writer_for(path)


def _is_drift(claim: Claim, report: Report) -> bool:
    """Whether it only says how long the floats keep to what is exported.

    Nothing else ties a sequence model to a machine that was given, so that claim is then needed.
    """
    return claim.kind == "drift" and isinstance(report, AlgebraicReport) and report.is_exact


def _corrected(report: MatrixReport, path: PathLike | None) -> dict[str, NDArray[Any]]:
    """In float64. The file has the format of the stored matrices."""
    exact = report.exact_matrices
    found = dict(
        zip(report.action.names, exact.mT if report.settings["orientation"] == "row" else exact)
    )
    if path:
        dtype = report.stored.dtype.removeprefix("complex ").replace("exact", "float32")
        write_atomically(path, matrix_writer_for(path)(found, dtype))
    return found


def _tagger(report: SequenceReport, path: PathLike | None) -> ExactTagger:
    """The model must have been proved to take every transition that the tagger has."""
    import torch

    from symverify.learned.exact_tagger import ExactTagger
    from symverify.learned.tagger_files import tagger_writer_for

    if not (found := report.followed):
        raise Incomplete(
            f"{report.title} is proved for {count(report.safe_depth or 0, 'token')}, too few to take "
            f"every transition of the machine, so nothing was exported. Raise {option('depth')}."
        )
    tagger = ExactTagger(found.names, found.moves, found.outputs, report.classes)
    tagger.to(getattr(torch, FORMATS[found.dtype].storage))
    if path:
        write_atomically(path, tagger_writer_for(path)(tagger))
    return tagger


@job
def assert_proved(
    operators: Operators | Report,
    presentation: Presented | None = None,
    *,
    relations_only: bool | None = None,
    bind: Mapping[str, str] | None = None,
    define: str | Sequence[str] | None = None,
    claims: str | Sequence[str] | None = None,
    intended: Mapping[str, Operator] | None = None,
    interval_system: bool | None = None,
    mass_tolerance: float | None = None,
    depth: int | None = None,
    tolerance: float | None = None,
    dtype: Dtype | None = None,
    command_noise: float | None = None,
    machine: GivenMachine | None = None,
    embeddings: bool | None = None,
    elements: str | Sequence[str] | None = None,
    kind: Kind | None = None,
    orientation: Orientation | None = None,
    snap_tolerance: float | None = None,
    controller: Literal["mlp"] | None = None,
    model: str | None = None,
    constraint: Constraint | None = None,
    logits: bool | None = None,
    key: str | None = None,
    axis: int | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> Report:
    """Verify `operators`, or take a report, and fail a test with the witnesses unless all is proved."""
    report = _report(operators, settings_among(locals()), progress)
    __tracebackhide__ = True
    if not report:
        raise AssertionError("\n".join([*failures(report.worded_claims), *report.notes]))
    return report

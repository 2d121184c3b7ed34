"""Exporting proved operators, and asserting in tests that operators are proved."""

from typing import TYPE_CHECKING, Any

from symverify.api.verification import verify
from symverify.errors import InputError, Refuted
from symverify.io.files import PathLike, write_atomically
from symverify.render.digest import by_urgency, failures
from symverify.report import Report
from symverify.settings import number
from symverify.subjects.permutations.findings import PermutationReport

if TYPE_CHECKING:
    from symverify.learned.exact_executor import ExactExecutor

_FEATURE_AXES = number("a whole number from 0 to 6", 0, 6, whole=True)


def _report(operators: Any, presentation: Any, options: dict[str, Any]) -> Report:
    if not isinstance(operators, Report):
        return verify(operators, presentation, **options)
    if presentation is not None or options:
        raise TypeError("a report is already verified; pass the operators to ask for more")
    return operators


def export(
    operators: Any,
    path: PathLike | None = None,
    presentation: Any = None,
    *,
    feature_axes: int = 0,
    **options: Any,
) -> "ExactExecutor":
    """Verify `operators`, or take their report, and return their exact executor.

    It is written to `path` if that is given. Raises `Refuted` or `OutOfBudget`, and writes nothing,
    unless every claim is proved. A .pt2 or .onnx file takes states with `feature_axes` after the slots.
    """
    from symverify.learned.exact_executor import ExactExecutor
    from symverify.learned.executor_files import writer_for

    feature_axes = _FEATURE_AXES.checked("--feature-axes", feature_axes)
    if feature_axes and not path:
        raise InputError("feature_axes is for a file. The executor itself takes any.")
    write = writer_for(path) if path else None
    report = _report(operators, presentation, options)
    if not report:
        failed = by_urgency(report.claims)[0].claim
        refusal = Refuted if failed.verdict == "refuted" else failed.why_unknown
        raise refusal(
            f"{report.title} did not verify, so nothing was exported. {failures(report.claims)[0]}"
        )
    if not (isinstance(report, PermutationReport) and report.is_gather):
        raise InputError("only permutations can be exported as a gather.")
    executor = ExactExecutor(report.action.names, report.action.images)
    if path and write:
        only_products = "matmul_precision" in report.settings
        dtype = report.drift.dtype if report.drift and not only_products else "float32"
        write_atomically(path, write(executor, dtype.replace("tf32", "float32"), feature_axes))
    return executor


def assert_proved(operators: Any, presentation: Any = None, **options: Any) -> Report:
    """Verify `operators`, or take a report, and fail a test with the witnesses unless all is proved."""
    __tracebackhide__ = True
    report = _report(operators, presentation, options)
    if not report:
        raise AssertionError("\n".join([*failures(report.claims), *report.notes]))
    return report

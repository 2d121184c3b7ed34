"""The main job: read, snap, prove, report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from symverify import subjects
from symverify.budget import Progress
from symverify.operators.findings import OperatorReport
from symverify.settings import Constraint, Dtype, Executed, Orientation, one_of
from symverify.signatures import GivenMachine, Operator, Operators, Presented, job, settings_among
from symverify.spelling import option
from symverify.subjects import Kind
from symverify.subjects.permutations.findings import PermutationReport


def settings_for(given: Mapping[str, Any]) -> Executed:
    """The settings of the kind that `given` names."""
    kind = one_of(Kind).checked("kind", given.get("kind", subjects.DEFAULT_KIND))
    own: type[Executed] = subjects.part(subjects.BY_KIND[kind], "settings").BY_KIND[kind]
    return own.of(given, option("kind", kind))


@job
def verify(
    operators: Operators,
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
) -> OperatorReport:
    """Prove what `operators` do, and that they generate `presentation` if one is given.

    `operators` is a path or a list of paths, a Torch module, a tensor or array, or a mapping from
    names to matrices, image lists or cycles. `presentation` is a library name, a file, text or a
    multiplication table. The keywords are the command line's options, with its defaults. One
    that would have no effect is an error.

    >>> verify({"AB": "(1,2)", "BC": "(2,3)"}, "S3").verdict
    'proved'
    """
    settings = settings_for(settings_among(locals(), "presentation"))
    subject = subjects.part(subjects.BY_KIND[settings.kind], "prove")
    meter = settings.meter(progress)
    report: OperatorReport = subject.verify(operators, presentation, settings, meter)
    if isinstance(report, PermutationReport) and report.claims[0].verdict == "refuted":
        from symverify.subjects.matrices.hints import with_matrix_hint

        return with_matrix_hint(report, meter)
    return report

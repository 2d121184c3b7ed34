"""Turning a model that is not proved into one that is, and watching for that while it trains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from symverify import subjects
from symverify.api.verification import settings_for
from symverify.budget import Progress
from symverify.errors import OutOfBudget
from symverify.io.files import PathLike
from symverify.operators.findings import OperatorReport
from symverify.settings import Constraint, Dtype, Orientation
from symverify.signatures import GivenMachine, Operator, Operators, Presented, job, settings_among
from symverify.subjects import Kind

if TYPE_CHECKING:
    from symverify.learned.examples import Examples

REPAIR_SECONDS = 120.0
_CHECK_SECONDS = 2.0
_WITH_QUICK_ANSWERS = ("permutations", "sequences")


@dataclass(frozen=True)
class Repair:
    """`repaired` is a new module, or new arrays in the input's layout. `report` proves it."""

    repaired: Any
    report: OperatorReport
    before: OperatorReport


@job
def repair(
    operators: Operators,
    path: PathLike | None = None,
    presentation: Presented | None = None,
    *,
    data: Examples | PathLike | None = None,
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
) -> Repair:
    """Change a copy of `operators` until `verify` proves it, and write it to `path` in the same layout.

    A controller is sharpened until it is right at `depth`, or else at any depth. `intended` permutations,
    or examples as `data`, correct what it learned wrongly. A recurrent network is fine-tuned to its
    `machine`, and matrices become the nearest exact ones. Raises `Refuted` or `OutOfBudget`, and writes
    nothing, unless the result is proved.
    """
    given = settings_among(locals(), "path", "presentation", "data")
    from symverify.api.mending import mended

    settings = settings_for({"max_seconds": REPAIR_SECONDS} | given)
    return Repair(*mended(operators, path, presentation, data, settings, settings.meter(progress)))


@job
def is_proved(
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
) -> bool:
    """Whether `verify` proves it, within 2 s by default. It is cheap enough to call after each epoch.

    With no `depth` that means at any that rounding allows, but dense matrices then need only snap. False is
    no refutation: it gives up early on a sequence model that has no small invariant.
    """
    settings = settings_for(
        {"max_seconds": _CHECK_SECONDS} | settings_among(locals(), "presentation")
    )
    folder, meter = subjects.BY_KIND[settings.kind], settings.meter(progress)
    try:
        if folder in _WITH_QUICK_ANSWERS and not subjects.part(folder, "soon").is_soon_proved(
            operators, settings, meter
        ):
            return False
        report = subjects.part(folder, "prove").verify(
            operators, presentation, settings, settings.meter(progress)
        )
    except OutOfBudget:
        return False
    return report.is_enough(settings)

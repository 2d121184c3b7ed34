"""Turning a model that is not proved into one that is, and watching for that while it trains."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from symverify import subjects
from symverify.api.verification import settings_for
from symverify.budget import Budget, Meter, Progress
from symverify.errors import Incomplete, InputError, OutOfBudget, Refuted
from symverify.io.files import PathLike, require_writable, write_atomically
from symverify.io.shards import files_of
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.findings import OperatorReport, RepairRecord, Standing
from symverify.operators.read import paths_in
from symverify.render.digest import failures
from symverify.settings import Constraint, Dtype, Executed, Orientation
from symverify.signatures import GivenMachine, Operator, Operators, Presented, job, settings_among
from symverify.spelling import option
from symverify.subjects import Kind

if TYPE_CHECKING:
    from symverify.learned.examples import Examples
    from symverify.operators.holding import Held

REPAIR_SECONDS = 120.0
_CHECK_SECONDS = 2.0
_FIRST_SHARE = 0.08  # of the time, for verifying the input
_REPAIRABLE = ("permutations", "matrices", "sequences")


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
    from symverify.operators.holding import hold

    settings = settings_for({"max_seconds": REPAIR_SECONDS} | given)
    folder, meter = subjects.BY_KIND[settings.kind], settings.meter(progress)
    if folder not in _REPAIRABLE:
        raise InputError(f"{option('kind', settings.kind)} has no exact form to repair towards.")
    output = None if path is None else Path(path)
    if output:
        named = [own for own in (presentation, data, machine) if isinstance(own, str | Path)]
        require_writable(
            output, (*named, *(x for own in paths_in(operators) for x in files_of(own)))
        )
    verify, mending = subjects.part(folder, "prove").verify, subjects.part(folder, "repair")
    before = verify(operators, presentation, settings, meter.share(_FIRST_SHARE))
    if data is not None:
        settings = _with_data(mending, settings, before, data)
        before = verify(operators, presentation, settings, meter.share(_FIRST_SHARE))
    held = hold(operators, output, settings)
    first, last = held.numbers(), before
    is_mended = _is_enough(before, settings) and folder != "matrices"
    try:
        ways = (
            ["nothing was needed"]
            if is_mended
            else mending.mend(held, before, presentation, settings, meter)
        )
        for way in ways:
            record = RepairRecord(
                way=way, moved=_moved(first, held.numbers()), before=Standing.of(before)
            )
            last = _written(
                held,
                output,
                settings,
                lambda x: verify(x, presentation, settings, _for_verifying(meter)),
            )
            if _is_enough(last, settings):
                report = last.model_copy(update={"repair": record})
                return Repair(held.content if held.module is None else held.module, report, before)
        raise Incomplete("no change that was tried gave a proof.")
    except (Refuted, OutOfBudget) as reason:
        reached = "" if last is before else f" The last try {_how_far(last)}"
        raise type(reason)(
            f"{before.title} was not repaired, so nothing was written: {reason}{reached}"
        ) from None


def _with_data(mending: Any, settings: Executed, before: OperatorReport, data: Any) -> Executed:
    from symverify.learned.example_files import read_examples
    from symverify.learned.examples import Examples

    if not hasattr(mending, "with_examples"):
        raise InputError(
            f"{option('data')} would have no effect on {option('kind', settings.kind)}. Leave it out."
        )
    found: Executed = mending.with_examples(
        settings, before, data if isinstance(data, Examples) else read_examples(data)
    )
    return found


def _for_verifying(meter: Meter) -> Meter:
    """No more than `verify` has by default, so that it will prove the result too."""
    return meter.share(min(1, Budget.seconds / max(meter.seconds_left, 1e-9)))


def _is_enough(report: OperatorReport, settings: Executed) -> bool:
    """Rounding always limits the depth of matrices in another basis."""
    return bool(report) and (
        settings.depth is not None or settings.in_any_basis or report.safe_depth == NO_LIMIT
    )


def _how_far(report: OperatorReport) -> str:
    reached = f"is proved to a depth of {report.safe_depth or 0:,}."
    return reached if report else f"{reached} {failures(report.claims)[0]}"


def _moved(first: Any, last: Any) -> float:
    return float((last - first).norm() / first.norm().clamp(min=1e-300))


def _written(
    held: Held,
    output: Path | None,
    settings: Executed,
    verify: Callable[[Any], OperatorReport],
) -> OperatorReport:
    """The report on a draft of the file, which takes the name `output` only if that is enough."""
    if output is None:
        return verify(held.content if held.homes else held.value)
    draft = output.with_name(f".symverify-{secrets.token_hex(8)}{output.suffix}")
    try:
        write_atomically(draft, data := held.stored_in(output))
        is_loaded = held.module is not None and not held.homes
        report = verify(held.loaded_from(draft) if is_loaded else draft)
    finally:
        draft.unlink(missing_ok=True)
    if _is_enough(report, settings):
        write_atomically(output, data)
    inputs = [
        replace(x, name=output.as_posix()) if x.name == draft.as_posix() else x
        for x in report.inputs
    ]
    return report.model_copy(
        update={
            "inputs": inputs,
            "title": report.title.replace(draft.as_posix(), output.as_posix()),
        }
    )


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

    With no `depth` that means at any depth. False is no refutation: it gives up early on a sequence
    model that has no small invariant.
    """
    settings = settings_for(
        {"max_seconds": _CHECK_SECONDS} | settings_among(locals(), "presentation")
    )
    folder, meter = subjects.BY_KIND[settings.kind], settings.meter(progress)
    try:
        if folder == "sequences" and not subjects.part(folder, "soon").is_soon_proved(
            operators, settings, meter
        ):
            return False
        report = subjects.part(folder, "prove").verify(
            operators, presentation, settings, settings.meter(progress)
        )
    except OutOfBudget:
        return False
    return _is_enough(report, settings)

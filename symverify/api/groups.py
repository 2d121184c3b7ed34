"""Questions about the group that operators generate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from symverify.algebra.cosets.discovery import find_presentation
from symverify.algebra.notation.cycles import read_permutation
from symverify.algebra.permutations.group import generate
from symverify.algebra.presentations.presentation import Presentation
from symverify.api.actions import action_of
from symverify.budget import Progress
from symverify.errors import Inconsistent, Refuted
from symverify.settings import Constraint, Orientation
from symverify.signatures import Operator, Operators, job, settings_among
from symverify.subjects.permutations.settings import GroupSettings
from symverify.subjects.permutations.snapped import snapped


@job
def group_order(
    operators: Operators,
    *,
    kind: Literal["permutation", "signed", "matrix"] | None = None,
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
) -> int:
    """The order of the group that `operators` generate.

    >>> group_order(["(1,2)", "(1,2,3,4,5)"])
    120
    """
    settings = GroupSettings.of(settings_among(locals()), "group_order")
    meter = settings.meter()
    return generate(action_of(operators, settings, meter).images, meter).order


@job
def is_member(
    operators: Operators,
    target: Operator,
    *,
    kind: Literal["permutation", "signed", "matrix"] | None = None,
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
) -> bool:
    """Whether some word in `operators` equals `target`: a permutation, or for matrices a word or a matrix."""
    settings = GroupSettings.of(settings_among(locals(), "target"), "is_member")
    meter = settings.meter()
    if settings.in_any_basis:
        from symverify.subjects.matrices.elements import element_of, snap_matrices

        found = snap_matrices(operators, settings, meter)
        try:
            element_of(target, found, settings, meter)
        except Refuted:
            return False
        return True
    action = snapped(operators, settings, meter, target).action
    images = read_permutation(target, action.degree, gather=settings.orientation == "row")
    return images in generate(action.images, meter)


@job
def present(
    operators: Operators,
    *,
    kind: Literal["permutation", "signed", "matrix"] | None = None,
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
) -> Presentation:
    """A presentation of the group that `operators` generate, proved as `verify` would prove it."""
    settings = GroupSettings.of(settings_among(locals()), "present")
    from symverify.api.verification import verify

    meter = settings.meter(progress)
    action = action_of(operators, settings, meter)
    presentation = find_presentation(action, generate(action.images, meter).order, meter)
    seconds = meter.seconds_left
    meter.tick("proving the presentation")
    budget: dict[str, Any] = {"max_seconds": seconds, "max_megabytes": settings.max_megabytes}
    for claim in verify(action, presentation, progress=progress, **budget).claims:
        if claim.verdict == "refuted":
            raise Inconsistent(f"a presentation was found, yet it is false that {claim.statement}.")
        if claim.verdict == "unknown":
            raise claim.why_unknown(f"a presentation was found but not proved. {claim.detail}")
    return presentation

"""Questions about the group that operators generate."""

from typing import Any

from symverify.algebra.cosets.discovery import find_presentation
from symverify.algebra.notation.cycles import read_permutation
from symverify.algebra.permutations.group import generate
from symverify.algebra.presentations.presentation import Presentation
from symverify.budget import Progress
from symverify.errors import Inconsistent
from symverify.subjects.permutations.settings import GroupSettings
from symverify.subjects.permutations.snapped import snapped


def group_order(operators: Any, **options: Any) -> int:
    """The order of the group that `operators` generate.

    >>> group_order(["(1,2)", "(1,2,3,4,5)"])
    120
    """
    settings = GroupSettings.of(options, "group_order")
    meter = settings.meter()
    return generate(snapped(operators, settings, meter).action.images, meter).order


def is_member(operators: Any, target: Any, **options: Any) -> bool:
    """Whether some word in `operators` equals the permutation `target`."""
    settings = GroupSettings.of(options, "is_member")
    meter = settings.meter()
    action = snapped(operators, settings, meter, target).action
    images = read_permutation(target, action.degree, gather=settings.orientation == "row")
    return images in generate(action.images, meter)


def present(operators: Any, *, progress: Progress | None = None, **options: Any) -> Presentation:
    """A presentation of the group that `operators` generate, proved as `verify` would prove it."""
    from symverify.api.verification import verify

    settings = GroupSettings.of(options, "present")
    meter = settings.meter(progress)
    action = snapped(operators, settings, meter).action
    presentation = find_presentation(action, generate(action.images, meter).order, meter)
    seconds = meter.seconds_left
    meter.tick("proving the presentation")
    budget = {"max_seconds": seconds, "max_megabytes": settings.max_megabytes}
    for claim in verify(action, presentation, progress=progress, **budget).claims:
        if claim.verdict == "refuted":
            raise Inconsistent(f"a presentation was found, yet it is false that {claim.statement}.")
        if claim.verdict == "unknown":
            raise claim.why_unknown(f"a presentation was found but not proved. {claim.detail}")
    return presentation

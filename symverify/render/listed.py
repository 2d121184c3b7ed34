"""How many operators a page lists."""

from collections.abc import Sequence

from symverify.render.report import OperatorRecord

_MOST_IMAGES = 2**19


def listed(operators: Sequence[OperatorRecord], most: int) -> Sequence[OperatorRecord]:
    """The first `most`, or fewer where they have so many slots that writing their cycles is slow."""
    return operators[: min(most, _MOST_IMAGES // len(operators[0].images))] if operators else []

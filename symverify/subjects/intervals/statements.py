"""The theorems about an interval system, and their witnesses. Points and intervals are numbered."""

from symverify.claims.claim import Certificate, Statement


class IntervalGroup(Statement):
    kind, about = "group", "exact"

    def __str__(self) -> str:
        return "the intervals form a group"


class Triangle(Certificate):
    points: list[int]


class IntervalsCompose(Statement):
    kind, about, certificates = "intervals", "exact", (Triangle,)

    def __str__(self) -> str:
        return "intervals compose"


class Departure(Certificate):
    point: int
    interval: int


class IntervalsUnique(Statement):
    kind, about, certificates = "intervals", "exact", (Departure,)

    def __str__(self) -> str:
        return "each point and interval lead to exactly one point"

"""The theorems about an interval system, and their witnesses. Points and intervals are numbered."""

from dataclasses import dataclass

from symverify.claims.claim import Certificate, Statement


@dataclass(frozen=True)
class IntervalGroup(Statement):
    kind, about = "group", "exact"

    def __str__(self) -> str:
        return "the intervals form a group"


@dataclass(frozen=True)
class Triangle(Certificate):
    points: list[int]


@dataclass(frozen=True)
class IntervalsCompose(Statement):
    kind, about, certificates = "intervals", "exact", (Triangle,)

    def __str__(self) -> str:
        return "intervals compose"


@dataclass(frozen=True)
class Departure(Certificate):
    point: int
    interval: int


@dataclass(frozen=True)
class IntervalsUnique(Statement):
    kind, about, certificates = "intervals", "exact", (Departure,)

    def __str__(self) -> str:
        return "each point and interval lead to exactly one point"

"""Lewin's two axioms, on tables.

docs/soundness/arithmetic.md gives the argument.
"""

from collections.abc import Sequence

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.algebra.presentations.multiplication import group_fault
from symverify.claims.claim import Claim
from symverify.errors import count
from symverify.subjects.intervals.statements import (
    Departure,
    IntervalGroup,
    IntervalsCompose,
    IntervalsUnique,
    Triangle,
)


def prove_table_intervals(
    points: Sequence[object], elements: Sequence[object], table: Images, intervals: Images
) -> list[Claim]:
    """Decide the axioms by testing cases. `intervals[s, t]` is an element's number.

    In a group, the cases that start at one point r give `int(s, t) = int(r, s)^-1 * int(r, t)`,
    and so all the others.
    """
    is_group = IntervalGroup()
    fault = group_fault(table)
    claims = [
        is_group.refuted(f"Counting elements from 0, {fault}.") if fault else is_group.proved()
    ]
    composes = IntervalsCompose().proved(
        f"It holds in {count(len(points) ** 3, 'case')}, which is all."
    )
    for r, row in enumerate(intervals if fault else intervals[:1]):
        if len(broken := np.argwhere(table[row[:, None], intervals] != row)):
            s, t = broken[0].tolist()
            a, b, c = (points[index] for index in (r, s, t))
            composes = IntervalsCompose().refuted(
                f"int({a}, {b}) * int({b}, {c}) is {elements[table[row[s], intervals[s, t]]]}, "
                f"but int({a}, {c}) is {elements[row[t]]}.",
                Triangle([r, s, t]),
            )
            break
    arrivals = np.array([np.bincount(row, minlength=len(table)) for row in intervals])
    for s, i in np.argwhere(arrivals != 1)[:1].tolist():
        detail = f"From {points[s]}, the interval {elements[i]} leads to {count(arrivals[s, i], 'point')}."
        return [*claims, composes, IntervalsUnique().refuted(detail, Departure(s, i))]
    return [*claims, composes, IntervalsUnique().proved()]

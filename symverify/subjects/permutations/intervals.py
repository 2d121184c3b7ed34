"""The `intervals` claims: the two axioms of Lewin's generalized interval systems."""

from collections.abc import Sequence

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.permutations.images import Images, follow, orbits
from symverify.algebra.presentations.multiplication import group_fault
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import from_path, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim, Question
from symverify.errors import OutOfBudget

_COMPOSE = Question("intervals", "exact", "intervals compose")
_UNIQUE = Question("intervals", "exact", "each point and interval lead to exactly one point")


def prove_action_intervals(action: Action | None, order: int | None, meter: Meter) -> list[Claim]:
    """Decide the axioms where the interval from s to t is the element that takes s to t.

    There is exactly one such element for every pair if and only if the group is transitive and its
    order is the number of slots, and then both axioms hold because it acts. Otherwise there is no
    such interval function, which refutes both.
    """
    questions = (_COMPOSE, _UNIQUE)
    if action is None or order is None:
        return [
            q.unknown("this rests on the snap and the order, and one is not proved.")
            for q in questions
        ]
    found, first = orbits(action.images), slot_name(0, action.degree)
    if len(found) == 1 and order == action.degree:
        return [q.proved("The group acts simply transitively.") for q in questions]
    if len(found) > 1:
        other = slot_name(found[1][0], action.degree)
        return [
            q.refuted(f"No interval leads from {first} to {other}.", slot=int(found[1][0]))
            for q in questions
        ]
    try:
        words = _two_ways(action, meter)
    except OutOfBudget as reason:
        return [q.unknown(reason) for q in questions]
    detail = f"{words[0][:100]} and {words[1][:100]} differ, yet take {first} to the same point."
    return [q.refuted(detail, words=words) for q in questions]


def _two_ways(action: Action, meter: Meter) -> list[str]:
    """Two different elements that agree on slot 0. By Schreier's lemma, some edge shows them."""
    ball = Ball(np.array([0]), action.images, meter)
    ball.fill(action.degree)
    for (state, move), end in np.ndenumerate(ball.ends()):
        meter.tick("comparing intervals")
        paths = [*ball.path(state), move], ball.path(int(end))
        first, second = (follow(action.images, path, meter) for path in paths)
        if (first != second).any():
            return [spell(from_path(action.names, path)) for path in paths]
    raise OutOfBudget("no witness was found.")


def prove_table_intervals(
    points: Sequence[object], elements: Sequence[object], table: Images, intervals: Images
) -> list[Claim]:
    """Decide the axioms by testing cases. `intervals[s, t]` is an element's number.

    In a group, the cases that start at one point r give `int(s, t) = int(r, s)^-1 * int(r, t)`,
    and so all the others.
    """
    is_group = Question("group", "exact", "the intervals form a group")
    fault = group_fault(table)
    claims = [
        is_group.refuted(f"Counting elements from 0, {fault}.") if fault else is_group.proved()
    ]
    composes = _COMPOSE.proved(f"All {len(points) ** 3:,} cases hold.")
    for r, row in enumerate(intervals if fault else intervals[:1]):
        if len(broken := np.argwhere(table[row[:, None], intervals] != row)):
            s, t = broken[0].tolist()
            a, b, c = (points[index] for index in (r, s, t))
            composes = _COMPOSE.refuted(
                f"int({a}, {b}) * int({b}, {c}) is {elements[table[row[s], intervals[s, t]]]}, "
                f"but int({a}, {c}) is {elements[row[t]]}.",
                points=[r, s, t],
            )
            break
    arrivals = np.array([np.bincount(row, minlength=len(table)) for row in intervals])
    for s, i in np.argwhere(arrivals != 1)[:1].tolist():
        detail = f"From {points[s]}, the interval {elements[i]} leads to {arrivals[s, i]} points."
        return [*claims, composes, _UNIQUE.refuted(detail, point=s, interval=i)]
    return [*claims, composes, _UNIQUE.proved()]

"""The `intervals` claims: the two axioms of Lewin's generalized interval systems."""

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.permutations.images import follow, orbits
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import from_path, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, NoPremise, OutOfBudget
from symverify.subjects.permutations.statements import ActionIntervals, TwoWays, Unreached


def prove_action_intervals(action: Action | None, order: int | None, meter: Meter) -> list[Claim]:
    """Decide the axioms where the interval from s to t is the element that takes s to t.

    There is exactly one such element for every pair if and only if the group is transitive and its
    order is the number of slots, and then both axioms hold because it acts. Otherwise there is no
    such interval function, which refutes both.
    """
    questions = ActionIntervals("compose"), ActionIntervals("unique")
    if action is None or order is None:
        return [
            q.unknown(NoPremise("this rests on the snap and the order, and one is not proved."))
            for q in questions
        ]
    found, first = orbits(action.images), slot_name(0)
    if len(found) == 1 and order == action.degree:
        return [q.proved("The group acts simply transitively.") for q in questions]
    if len(found) > 1:
        other = slot_name(found[1][0])
        return [
            q.refuted(f"No interval leads from {first} to {other}.", Unreached(int(found[1][0])))
            for q in questions
        ]
    try:
        words = _two_ways(action, meter)
    except OutOfBudget as reason:
        return [q.unknown(reason) for q in questions]
    detail = f"{words[0][:100]} and {words[1][:100]} differ, yet take {first} to the same point."
    return [q.refuted(detail, TwoWays(words)) for q in questions]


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
    raise Inconsistent("the group is larger than its orbit, yet no two elements agree on a slot.")

"""Claims about operators that may merge slots: the monoid's order, resets, and its presentation."""

from collections.abc import Callable

import numpy as np

from symverify.algebra import monoids
from symverify.algebra.cosets.abelianisation import Abelianisation, Character
from symverify.algebra.cosets.quotients import described
from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.permutations.images import follow
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Relation, from_path, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, Inconsistent, OutOfBudget, count
from symverify.exact import digits
from symverify.subjects.permutations.statements import (
    Count,
    LargerQuotient,
    MonoidOrder,
    NeverMeet,
    Presents,
    Reset,
    ResetWord,
)


def prove_monoid_order(action: Action, meter: Meter) -> tuple[Claim, int | None]:
    """Count the elements by listing them. Some operator merges slots, so this is no group."""
    try:
        order = len(monoids.elements(action.images, meter))
    except OutOfBudget as reason:
        return MonoidOrder(None).unknown(reason), None
    detail = "It is not a group, as some command cannot be undone. The identity is counted."
    return MonoidOrder(digits(order)).proved(detail, Count(digits(order))), order


def prove_reset(action: Action, meter: Meter) -> Claim:
    """Find a word that resets every slot, and replay it, or a pair of slots that never meets."""
    try:
        found = (
            (0, 1)
            if action.invertible and action.degree > 1
            else monoids.reset_word(action.images, meter)
        )
        replayed = isinstance(found, list) and not np.ptp(follow(action.images, found, meter))
    except OutOfBudget as reason:
        return Reset(None).unknown(reason)
    if isinstance(found, tuple):
        first, second = map(slot_name, found)
        detail = f"Nothing brings {first} and {second} together."
        return Reset(False).proved(detail, NeverMeet(list(found)))
    if not replayed:
        raise Inconsistent("the word that was found to reset the slots does not.")
    word = spell(from_path(action.names, found))
    return Reset(True).proved(f"{word[:200]} does.", ResetWord(word))


def decide_monoid(
    question: Presents, presentation: Presentation, action: Action, meter: Meter
) -> Claim:
    """The relations hold, so the presented monoid maps onto the generated one: compare their sizes.

    To refute, two words that are the same operator must differ in the enumerated monoid, or in its
    largest abelian group.
    """
    ball = monoids.elements(action.images, meter)

    def refutation(separating: Callable[[Relation], Action | Character | None]) -> Claim | None:
        for paths in monoids.collisions(ball, len(action.names)):
            meter.tick("looking for a larger quotient")
            left, right = (from_path(action.names, path) for path in paths)
            equation = Relation(left, right)
            if (quotient := separating(equation)) and action.satisfies([equation], meter):
                return question.refuted(
                    f"{equation} holds here, yet does not follow from the relations. "
                    "They generate a proper quotient.",
                    LargerQuotient(described(quotient), equation=str(equation)),
                )
        return None

    lattice = Abelianisation(presentation, meter)
    if not lattice.trivial and (claim := refutation(lambda r: lattice.separating(r.relator))):
        return claim
    presented = monoids.presented_monoid(presentation, meter.holding(ball.bytes))
    if presented.degree == len(ball):
        return question.proved(
            f"The relations allow {count(len(ball), 'element')}, and the generators reach that many."
        )
    if presented.satisfies(presentation.relations, meter) and (
        claim := refutation(lambda r: None if presented.satisfies([r], meter) else presented)
    ):
        return claim
    raise Incomplete("the presented monoid seems larger, but no witness was found.")

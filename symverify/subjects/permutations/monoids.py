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
from symverify.claims.claim import Claim, Question
from symverify.errors import OutOfBudget
from symverify.exact import brief, digits


def prove_monoid_order(action: Action, meter: Meter) -> tuple[Claim, int | None]:
    """Count the elements by listing them. Some operator merges slots, so this is no group."""
    try:
        order = len(monoids.elements(action.images, meter))
    except OutOfBudget as reason:
        return Question("order", "exact", "the generated monoid's order").unknown(reason), None
    question = Question(
        "order", "exact", f"the operators generate a monoid of order {brief(order)}"
    )
    detail = "It is not a group. The identity is counted."
    return question.proved(detail, order=digits(order)), order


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
        return Question("reset", "exact", "whether some word resets the slots").unknown(reason)
    if isinstance(found, tuple):
        first, second = (slot_name(slot, action.degree) for slot in found)
        question = Question("reset", "exact", "no word sends every slot to one slot")
        return question.proved(f"Nothing brings {first} and {second} together.", slots=list(found))
    question = Question("reset", "exact", "some word sends every slot to one slot")
    if not replayed:
        return question.unknown("the word that was found did not replay.")
    word = spell(from_path(action.names, found))
    return question.proved(f"{word[:200]} does.", word=word)


def decide_monoid(
    question: Question, presentation: Presentation, action: Action, meter: Meter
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
                    f"{equation} holds for the operators, yet does not follow from the relations. "
                    "They generate a proper quotient.",
                    equation=str(equation),
                    quotient=described(quotient),
                )
        return None

    lattice = Abelianisation(presentation, meter)
    if not lattice.trivial and (claim := refutation(lambda r: lattice.separating(r.relator))):
        return claim
    presented = monoids.presented_monoid(presentation, meter.holding(ball.bytes))
    if presented.degree == len(ball):
        return question.proved(
            f"The relations allow {brief(len(ball))} elements, and the operators reach them."
        )
    if presented.satisfies(presentation.relations, meter) and (
        claim := refutation(lambda r: None if presented.satisfies([r], meter) else presented)
    ):
        return claim
    raise OutOfBudget("the presented monoid seems larger, but no witness was found.")

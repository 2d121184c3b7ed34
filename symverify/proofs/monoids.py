"""Claims about operators that may merge slots: the monoid's order, resets, and its presentation."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from symverify.algebra import monoids
from symverify.algebra.abelianisation import Abelianisation
from symverify.algebra.action import Action
from symverify.algebra.ball import Ball
from symverify.algebra.notation import slot_name
from symverify.algebra.permutations import compose
from symverify.algebra.presentation import Presentation
from symverify.algebra.relators import Letters, TooLong, spelling
from symverify.algebra.words import Relation, from_letters, spell
from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.exact import brief, digits
from symverify.proofs.claim import Claim, Question

_MOST_DEFINED = 2_000_000


def prove_monoid_order(action: Action, meter: Meter) -> tuple[Claim, Ball | None]:
    """Count the elements by listing them. Some operator merges slots, so this is no group."""
    try:
        ball = monoids.elements(action.images, meter)
    except OutOfBudget as reason:
        return Question("order", "exact", "the generated monoid's order").unknown(reason), None
    question = Question(
        "order", "exact", f"the operators generate a monoid of order {brief(len(ball))}"
    )
    return question.proved(
        "It is not a group. The identity is counted.", order=digits(len(ball))
    ), ball


def prove_reset(action: Action, meter: Meter) -> Claim:
    """Find a word that resets every slot, and replay it, or a pair of slots that never meets."""
    try:
        found = (
            (0, 1)
            if action.invertible and action.degree > 1
            else monoids.reset_word(action.images, meter)
        )
    except OutOfBudget as reason:
        return Question("reset", "exact", "whether some word resets the slots").unknown(reason)
    if isinstance(found, tuple):
        first, second = (slot_name(slot, action.degree) for slot in found)
        question = Question("reset", "exact", "no word sends every slot to one slot")
        return question.proved(f"Nothing brings {first} and {second} together.", slots=list(found))
    question = Question("reset", "exact", "some word sends every slot to one slot")
    if np.ptp(compose(action.images[found], action.degree)):
        return question.unknown("the word that was found did not replay.")
    word = spell(from_letters((action.names[command], 1) for command in found))
    return question.proved(f"{word[:200]} does.", word=word)


def decide_monoid(
    question: Question, presentation: Presentation, action: Action, meter: Meter
) -> Claim:
    """The relations hold, so the presented monoid maps onto the generated one: compare their sizes.

    A generator that the relations invert gets a formal inverse. To refute, two words that are the
    same operator must differ in the enumerated monoid, or in its largest abelian group.
    """
    ball, names = monoids.elements(action.images, meter), action.names
    try:
        sides = map(
            spelling(names).of,
            chain.from_iterable((r.left, r.right) for r in presentation.relations),
        )
        rules = list(zip(sides, sides))
    except TooLong:
        raise OutOfBudget("a relation is too long to enumerate a monoid with.") from None
    inverted = {letter for rule in rules for side in rule for letter in side if letter & 1}
    rules += [(pair, ()) for x in inverted for pair in ((x, x - 1), (x - 1, x))]
    number = {x: index for index, x in enumerate([*range(0, 2 * len(names), 2), *inverted])}

    def numbered(word: Letters) -> list[int]:
        return [number[letter] for letter in word]

    def equalities() -> Iterator[Relation]:
        for pair in monoids.collisions(ball, len(names)):
            meter.tick("looking for a larger quotient")
            left, right = (from_letters((names[move], 1) for move in path) for path in pair)
            yield Relation(left, right)

    lattice = Abelianisation(presentation)
    witness = (
        None
        if lattice.trivial
        else next((r for r in equalities() if lattice.separating(r.relator)), None)
    )
    if witness is None:
        most = min(_MOST_DEFINED, meter.bytes // (100 + 40 * len(number)))
        table = monoids.presented_monoid(
            len(number), [(numbered(a), numbered(b)) for a, b in rules], most, meter
        )
        if table is None:
            raise OutOfBudget(
                f"enumerating the presented monoid did not end within {most:,} elements."
            )
        if table.shape[1] == len(ball):
            return question.proved(
                f"The relations allow {brief(len(ball))} elements, and the operators reach them."
            )
        larger = Action(names, table[: len(names)])
        if _satisfies(larger, presentation.relations):
            witness = next((r for r in equalities() if larger.differs_at(r) is not None), None)
    if witness is None or action.differs_at(witness) is not None:
        raise OutOfBudget("the presented monoid seems larger, but no witness was found.")
    detail = f"{witness} holds for the operators, yet does not follow from the relations."
    return question.refuted(f"{detail} They generate a proper quotient.", equation=str(witness))


def _satisfies(action: Action, relations: Sequence[Relation]) -> bool:
    return all(action.differs_at(relation) is None for relation in relations)

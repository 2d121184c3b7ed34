"""Comparing a presented group with the group that operators satisfying it generate."""

from collections.abc import Iterator
from contextlib import suppress

from symverify.algebra.cosets.induction import Descent, DescentSearch
from symverify.algebra.cosets.quotients import Separation, SeparationSearch
from symverify.algebra.cosets.word_subgroups import WordDescent, descend_by_words
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import OutOfBudget

_HEAD_START_STEPS = 30_000_000
_MANY_COSETS = 1_000_000  # more than are enumerated in about a second
_WORDS_AFTER_EFFORT = 16_000
_WORDS_SHARE = 0.5


def first_effort(generators: int) -> int:
    return 256 + 2 * generators


def compare(
    presentation: Presentation, action: Action, order: int, meter: Meter
) -> Descent | WordDescent | Separation:
    """Show that the presented group has at most `order` elements, or that it has more.

    The two searches take turns with growing effort until one succeeds or the budget runs out.
    The search for a proof runs alone for as long as a true claim would plausibly need.
    Subgroups that words generate are tried once, when the plain search looks set to be long.
    """
    relators = normalise(presentation, meter)
    descents = DescentSearch(relators, action, meter)
    separations = SeparationSearch(action, order, meter)
    generators = tuple(range(len(action.names)))
    cosets_needed = order // descents.cyclic_subgroup(generators)[1]
    effort = lagging = first_effort(len(generators))
    words_untried = cosets_needed > _MANY_COSETS

    def candidates() -> Iterator[Separation | None]:
        if lagging == first_effort(len(generators)):
            yield separations.abelian(presentation)
        yield from map(separations.by_action, descents.tables)
        yield from map(separations.by_action, separations.finite_quotients(relators, lagging))

    while lagging < meter.bytes:
        if not descents.enumerator.out_of_room and (descent := descents.attempt(order, effort)):
            return descent
        overdue = effort > 64 * cosets_needed or descents.enumerator.steps > _HEAD_START_STEPS
        too_large = any(order % table.shape[1] for table in descents.tables)
        if words_untried and not too_large and (overdue or effort > _WORDS_AFTER_EFFORT):
            words_untried = False
            with suppress(OutOfBudget):
                if found := descend_by_words(relators, action, order, meter.share(_WORDS_SHARE)):
                    return found
        if overdue or too_large or descents.enumerator.out_of_room:
            for separation in candidates():
                if separation and separation.holds(presentation, action, meter):
                    return separation
            lagging *= 4
        effort = min(4 * effort, 2**40) if cosets_needed < meter.bytes else 2 * effort
    raise meter.out_of_memory("enumerating cosets")

"""Comparing a presented group with the group that operators satisfying it generate."""

from collections.abc import Iterator

from symverify.algebra.cosets.induction import Descent, DescentSearch
from symverify.algebra.cosets.quotients import Separation, SeparationSearch
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.budget import Meter

_HEAD_START_STEPS = 30_000_000


def first_effort(generators: int) -> int:
    return 256 + 2 * generators


def compare(
    presentation: Presentation, action: Action, order: int, meter: Meter
) -> Descent | Separation:
    """Show that the presented group has at most `order` elements, or that it has more.

    The two searches take turns with growing effort until one succeeds or the budget runs out.
    The search for a proof runs alone for as long as a true claim would plausibly need.
    """
    relators = normalise(presentation, meter)
    descents = DescentSearch(relators, action, meter)
    separations = SeparationSearch(action, order, meter)
    generators = tuple(range(len(action.names)))
    cosets_needed = order // descents.cyclic_subgroup(generators)[1]
    effort = lagging = first_effort(len(generators))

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
        if overdue or too_large or descents.enumerator.out_of_room:
            for separation in candidates():
                if separation and separation.holds(presentation, action, meter):
                    return separation
            lagging *= 4
        effort = min(4 * effort, 2**40) if cosets_needed < meter.bytes else 2 * effort
    raise meter.out_of_memory("enumerating cosets")

"""Finding a presentation of the group that an action generates."""

from collections.abc import Sequence
from itertools import islice

from symverify.algebra.cayley.trivial_words import coxeter_relators, short_relators
from symverify.algebra.cosets.comparison import first_effort
from symverify.algebra.cosets.induction import DescentSearch
from symverify.algebra.cosets.tower import Tower
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Relation, Word
from symverify.budget import Meter

_SMALL_ORDER = 200_000
_MOST_RELATORS = 256
_RELATOR_BYTES = 2_000  # as a word, and again in normal form


def find_presentation(action: Action, order: int, meter: Meter) -> Presentation:
    """A presentation on the action's own names if a short one is found, else with more names."""
    if len(action.names) <= 150:
        relators = coxeter_relators(action, meter)
        if _suffice(action, relators, order, meter, first_effort(len(action.names)) * 2):
            return _presentation(action.names, relators)
    if order <= _SMALL_ORDER and (relators := _from_short_relators(action, order, meter)):
        return _presentation(action.names, relators)
    return Tower(action, order, meter).presentation()


def _presentation(names: Sequence[str], relators: Sequence[Word]) -> Presentation:
    return Presentation(tuple(names), tuple(map(Relation, relators)))


def _suffice(action: Action, relators: list[Word], order: int, meter: Meter, effort: int) -> bool:
    search = DescentSearch(normalise(_presentation(action.names, relators), meter), action, meter)
    return search.attempt(order, effort) is not None


def _from_short_relators(action: Action, order: int, meter: Meter) -> list[Word]:
    """Take ever more of the shortest relators until they suffice, then drop the needless ones."""
    words = list(islice(short_relators(action, meter, most=4_000), meter.bytes // _RELATOR_BYTES))
    normal = normalise(_presentation(action.names, words), meter)
    effort = max(4 * order, 4_096)
    candidates = [normal.power(root) for root in normal.powers][:_MOST_RELATORS]
    for size in (2**step for step in range(2, _MOST_RELATORS.bit_length())):
        relators = candidates[:size]
        if _suffice(action, relators, order, meter, effort):
            block = len(relators) // 2
            while block and meter.seconds_left > meter.budget.seconds / 2:
                for start in reversed(range(len(action.names), len(relators), block)):
                    fewer = relators[:start] + relators[start + block :]
                    if _suffice(action, fewer, order, meter, effort):
                        relators = fewer
                block //= 2
            return relators
        if size >= len(candidates):
            break
    return []

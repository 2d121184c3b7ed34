"""Finding a presentation of the group that an action generates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.ball import Ball
from symverify.algebra.comparison import first_effort
from symverify.algebra.cosets import Enumerator
from symverify.algebra.induction import DescentSearch
from symverify.algebra.permutations import Images, compose, invert, orbits
from symverify.algebra.presentation import Presentation
from symverify.algebra.relators import normalise
from symverify.algebra.trivial_words import coxeter_relators, short_relators
from symverify.algebra.word_tables import WordTables
from symverify.algebra.words import Relation, Word, from_letters
from symverify.budget import Meter

_SMALL_ORDER = 200_000
_MOST_RELATORS = 256
Letter = tuple[str, int]


def find_presentation(action: Action, order: int, meter: Meter) -> Presentation:
    """A presentation on the action's own names if a short one is found, else with more names."""
    if len(action.names) <= 150:
        relators = coxeter_relators(action)
        if _suffice(action, relators, order, meter, first_effort(len(action.names)) * 16):
            return _presentation(action.names, relators)
    if order <= _SMALL_ORDER and (relators := _from_short_relators(action, order, meter)):
        return _presentation(action.names, relators)
    return _Tower(action, order, meter).presentation()


def _presentation(names: Sequence[str], relators: Sequence[Word]) -> Presentation:
    return Presentation(tuple(names), tuple(map(Relation, relators)))


def _suffice(action: Action, relators: list[Word], order: int, meter: Meter, effort: int) -> bool:
    search = DescentSearch(normalise(_presentation(action.names, relators)), action, meter)
    return search.attempt(order, effort) is not None


def _from_short_relators(action: Action, order: int, meter: Meter) -> list[Word]:
    """Take ever more of the shortest relators until they suffice, then drop the needless ones."""
    words = list(short_relators(action, meter, most=4_000))
    normal = normalise(_presentation(action.names, words))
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


@dataclass(frozen=True)
class _Storey:
    """A subgroup's cosets in the next: an element and its word for each image of `base`."""

    base: int
    cosets: dict[int, tuple[Images, list[Letter]]]


class _Tower:
    """A chain of subgroups in which each has one more generator than the last, and a small index.

    Schreier's relators for each step bound its index, so induction over the generators proves the
    order. The new generators are defined as words in the action's, and those in terms of them.
    """

    def __init__(self, action: Action, order: int, meter: Meter) -> None:
        self._action, self._meter = action, meter
        self._storeys: list[_Storey] = []
        self._generators: dict[str, Images] = {}
        self._definitions: list[Relation] = []
        self._relators: list[Word] = []
        letters, moves = action.moves(inverses=True)
        tables = WordTables(moves, order, meter, thorough=False)
        fresh = (name for number in count(1) if (name := f"x{number}") not in action.names)
        for level in reversed(tables.levels):
            block = np.array([level.base])
            ways = level.ways[np.argsort(level.ways.lengths, kind="stable")]
            for images, node in zip(ways.images.astype(np.intp), ways.nodes):
                if images[level.base] not in block:
                    name, word = next(fresh), tables.speller.spell([node])
                    definition = from_letters(letters[move] for move in word)
                    self._definitions.append(Relation(name, definition))
                    self._generators[name] = images
                    block = self._add_storey(level.base, block)

    def presentation(self) -> Presentation:
        names = self._action.names
        back = [Relation(name, from_letters(self._spell(self._action[name]))) for name in names]
        relations = (*self._definitions, *back, *map(Relation, self._relators))
        return Presentation((*self._generators, *names), relations)

    def _add_storey(self, base: int, block: Images) -> Images:
        """The cosets of the last subgroup are the images of its orbit `block`."""
        action = Action(tuple(self._generators), np.array(list(self._generators.values())))
        letters, moves = action.moves(inverses=True)
        ball = Ball(np.array([base]), moves, self._meter)
        ball.fill(action.degree)
        cosets: dict[int, tuple[Images, list[Letter]]] = {}
        representatives = []
        for state, slot in enumerate(ball.states.rows[:, 0].tolist()):
            if slot not in cosets:
                path = ball.path(state)
                element = compose(moves[path], action.degree)
                representatives.append((element, [letters[move] for move in path]))
                cosets.update(dict.fromkeys(element[block].tolist(), representatives[-1]))
        self._storeys.append(_Storey(base, cosets))
        self._keep_enough(sorted(self._schreier_relators(representatives), key=len))
        return next(orbit for orbit in orbits(action.images) if base in orbit)

    def _schreier_relators(
        self, representatives: list[tuple[Images, list[Letter]]]
    ) -> Iterator[list[Letter]]:
        for element, word in representatives:
            for name, images in self._generators.items():
                undo = [(step, -sign) for step, sign in reversed(self._spell(images[element]))]
                yield [*word, (name, 1), *undo]

    def _keep_enough(self, candidates: list[list[Letter]]) -> None:
        """Add the shortest of `candidates`, ever more, until the last step's enumeration closes."""
        names, size = tuple(self._generators), len(self._generators)
        index = len({id(coset) for coset in self._storeys[-1].cosets.values()})
        subgroup = [(2 * g,) for g in range(size - 1)]
        normal = normalise(_presentation(names, list(map(from_letters, candidates))))
        words, taken = [normal.power(root) for root in normal.powers], size
        while taken < len(words):
            relators = normalise(_presentation(names, self._relators + words[:taken]))
            table = Enumerator(relators, self._meter).cosets(range(size), subgroup, 256)
            if table is not None and table.shape[1] == index:
                break
            taken += 1 + taken // 2
        self._relators += words[:taken]

    def _spell(self, images: Images) -> list[Letter]:
        word: list[Letter] = []
        for storey in reversed(self._storeys):
            element, letters = storey.cosets[int(images[storey.base])]
            images, word = invert(element)[images], letters + word
        return word

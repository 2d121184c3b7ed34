"""Normal forms for a permutation group, from a report's `rungs`.

Each element is done as one factor from each rung, the last rung's first, in just one way.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from .ledger import Json, Skipped, Tick, need
from .maps import Map, inverse, then
from .subject import MOST_ENTRIES

Spelling = tuple[int, ...]  # in the order of execution; 2g is generator g, and 2g + 1 its inverse
Places = tuple[int, ...]  # of a factor in each rung


@dataclass(frozen=True)
class Rung:
    """Factor 0 does nothing. Factor j + 1 is an earlier one and then a letter, as `tree[j]` says."""

    base: int
    letters: list[Spelling]
    tree: list[tuple[int, Spelling]]
    factors: list[Map]
    undoing: list[Map]
    place_of: dict[int, int]
    depth: int


class Ladder:
    """`table[level]` has a letter, a factor of that rung, and the normal form of the two in turn.

    It has every letter from that rung on, and at the top the generators. So from the last rung up,
    the normal forms are closed under those letters, and are the group that the letters generate.
    """

    def __init__(self, generators: Sequence[Map], rungs: Sequence[Json], tick: Tick) -> None:
        self.same, self._tick = tuple(range(len(generators[0]))), tick
        self._steps = [step for own in generators for step in (own, inverse(own))]
        self.generators: list[Spelling] = [(2 * g,) for g in range(len(generators))]
        self.letters = dict(zip(self.generators, generators))
        self.rungs: list[Rung] = []
        for rung in rungs:
            self.rungs.append(self._rung(rung["base"], list(map(tuple, rung["letters"]))))
        self.order = math.prod(len(rung.factors) for rung in self.rungs)
        self.table = [list(self._products(level)) for level in range(len(self.rungs))]
        need(rungs or set(generators) == {self.same}, "its rungs do not make up the group")

    def places(self, element: Map, level: int = 0) -> Places:
        found = []
        for rung in self.rungs[level:]:
            need(element[rung.base] in rung.place_of, "its rungs do not make up the group")
            found.append(place := rung.place_of[element[rung.base]])
            element = then(element, rung.undoing[place]) if place else element
        need(element == self.same, "its rungs do not make up the group")
        return tuple(found)

    def number(self, element: Map) -> int:
        """Its position among the `elements`."""
        found = 0
        for rung, place in zip(self.rungs, self.places(element)):
            found = found * len(rung.factors) + place
        return found

    def elements(self) -> Iterator[Map]:
        for factors in product(*(rung.factors for rung in self.rungs)):
            self._tick()
            yield then(self.same, *reversed(factors))

    def _rung(self, base: int, letters: list[Spelling]) -> Rung:
        need(type(base) is int and base in self.same, "a rung's base is malformed")
        for word in letters:
            self._tick()
            need(word and set(word) <= set(range(len(self._steps))), "a letter is malformed")
            images = self.letters[word] = then(*(self._steps[x] for x in word))
            need(all(images[r.base] == r.base for r in self.rungs), "a letter moves a base above")
        factors, depths, place_of, tree = [self.same], [0], {base: 0}, []
        for parent, factor in enumerate(factors):
            self._tick()
            if 2 * len(factors) * len(factor) > MOST_ENTRIES:
                raise Skipped("the group's permutations are too large to hold")
            for word in letters:
                if (point := self.letters[word][factor[base]]) not in place_of:
                    place_of[point] = len(factors)
                    factors.append(then(factor, self.letters[word]))
                    depths.append(depths[parent] + 1)
                    tree.append((parent, word))
        need(tree, "a rung does not move its base")
        return Rung(base, letters, tree, factors, list(map(inverse, factors)), place_of, depths[-1])

    def _products(self, level: int) -> Iterator[tuple[Spelling, int, Places]]:
        own = [word for rung in self.rungs[level:] for word in rung.letters]
        for word in dict.fromkeys(own if level else own + self.generators):
            for place, factor in enumerate(self.rungs[level].factors):
                self._tick()
                yield word, place, self.places(then(factor, self.letters[word]), level)

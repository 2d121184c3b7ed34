"""Stabiliser chains, read from a certificate and verified by Schreier's lemma.

Each level's group lies in that of the level above and fixes its base point, so the product of the
orbits' lengths is never more than the order. It is the order once every given generator sifts, and
every Schreier generator sifts through the levels below its own. One that does not is added, so a
partial or empty certificate costs time and nothing else.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from random import Random
from typing import Any

from .ledger import Tick, need
from .maps import Map, followed_by, inverse, then

# Up to this many slots an element is a table for `bytes.translate`, which is far faster than tuples.
_BYTE_SLOTS = 256
_GIVEN = -1  # the depth of what is known only to lie in the whole group
_RANDOM_FACTORS = 7
_RANDOM_TRIES = 3
Element = Any  # bytes or a tuple: a sequence of images either way


@dataclass
class _Level:
    """`there[x]` takes the base point to x, and `back[x]` is its inverse.

    `untested` has the point and the generator of each Schreier generator that has yet to sift.
    """

    base: int
    there: dict[int, Element]
    back: dict[int, Element]
    generators: list[tuple[Element, Element]] = field(default_factory=list)
    untested: list[tuple[int, Element]] = field(default_factory=list)


class Chain:
    """A chain for the group of `generators`, with a level for each point of `base` to begin with."""

    def __init__(self, generators: Sequence[Map], base: Sequence[int], tick: Tick) -> None:
        self._given, self._tick, self._random = generators, tick, Random(0)
        self._slots = len(generators[0])
        self._small = self._slots <= _BYTE_SLOTS
        self._times: Callable[[Any, Any], Element] = bytes.translate if self._small else followed_by
        self._same = self._packed(range(self._slots))
        self._levels: list[_Level] = []
        for point in base:
            self._open_level(point)

    @property
    def order(self) -> int:
        """A lower bound until `complete` has run."""
        return math.prod(len(level.back) for level in self._levels)

    def run(self, program: Sequence[Sequence[int]], strong: Sequence[int] = ()) -> list[Element]:
        """The value of each letter, from letter 1. Those in `strong` join the chain.

        The first letters are the given generators, each later one is a line of `program`, and a
        negative one is an inverse. A word lies in the deepest level's group that holds its letters.
        """
        values = list(map(self._packed, self._given))
        depths, joining = [_GIVEN] * len(values), set(strong)
        lines = range(len(values) + 1, len(values) + len(program) + 1)
        need(len(joining) == len(strong) and joining <= set(lines), "its elements are malformed")
        for letter, line in zip(lines, program):
            need(all(type(x) is int and 0 < abs(x) < letter for x in line), "a line is malformed")
            element = self._same
            for x in line:
                self._tick()
                step = values[x - 1] if x > 0 else self._inverse(values[-x - 1])
                element = self._times(element, step)
            depth = min((depths[abs(x) - 1] for x in line), default=_GIVEN)
            values.append(element)
            depths.append(self._admit(element, depth) if letter in joining else depth)
        return values

    def complete(self, bound: int | None = None) -> None:
        """Verify the chain, stopping early only if its order meets a proved upper `bound`."""
        given = list(map(self._packed, self._given))
        while self.order != bound:
            depth, failing = self._first_failure(given)
            if failing is None:
                return
            # Random elements generate far more, which keeps the levels' generators few.
            tries = islice(self._random_elements(depth), _RANDOM_TRIES)
            self._admit(next((x for x in tries if not self._sifts(x, depth)), failing), depth)

    def holds(self, images: Map) -> bool:
        """Whether it is in the group, once the chain is complete."""
        return self._sifts(self._packed(images), _GIVEN)

    def _first_failure(self, untested_given: list[Element]) -> tuple[int, Element | None]:
        """From the deepest level up, an element that should sift below its depth and does not."""
        for depth in reversed(range(len(self._levels))):
            level = self._levels[depth]
            while level.untested:
                if not self._sifts(element := self._schreier(level, *level.untested[-1]), depth):
                    return depth, element
                level.untested.pop()
        while untested_given:
            if not self._sifts(untested_given[-1], _GIVEN):
                return _GIVEN, untested_given[-1]
            untested_given.pop()
        return _GIVEN, None

    def _schreier(self, level: _Level, point: int, step: Element) -> Element:
        return self._times(self._times(level.there[point], step), level.back[step[point]])

    def _sifts(self, element: Element, depth: int) -> bool:
        """Whether it is a product of transversal elements of the levels below `depth`."""
        self._tick()
        for level in self._levels[depth + 1 :]:
            if (point := element[level.base]) != level.base:
                if point not in level.back:
                    return False
                element = self._times(element, level.back[point])
        return bool(element == self._same)

    def _random_elements(self, depth: int) -> Iterator[Element]:
        """Elements of the group at `depth` that fix its base point."""
        if depth == _GIVEN:
            yield from map(self._packed, mixed_elements(self._given))
            return
        level = self._levels[depth]
        while True:
            pairs = self._random.choices(level.untested, k=_RANDOM_FACTORS)
            yield reduce(self._times, (self._schreier(level, *pair) for pair in pairs))

    def _admit(self, element: Element, depth: int) -> int:
        """Give an element of the group at `depth` to each lower level, as far as one that it moves.

        Returns that level, whose group now holds it.
        """
        need(element != self._same, "a strong generator moves nothing")
        moves = (i for i, level in enumerate(self._levels) if element[level.base] != level.base)
        last = next(moves, len(self._levels))
        if last == len(self._levels):
            self._open_level(next(x for x in range(self._slots) if element[x] != x))
        undo = self._inverse(element)
        for level in self._levels[depth + 1 : last + 1]:
            self._close_orbit(level, element, undo)
        return last

    def _open_level(self, point: int) -> None:
        self._levels.append(_Level(point, {point: self._same}, {point: self._same}))

    def _close_orbit(self, level: _Level, element: Element, its_inverse: Element) -> None:
        level.generators.append((element, its_inverse))
        edges = [(point, element, its_inverse) for point in level.back]
        for point, step, undo in edges:
            if (end := step[point]) in level.back:
                level.untested.append((point, step))
                continue
            self._tick()
            level.there[end] = self._times(level.there[point], step)
            level.back[end] = self._times(undo, level.back[point])
            edges.extend((end, *generator) for generator in level.generators)

    def _packed(self, images: Sequence[int]) -> Element:
        return bytes([*images, *range(self._slots, _BYTE_SLOTS)]) if self._small else tuple(images)

    def _inverse(self, element: Element) -> Element:
        return bytes.maketrans(element, self._same) if self._small else inverse(element)


def mixed_elements(generators: Sequence[Map]) -> list[Map]:
    """Random elements, by product replacement, the best mixed first."""
    random, same = Random(0), tuple(range(len(generators[0])))
    pool = [then(same, *(g for g in generators if random.getrandbits(1))) for _ in range(24)]
    sample = []
    for _ in range(400):
        i, j = random.sample(range(len(pool)), 2)
        pool[i] = then(pool[i], pool[j])
        sample.append(pool[i])
    return sample[::-1]

"""A presentation of any permutation group, on generators that are added to fit a subgroup chain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.word_tables import WordTables
from symverify.algebra.cosets.enumeration import Enumerator
from symverify.algebra.permutations.images import Images, follow, identity, invert
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import IDENTITY, Relation, from_letters
from symverify.budget import Meter

Letter = tuple[str, int]

_DOING = "finding relators"
_LETTER_BYTES = 72
_EDGE_BYTES = 64


@dataclass(frozen=True)
class _Storey:
    """A subgroup's cosets in the next: an element and its word for each.

    `number` gives the coset of the elements that take `base` to each slot.
    """

    base: int
    number: Images
    cosets: list[tuple[Images, list[Letter]]]


class Tower:
    """A chain of subgroups in which each has one more generator than the last, and a small index.

    Schreier's relators for each step bound its index, so induction over the generators proves the
    order. The new generators are defined as words in the action's, and those in terms of them.
    """

    def __init__(self, action: Action, order: int, meter: Meter) -> None:
        self._action, self._meter = action, meter
        self._storeys: list[_Storey] = []
        self._generators: dict[str, Images] = {}
        self._definitions: list[Relation] = []
        self._relators: list[list[Letter]] = []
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
        back = [
            Relation(name, from_letters(self._spell(self._action[name])))
            for name in self._meter.each(names, _DOING)
        ]
        relations = (*self._definitions, *back, *map(Relation, map(from_letters, self._relators)))
        return Presentation((*self._generators, *names), relations)

    def _add_storey(self, base: int, block: Images) -> Images:
        """The cosets of the last subgroup are the images of its orbit `block`."""
        action = Action(tuple(self._generators), np.array(list(self._generators.values())))
        letters, moves = action.moves(inverses=True)
        ball = Ball(np.array([base]), moves, self._meter)
        ball.fill(action.degree)
        number = np.full(action.degree, -1)
        cosets: list[tuple[Images, list[Letter]]] = []
        for state, slot in enumerate(ball.states.rows[:, 0].tolist()):
            if number[slot] < 0:
                path = ball.path(state)
                element = follow(moves, path, self._meter)
                self._meter.reserve(element.nbytes * len(cosets), _DOING)
                number[element[block]] = len(cosets)
                cosets.append((element, [letters[move] for move in path]))
        self._storeys.append(_Storey(base, number, cosets))
        table = number[action.images[:, [element[base] for element, _ in cosets]]]
        self._add_relators(Action(action.names, table))
        return np.flatnonzero(number >= 0)

    def _add_relators(self, table: Action) -> None:
        """Add the shortest of Schreier's relators until they colour every edge of `table` (Cannon).

        Enumeration takes its own route, so it may need a few more to close.
        """
        candidates = sorted(self._schreier_relators(), key=lambda edge: len(edge[2]))
        colouring = _Colouring(table, self._meter)
        for name in table.names[:-1]:
            colouring.colour(name, 0)
        for _, word in self._meter.each(self._storeys[-1].cosets, _DOING):
            colouring.colour_path(word)
        colouring.trace(self._relators)
        spare = []
        for name, coset, relator in candidates:
            self._meter.tick(_DOING)
            if colouring.is_coloured(name, coset):
                spare.append(relator)
            else:
                self._relators.append(relator)
                colouring.colour(name, coset)
                colouring.trace([relator])
        while spare and not self._closes(table):
            more = 1 + len(self._relators) // 4
            self._relators += (word for word in spare[:more] if from_letters(word) != IDENTITY)
            del spare[:more]

    def _schreier_relators(self) -> Iterator[tuple[str, int, list[Letter]]]:
        letters = 0
        for coset, (element, word) in enumerate(self._storeys[-1].cosets):
            for name, images in self._meter.each(self._generators.items(), _DOING):
                undo = [(step, -sign) for step, sign in reversed(self._spell(images[element]))]
                letters += len(word) + len(undo)
                self._meter.reserve(_LETTER_BYTES * letters, _DOING)
                yield name, coset, [*word, (name, 1), *undo]

    def _closes(self, table: Action) -> bool:
        relations = tuple(Relation(from_letters(relator)) for relator in self._relators)
        enumerator = Enumerator(
            normalise(Presentation(table.names, relations), self._meter), self._meter
        )
        size = len(table.names)
        subgroup = [(2 * g,) for g in range(size - 1)]
        found = enumerator.cosets(range(size), subgroup, 256 + 4 * table.degree)
        return found is not None and found.shape[1] == table.degree

    def _spell(self, images: Images) -> list[Letter]:
        word: list[Letter] = []
        for storey in reversed(self._storeys):
            element, letters = storey.cosets[storey.number[images[storey.base]]]
            images, word = invert(element)[images], letters + word
        return word


class _Colouring:
    """The edges of a coset `table` that follow from those that are given and from relators."""

    def __init__(self, table: Action, meter: Meter) -> None:
        self._table, self._meter = table, meter
        self._first_edge = {name: row * table.degree for row, name in enumerate(table.names)}
        self._inverses = dict(zip(table.names, map(invert, table.images)))
        self._coloured = np.zeros(table.images.size, bool)
        # Each edge that is not yet coloured on a relator's loop from a coset, and that loop.
        self._edges = self._loops = np.empty(0, np.intp)
        self._loop_count = 0

    def is_coloured(self, name: str, coset: int) -> bool:
        return bool(self._coloured[self._first_edge[name] + coset])

    def colour(self, name: str, coset: int) -> None:
        self._coloured[self._first_edge[name] + coset] = True

    def colour_path(self, word: list[Letter]) -> None:
        """Colour the edges that `word` follows from coset 0."""
        self._coloured[self._walk(word)[:, 0]] = True

    def trace(self, relators: list[list[Letter]]) -> None:
        """Add the loops of `relators`, and colour each edge that is the last one left on a loop."""
        added = self._table.degree * sum(map(len, relators))
        self._meter.reserve(_EDGE_BYTES * (len(self._edges) + added), _DOING)
        edges, loops = [self._edges], [self._loops]
        for relator in self._meter.each(relators, _DOING):
            edges.append(self._walk(relator).ravel())
            loops.append(np.tile(self._loop_count + identity(self._table.degree), len(relator)))
            self._loop_count += self._table.degree
        self._edges, self._loops = np.concatenate(edges), np.concatenate(loops)
        while True:
            self._meter.tick(_DOING)
            left = ~self._coloured[self._edges]
            self._edges, self._loops = self._edges[left], self._loops[left]
            last = np.bincount(self._loops)[self._loops] == 1
            if not last.any():
                return
            self._coloured[self._edges[last]] = True

    def _walk(self, word: list[Letter]) -> Images:
        """For each letter, the edge that it follows from each coset."""
        at, edges = identity(self._table.degree), np.empty((len(word), self._table.degree), np.intp)
        for edge, (name, sign) in zip(edges, word):
            after = (self._table[name] if sign > 0 else self._inverses[name])[at]
            edge[:] = self._first_edge[name] + (at if sign > 0 else after)
            at = after
        return edges

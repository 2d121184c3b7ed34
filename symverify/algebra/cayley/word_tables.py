"""A stabiliser chain whose transversals are short words.

Each level holds a pool of the shortest known elements of its stabiliser. Their products give
short ways back to the base point, and the ways from the base point to itself are the next pool.
Only products are used, so a word needs no inverses unless they are among the moves.
"""

from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.cayley.spelling import DOING, Speller, Words
from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.images import Images, identity
from symverify.budget import Meter

_WORK = 2**25  # entries in the pools of all levels together
_FAR = 1e30


@dataclass(frozen=True)
class Level:
    """`ways[choices[x]]` take slot `x` to `base`, shortest first."""

    base: int
    ways: Words
    choices: Images


class WordTables:
    """The levels for the group of the given `order` that `moves` generate."""

    def __init__(self, moves: Images, order: int, meter: Meter, *, thorough: bool = True) -> None:
        self.moves, self._meter, self._random = moves, meter, Random(0)
        self._degree = degree = moves.shape[1]
        self.speller = Speller(moves, meter)
        self.product, self._empty = self.speller.product, self.speller.empty
        depth = max(1, min(degree, order.bit_length() // 2))
        largest = min(order, 20_000 if thorough else 1_000)
        largest = min(largest, meter.bytes // (128 * degree + 4_096))
        self._size = max(4 * len(moves), 64, min(largest, _WORK // (degree * depth)))
        # Products tried for each place in a pool, and how many of the shortest are multiplied in
        # pairs. Large pools gain nothing from more.
        self._tried, self._paired = (2, 512) if thorough else (4, 1_024)
        self._choices = max(1, min(64, self._size // degree))
        meter.reserve((depth * self._choices + 8) * degree**2 + 64 * self._size * degree, DOING)
        self._ball = self.speller.ball(self._size)
        small = order < self._size**3 or not thorough
        self._local = self._empty[:0] if small else self.speller.local_elements()
        spares = 16
        while self._build(spares) != order:
            spares *= 2

    def _build(self, spare_count: int) -> int:
        """Build the levels and return how many elements they reach.

        Short elements alone can generate too little, so some random ones are carried down too.
        """
        pool, local = self._ball, self._local
        spares = (self._random_words(pool, spare_count) + pool[:128]).shortest_first()
        self.levels: list[Level] = []
        reached = 1
        while len(pool) + len(spares):
            self._meter.tick(DOING)
            usable = (pool + spares).shortest_first()
            base = self._least_disturbed_slot(usable)
            moving = local.images[:, base] != base
            usable = (usable + local[moving][: self._size]).shortest_first()
            local = local[~moving]
            home = self._routes(usable, base, outward=False)
            orbit = np.flatnonzero(home.lengths < _FAR)
            level = self._level(usable, base, orbit, home)
            self.levels.append(level)
            reached *= len(orbit)
            pool = self._stabiliser(usable, level, orbit, home)
            spares = self.product(spares, home[spares.images[:, base]]).shortest_first()
        return reached

    def _random_words(self, pool: Words, count: int) -> Words:
        words = self._empty[[0] * count]
        for _ in range(count // 2 if len(pool) else 0):
            words = self.product(words, pool[self._random.choices(range(len(pool)), k=count)])
        return words

    def _least_disturbed_slot(self, pool: Words) -> int:
        """The moved slot whose stabiliser keeps the most short elements."""
        moved = pool.images != identity(self._degree)
        disturbance = np.searchsorted(pool.lengths, pool.lengths, side="right") ** -2.0 @ moved
        return int(np.where(moved.any(axis=0), disturbance, _FAR).argmin())

    def _routes(self, pool: Words, base: int, outward: bool) -> Words:
        """For each slot, the shortest product that takes it to `base`, or back (Dijkstra)."""
        steps = np.full((self._degree, self._degree), -1, np.intp)
        _first_steps.sized(pool.images.size)(pool.images, steps)
        routes = self._empty[[0] * self._degree]
        routes.lengths[:] = _FAR
        distance = np.where(identity(self._degree) == base, 0.0, _FAR)
        via = np.zeros((self._degree, 2), np.intp)
        while distance[slot := int(distance.argmin())] < _FAR:
            route = self._empty
            if slot != base:
                pair = pool[via[slot, :1]], routes[via[slot, 1:]]
                route = self.product(*(pair[::-1] if outward else pair))
            routes.images[slot] = route.images[0]
            routes.nodes[slot] = route.nodes[0]
            routes.lengths[slot], distance[slot] = route.lengths[0], _FAR
            shortest = steps[slot] if outward else steps[:, slot]
            offer = routes.lengths[slot] + pool.lengths[shortest]
            better = (shortest >= 0) & (offer < distance)
            better &= routes.lengths == _FAR
            distance[better], via[better, 0], via[better, 1] = offer[better], shortest[better], slot
        return routes

    def _level(self, pool: Words, base: int, orbit: Images, home: Words) -> Level:
        costs = pool.lengths[:, None] + home.lengths[pool.images[:, orbit]]
        count = min(4 * self._choices, len(pool))
        first = np.argpartition(costs, count - 1, axis=0)[:count]
        detours = self.product(pool[first.ravel()], home[pool.images[first, orbit].ravel()])
        ways = self._empty + (home[orbit] + detours).shortest_first()
        origin = (ways.images == base).argmax(axis=1)
        choices = np.zeros((self._degree, self._choices), np.intp)
        for slot in orbit:
            choices[slot] = np.resize(np.flatnonzero(origin == slot), self._choices)
        kept, renumbered = np.unique(choices, return_inverse=True)
        return Level(base, ways[kept], renumbered.reshape(choices.shape))

    def _stabiliser(self, pool: Words, level: Level, orbit: Images, home: Words) -> Words:
        """The shortest elements that fix the base, and for each slot some that move it."""
        ends = pool.images[:, level.base]
        costs = level.ways.lengths[level.choices].take(ends, axis=0)
        costs += pool.lengths[:, None]
        first, second = _cheapest(costs, self._tried * self._size)
        found = self.product(pool[first], level.ways[level.choices[ends[first], second]])

        out = self._routes(pool, level.base, outward=True)
        few = max(8, self._size // len(orbit))
        slots, steps = np.meshgrid(orbit, np.arange(min(len(pool), few)))
        away = self.product(out[slots.ravel()], pool[steps.ravel()])
        found += self.product(away, home[away.images[:, level.base]])
        found = self._best(found, max(self._size, self._paired))

        lengths = found.lengths[: self._paired]
        first, second = _cheapest(lengths[:, None] + lengths, self._size)
        return self._best(found + self.product(found[first], found[second]), self._size)

    def _best(self, words: Words, count: int) -> Words:
        """The `count` shortest of `words`, and for each slot the shortest that moves it."""
        ranked = words.distinct()
        best, rest = ranked[:count], ranked[count:]
        still = np.flatnonzero((words.images[best] == identity(self._degree)).all(axis=0))
        moves = (words.images.take(still, axis=1) != still.astype(words.images.dtype))[rest]
        movers = np.unique(moves.argmax(axis=0)[moves.any(axis=0)]) if len(rest) else rest
        return words[np.concatenate([best, rest[movers]])]


@Kernel
def _first_steps(pool: NDArray[Any], steps: Images) -> None:
    """`steps[x, y]` becomes the first of `pool` that takes x to y, if any does."""
    for index in range(len(pool) - 1, -1, -1):
        for slot in range(pool.shape[1]):
            steps[slot, pool[index, slot]] = index


def _cheapest(costs: NDArray[np.float64], count: int) -> tuple[Images, ...]:
    """Where the `count` lowest `costs` are."""
    flat = np.argpartition(costs, count, axis=None)[:count] if count < costs.size else None
    return np.unravel_index(identity(costs.size) if flat is None else flat, costs.shape)

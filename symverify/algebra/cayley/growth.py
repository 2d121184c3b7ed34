"""The growth of a Cayley graph, by a parallel search that keeps three bits for each element.

Split each element as h*t, with h in a small stabiliser H and t a coset representative. A move s
gives t*s = h'*t', so it sends (t, h) to (t', h*h'). One table of (t', h') for each coset and move
and H's multiplication table then turn every edge into two look-ups.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.chain import Chain
from symverify.algebra.permutations.dihedral import Dihedral, as_dihedral
from symverify.algebra.permutations.group import chain_of
from symverify.algebra.permutations.images import Images, identity, invert
from symverify.budget import Meter

Bits = NDArray[np.uint32]
Ints = NDArray[np.int32]
Small = NDArray[np.uint16]

_DOING = "walking the Cayley graph"
_SLICE_EDGES = 200_000_000
_THREADED_EDGES = 500_000
_WALKED_BYTES = 24  # for each element: its distance, its place in the queue, and a layer's size
_WALKED_COST = 40  # of an edge, in multiplications
_DE_BRUIJN = 0x077CB531
_BIT_NUMBER = np.argsort([(_DE_BRUIJN << bit >> 27) & 31 for bit in range(32)])


class _Ranking:
    """Numbers the elements from 0 by their images of the base, the first level counting most."""

    def __init__(self, chain: Chain, meter: Meter) -> None:
        meter.reserve(2 * chain.bytes, _DOING)
        self._meter, self.bytes = meter, chain.bytes
        self.base = np.array(chain.base, np.intp)
        self.returns = [chain.returns(base) for base in meter.each(chain.base, _DOING)]
        self.sizes = [len(returns) for returns in self.returns]
        self._places = np.zeros((len(self.base), chain.degree), np.intp)
        for place, base in zip(self._places, chain.base):
            place[chain.orbit(base)] = identity(len(chain.orbit(base)))

    def elements(self, levels: range) -> Small:
        """The base images, a column for each element, of the products of `levels`' transversals."""
        images = self.base[:, None].astype(np.uint16)
        for level in reversed(levels):
            moved = np.empty((len(self.base), self.sizes[level], images.shape[1]), np.uint16)
            for place, back in enumerate(self._meter.each(self.returns[level], _DOING)):
                moved[:, place] = invert(back)[images]
            images = moved.reshape(len(self.base), -1)
        return images

    def rank(self, images: Small | Images) -> Images:
        ranks = np.zeros(images.shape[1], np.intp)
        for returns, place in zip(self.returns, self._places):
            digits = place[images[0]]
            ranks = ranks * len(returns) + digits
            images = returns.take(digits * returns.shape[1] + images[1:])
        return ranks

    def multiplication(self, levels: range) -> Small:
        """`table[b, a]` is the rank of a*b in the stabiliser that `levels` make up."""
        elements = self.elements(levels)
        table = np.arange(elements.shape[1], dtype=np.uint16)[None]
        for level in reversed(levels):
            steps = map(invert, self._meter.each(self.returns[level], _DOING))
            columns = np.array([self.rank(step[elements]) for step in steps], np.uint16)
            table = np.concatenate([column[table] for column in columns])
        return table


def growth(moves: Images, order: int, meter: Meter) -> list[int]:
    """How many elements of the group, of the given `order`, lie at each distance under `moves`."""
    meter.reserve(order // 2, _DOING)
    if order == 1:
        return [1]
    if dihedral := as_dihedral(moves):
        return _dihedral_growth(dihedral, moves, meter)
    ranking = _Ranking(chain_of(moves, order, meter), meter)
    meter = meter.holding(ranking.bytes)
    cut, size = len(ranking.sizes), 1
    largest_table = min(max(order // 6, 2**20), 2**26, meter.bytes // 8)
    while cut and (size * ranking.sizes[cut - 1]) ** 2 <= largest_table:
        if size**2 >= order:
            break
        cut, size = cut - 1, size * ranking.sizes[cut - 1]
    cosets, words = order // size, -(-size // 32)
    meter.reserve(
        cosets * (12 * words + 6 * len(moves) + 4 * len(ranking.base) + 20) + 4 * size**2, _DOING
    )
    targets = np.empty((cosets, len(moves)), np.int32)
    twists = np.empty((cosets, len(moves)), np.uint16)
    representatives = ranking.elements(range(cut))
    for start in range(0, cosets, 2**13):
        rows = slice(start, start + 2**13)
        for index, move in enumerate(meter.each(moves, _DOING)):
            ranks = ranking.rank(move[representatives[:, rows]])
            targets[rows, index], twists[rows, index] = np.divmod(ranks, size)
    table = ranking.multiplication(range(cut, len(ranking.sizes)))
    layers = _search(targets, twists, table, meter)
    if sum(layers) != order:
        raise RuntimeError("the search and the stabiliser chain disagree on the order")
    return layers


def _dihedral_growth(group: Dihedral, moves: Images, meter: Meter) -> list[int]:
    """A chain for a long cycle is quadratic in its length, and each layer has a few elements."""
    meter.reserve(_WALKED_BYTES * group.order, _DOING)
    steps = np.array([group.place(move) for move in meter.each(moves, _DOING)], np.intp)
    meter.expect(_WALKED_COST * group.order * len(moves), _DOING)
    distances = np.full(group.order, -1, np.intp)
    _walk.sized(8 * group.order * len(moves))(steps, group.period, distances)
    layers: list[int] = np.bincount(distances).tolist()
    return layers


@Kernel
def _walk(steps: Images, period: int, distances: Images) -> None:
    """Breadth first. Element t + period * f is t turns and then f flips, as is each step (t, f)."""
    queue, size = np.zeros(len(distances), np.intp), 1
    distances[0] = 0
    for index in range(len(queue)):
        flipped, turns = divmod(queue[index], period)
        for step in range(len(steps)):
            further = turns - steps[step, 0] if flipped else turns + steps[step, 0]
            end = further % period + period * (flipped ^ steps[step, 1])
            if distances[end] < 0:
                distances[end] = distances[queue[index]] + 1
                queue[size] = end
                size += 1


def _search(targets: Ints, twists: Small, table: Small, meter: Meter) -> list[int]:
    cosets, size = len(targets), len(table)
    seen, frontier, fresh = np.zeros((3, cosets, -(-size // 32)), np.uint32)
    missing = np.full(cosets, size, np.int32)
    touched_at = np.zeros(cosets, np.int32)
    seen[0, 0] = frontier[0, 0] = 1
    missing[0] -= 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    touched = np.empty((cores or 1, cosets), np.int32)
    layers, active, total = [1], np.zeros(1, np.int32), 1
    chunk = max(1, _SLICE_EDGES // (size * targets.shape[1]))
    with ThreadPoolExecutor(len(touched)) as pool:
        while len(active):
            edges = (layers[-1] + len(active)) * targets.shape[1]
            owners = range(len(touched) if edges > _THREADED_EDGES else 1)
            each = pool.map if len(owners) > 1 else map
            counts = [0] * len(owners)
            spread, settle = _spread.sized(6 * edges), _settle.sized(edges)
            for start in range(0, len(active), chunk):
                meter.tick(f"{_DOING} ({total:,} of {cosets * size:,} elements)")
                step = partial(
                    spread, active[start : start + chunk], frontier, fresh, targets, twists, table,
                    missing, touched_at, len(layers), len(owners),
                )  # fmt: skip
                counts = list(each(step, owners, touched, counts))
            lists = [row[:count] for row, count in zip(touched, counts)]
            layers.append(int(sum(each(partial(settle, fresh, seen, missing), lists))))
            active = np.concatenate(lists)
            active, frontier, fresh = active[active >= 0], fresh, frontier
            total += layers[-1]
    return layers[:-1]


@Kernel
def _spread(
    active: Ints,
    frontier: Bits,
    fresh: Bits,
    targets: Ints,
    twists: Small,
    table: Small,
    missing: Ints,
    touched_at: Ints,
    distance: int,
    owners: int,
    owner: int,
    touched: Ints,
    count: int,
) -> int:
    """Mark the frontier's neighbours in the cosets that are `owner`'s, which no other writes to."""
    members = np.empty(len(table), np.uint16)
    for coset in active:
        size = 0
        for move in range(targets.shape[1]):
            target = targets[coset, move]
            if (target >> 4) % owners != owner or missing[target] == 0:
                continue
            if size == 0:
                for word in range(frontier.shape[1]):
                    bits = np.int64(frontier[coset, word])
                    while bits:
                        lowest = _BIT_NUMBER[((bits & -bits) * _DE_BRUIJN >> 27) & 31]
                        members[size] = 32 * word + lowest
                        size += 1
                        bits &= bits - 1
            marks, product = fresh[target], table[twists[coset, move]]
            if touched_at[target] != distance:
                touched_at[target] = distance
                touched[count] = target
                count += 1
                for word in range(len(marks)):
                    marks[word] = 0
            for index in range(size):
                element = np.uint32(product[members[index]])
                marks[element >> np.uint32(5)] |= np.uint32(1) << (element & np.uint32(31))
    return count


@Kernel
def _settle(fresh: Bits, seen: Bits, missing: Ints, touched: Ints) -> int:
    """Keep the marks that are new and count them. Cosets that have none become -1."""
    total = 0
    for index in range(len(touched)):
        coset, found = touched[index], 0
        for word in range(fresh.shape[1]):
            fresh[coset, word] &= ~seen[coset, word]
            seen[coset, word] |= fresh[coset, word]
            bits = np.int64(fresh[coset, word])
            while bits:
                bits &= bits - 1
                found += 1
        missing[coset] -= found
        total += found
        if found == 0:
            touched[index] = -1
    return total

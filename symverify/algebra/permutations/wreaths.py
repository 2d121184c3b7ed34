"""Groups that permute many small blocks as An or Sn does, such as signed permutations.

Number the k slots in each of the m blocks. An element is then a permutation of the blocks and, for
each block, a *twist* of the k numbers. The twists of the generators generate a group H. Two shapes
are recognised, and neither needs a chain on more than k + 2 points.

A grid. Each generator twists every block alike, so the group lies in H x Sm. The elements with no
twist and an even sign are a normal subgroup inside Am, too large to be trivial as k < m. So the
order is m!/2 times that of the group of pairs (twist, sign).

A wreath. Suppose that an element has a cycle of q blocks, with q prime and k < q <= m/2, and no
other whose length q divides. A power of it moves those blocks and fixes every other slot. Its
commutator with a conjugate that shares one block is a 3-cycle of blocks that fixes the rest. Take
an element that keeps every block in place, twists the first by h and some other not at all. Two
commutators with such 3-cycles leave h in one block and a conjugate of its inverse in another. If
these h generate H, the group has every element that keeps the blocks in place and whose twists
multiply into H'. What is left lies in H/H' x Sm and holds Am. So the order is |H|^(m-1) m!/2 times
that of the group of H' and the pairs (product of the twists, sign).
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from random import Random
from typing import Protocol

import numpy as np

from symverify.algebra.permutations.images import (
    Images,
    class_roots,
    classes,
    compose,
    cycles,
    element_order,
    identity,
    invert,
    is_identity,
    is_odd,
    orbits,
    power,
    random_elements,
    spelt_random_elements,
)
from symverify.algebra.permutations.order_bounds import is_prime, jordan_element
from symverify.algebra.permutations.programs import Program
from symverify.budget import Meter

_DOING = "looking for blocks"
_MOST_MISSES = 5
_TRIES = 400  # about one element in log m is of use, so this many leave little to chance


class _SmallGroup(Protocol):
    @property
    def order(self) -> int: ...

    def __contains__(self, images: Images) -> bool: ...


_Generate = Callable[[Images], _SmallGroup]


@dataclass(frozen=True)
class Wreath:
    """A group on the rows of `blocks`, with the `program` for the `elements` that show its shape.

    `twists` is H, or None for a grid. `totals` is the group of pairs, with the sign on two points.
    """

    blocks: Images
    twists: _SmallGroup | None
    totals: _SmallGroup
    program: Program
    elements: list[int]

    @property
    def order(self) -> int:
        count = len(self.blocks)
        free = self.twists.order ** (count - 1) if self.twists else 1
        return free * (math.factorial(count) // 2) * self.totals.order

    def contains(self, images: Images) -> bool:
        ends, twists = _split(images, self.blocks)
        if (ends != ends[:, :1]).any():
            return False
        distinct = np.unique(twists, axis=0)
        if self.twists is None:
            return len(distinct) == 1 and _signed(distinct[0], ends[:, 0]) in self.totals
        total = _signed(compose(twists, twists.shape[1]), ends[:, 0])
        return all(twist in self.twists for twist in distinct) and total in self.totals


def as_wreath(generators: Images, generate: _Generate, meter: Meter) -> Wreath | None:
    """The group as a grid or a wreath, if it is shown to be one. `generate` makes the small groups."""
    blocks = _small_blocks(generators, meter)
    if blocks is None:
        return None
    tops = np.array([_top(row, blocks) for row in meter.each(generators, _DOING)])
    program = Program(len(generators))
    if len(orbits(tops)) > 1 or not (giant := jordan_element(tops, program, meter)):
        return None
    elements = meter.each(
        islice(spelt_random_elements(generators, Random(0), program), _TRIES), _DOING
    )
    short = _short_cycle(elements, blocks)
    if short is None:
        return None
    if (grid := _as_grid(generators, blocks, short[0])) is not None:
        pairs = [
            _signed(_split(row, grid)[1][0], top)
            for row, top in zip(meter.each(generators, _DOING), tops)
        ]
        return Wreath(grid, None, generate(np.array(pairs)), program, [giant])

    blocks, size = _numbered_alike(generators, tops, blocks), blocks.shape[1]
    twists = [_split(row, blocks)[1] for row in meter.each(generators, _DOING)]
    inner = generate(np.unique(np.concatenate(twists), axis=0))
    found = _free_twists(elements, blocks, inner.order, generate)
    if found is None:
        return None
    free, letters = found
    pairs = [_signed(compose(own, size), top) for own, top in zip(meter.each(twists, _DOING), tops)]
    totals = _with_commutators(pairs, [_signed(twist, identity(1)) for twist in free], generate)
    return Wreath(blocks, inner, totals, program, [giant, short[1], *letters])


def _small_blocks(generators: Images, meter: Meter) -> Images | None:
    """Equal blocks, fewer slots in each than there are blocks, that the generators permute.

    If they are permuted as Am does, the short orbits of a slot's stabiliser make up its block.
    """
    degree = generators.shape[1]
    # Each of these powers fixes about half of the slots, and in a large Am is seldom the identity.
    elements = islice(random_elements(generators, Random(0)), 3 * degree.bit_length())
    powers = (power(g, _return_time(g)) for g in meter.each(elements, _DOING))
    first = list(islice(powers, _MOST_MISSES))
    if all(map(is_identity, first)):
        return None
    stabiliser = [*first, *powers]
    roots = class_roots(degree, ((identity(degree), row) for row in stabiliser))
    block = np.flatnonzero(np.bincount(roots)[roots] ** 2 < degree)
    if not 1 < len(block) ** 2 < degree:
        return None
    blocks = classes(degree, [(block, np.zeros_like(block))], generators)
    return np.array(blocks) if all(len(other) == len(block) for other in blocks) else None


def _return_time(images: Images) -> int:
    """The length of the cycle through slot 0."""
    steps, slot = 1, images.item(0)
    while slot:
        steps, slot = steps + 1, images.item(slot)
    return steps


def _split(images: Images, blocks: Images) -> tuple[Images, Images]:
    """For each slot of each block, the block that it moves to and its number there."""
    return np.divmod(invert(blocks.ravel())[images[blocks]], blocks.shape[1])


def _top(images: Images, blocks: Images) -> Images:
    return _split(images, blocks)[0][:, 0]


def _signed(twist: Images, top: Images) -> Images:
    """`twist`, beside two more points that are swapped if `top` is odd."""
    return np.concatenate([twist, len(twist) + np.array([1, 0] if is_odd(top) else [0, 1])])


def _short_cycle(
    elements: Iterable[tuple[Images, int]], blocks: Images
) -> tuple[Images, int] | None:
    """A power that moves only a prime cycle of at most half the blocks, and its element's letter."""
    count, size = blocks.shape
    if not any(map(is_prime, range(size + 1, count // 2 + 1))):
        return None
    for element, letter in elements:
        lengths = list(map(len, cycles(_top(element, blocks))))
        for q in lengths:
            if size < q <= count // 2 and is_prime(q) and sum(n % q == 0 for n in lengths) == 1:
                return power(element, element_order(element) // q), letter
    return None


def _as_grid(generators: Images, blocks: Images, cycle: Images) -> Images | None:
    """The blocks, numbered so that each generator twists them alike, if they can be.

    In a grid `cycle` has no twist, so it and its conjugates join the slots that share a number.
    """
    line = class_roots(blocks.size, [(identity(blocks.size), cycle)], generators)[blocks]
    lines = np.sort(line, axis=1)
    if (lines != lines[0]).any() or not np.diff(lines[0]).all():
        return None
    return np.take_along_axis(blocks, line.argsort(axis=1), axis=1)


def _numbered_alike(generators: Images, tops: Images, blocks: Images) -> Images:
    """The first block's numbers, carried to the others. H is then what its stabiliser does to it."""
    numbered, reached = blocks.copy(), [0]
    is_new = identity(len(blocks)) > 0
    for block in reached:
        for index in np.flatnonzero(is_new[tops[:, block]]).tolist():
            if is_new[end := tops[index, block]]:
                numbered[end], is_new[end] = generators[index, numbered[block]], False
                reached.append(end)
    return numbered


def _free_twists(
    elements: Iterator[tuple[Images, int]], blocks: Images, order: int, generate: _Generate
) -> tuple[list[Images], list[int]] | None:
    """Twists h that generate a group of that `order`, and the elements whose powers have them."""
    unmoved = identity(blocks.shape[1])
    free: list[Images] = []
    letters, reached = [], generate(unmoved[None])
    for element, letter in elements:
        twists = _split(power(element, element_order(_top(element, blocks))), blocks)[1]
        if twists[0] not in reached and (twists == unmoved).all(axis=1).any():
            free.append(twists[0])
            letters.append(letter)
            reached = generate(np.array(free))
            if reached.order == order:
                return free, letters
    return None


def _with_commutators(
    elements: list[Images], generators: list[Images], generate: _Generate
) -> _SmallGroup:
    """The group of `elements` and of the derived subgroup of what `generators` generate."""
    kept, group = list(elements), generate(np.array(elements))
    waiting = [b[a[invert(b)[invert(a)]]] for a, b in combinations(generators, 2)]
    waiting += [g[x[invert(g)]] for x in np.unique(elements, axis=0) for g in generators]
    for element in waiting:
        if element not in group:
            kept.append(element)
            group = generate(np.array(kept))
            waiting += [g[element[invert(g)]] for g in generators]
    return group

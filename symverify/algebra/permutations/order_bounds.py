"""Bounds on a group's order that need no verified chain."""

import math
from itertools import islice
from random import Random

import numpy as np

from symverify.algebra.permutations.images import (
    Images,
    classes,
    cycles,
    is_odd,
    orbits,
    restrict,
    spelt_random_elements,
)
from symverify.algebra.permutations.programs import Program
from symverify.budget import Meter

# In An and Sn, two elements in three have a cycle on over half of the points.
_MOST_MISSES = 20
# Fewer than one in ten million has none on over an eighth, so that counts as several misses.
_TINY_SHARE, _TINY_MISSES = 8, 4
_DOING = "bounding the order"


def jordan_element(generators: Images, program: Program, meter: Meter) -> int | None:
    """The letter of an element showing that a transitive group contains the alternating group.

    It has a cycle of prime length p with n/2 < p < n - 2. A power of it is then a p-cycle, which
    makes a transitive group primitive, and Jordan's theorem does the rest.
    """
    degree = generators.shape[1]
    if degree < 8:
        return None
    elements = spelt_random_elements(generators, Random(0), program)
    misses = 0
    for element, letter in meter.each(islice(elements, 12 * degree.bit_length()), _DOING):
        longest = max(map(len, cycles(element)), default=0)
        if degree < 2 * longest < 2 * (degree - 2) and is_prime(longest):
            return letter
        missed = _TINY_MISSES if _TINY_SHARE * longest < degree else 1
        misses = 0 if 2 * longest > degree else misses + missed
        if misses >= _MOST_MISSES:
            break
    return None


def is_prime(number: int) -> bool:
    return all(number % factor for factor in range(2, math.isqrt(number) + 1))


def wreath_bound(generators: Images, stabiliser: Images, meter: Meter) -> tuple[int, list[Images]]:
    """An upper bound on the order, from orbits, blocks and parity, and the proper blocks in it.

    The group lies in the product, over its orbits, of the symmetric group, or of its wreath
    product where the orbit falls into blocks. The signs on each orbit and on each block system
    map that product onto a power of Z2, and the generators' signs say how much of it the group
    reaches. `stabiliser` holds elements that fix point 0; it only guides the search for blocks.
    """
    bound, signs = 1, []
    proper: list[Images] = []
    for orbit in meter.each(orbits(generators), _DOING):
        if len(orbit) == 1:
            continue
        local = restrict(generators, orbit)
        blocks = _blocks(local, restrict(stabiliser, orbit), meter)
        bound *= math.factorial(len(blocks[0])) ** len(blocks) * math.factorial(len(blocks))
        signs.append(_signs(local, meter))
        if len(blocks) > 1:
            proper += [orbit[block] for block in blocks]
            block_of = np.argsort(np.concatenate(blocks)) // len(blocks[0])
            signs.append(_signs(block_of[local[:, [block[0] for block in blocks]]], meter))
    return bound >> (len(signs) - _rank_mod_2(signs)), proper


def _blocks(generators: Images, stabiliser: Images, meter: Meter) -> list[Images]:
    """A block system of a transitive group: a proper one if a few tries find it."""
    degree = generators.shape[1]
    suborbits = sorted(orbits(stabiliser), key=len)
    for partner in [suborbit[-1] for suborbit in suborbits if suborbit[-1] != 0][:8]:
        meter.tick(_DOING)
        blocks = classes(degree, [(np.array([0]), np.array([partner]))], generators)
        if len(blocks) > 1:
            return blocks
    return [np.arange(degree)]


def _signs(generators: Images, meter: Meter) -> int:
    return sum(is_odd(row) << index for index, row in enumerate(meter.each(generators, _DOING)))


def _rank_mod_2(vectors: list[int]) -> int:
    basis: list[int] = []
    for vector in vectors:
        for known in basis:
            vector = min(vector, vector ^ known)
        if vector:
            basis.append(vector)
    return len(basis)

"""Functions on slots as tuples: the content of slot `j` moves to slot `images[j]`."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import itemgetter

from .ledger import Tick, need

Map = tuple[int, ...]


def then(*steps: Map) -> Map:
    return reduce(followed_by, steps)


def followed_by(first: Map, second: Map) -> Map:
    return itemgetter(*first)(second) if len(first) > 1 else tuple(second[x] for x in first)


def is_permutation(images: Sequence[int]) -> bool:
    return sorted(images) == list(range(len(images)))


def inverse(images: Sequence[int]) -> Map:
    need(is_permutation(images), "a word inverts an operator that has no inverse")
    return tuple(sorted(range(len(images)), key=images.__getitem__))


def orbits(generators: Sequence[Map]) -> list[list[int]]:
    slots = range(len(generators[0]))
    unseen, found = set(slots), []
    for orbit in ([start] for start in slots if start in unseen):
        unseen.remove(orbit[0])
        for slot in orbit:
            new = {generator[slot] for generator in generators} & unseen
            unseen -= new
            orbit.extend(new)
        found.append(sorted(orbit))
    return found


def cycle_lengths(permutation: Sequence[int]) -> list[int]:
    """Fixed slots are cycles too."""
    lengths, unseen = [], [True] * len(permutation)
    for slot in range(len(permutation)):
        length, place = 0, slot
        while unseen[place]:
            unseen[place], place, length = False, permutation[place], length + 1
        if length:
            lengths.append(length)
    return lengths


def period(permutation: Map) -> int:
    return math.lcm(*cycle_lengths(permutation))


def parity(permutation: Sequence[int]) -> int:
    return (len(permutation) - len(cycle_lengths(permutation))) % 2


def has_jordan_cycle(element: Sequence[int]) -> bool:
    """A transitive group with a cycle of prime length p, n/2 < p < n - 2, holds An."""
    size, p = len(element), max(cycle_lengths(element))
    return size < 2 * p < 2 * size - 4 and all(p % factor for factor in range(2, p))


def restricted(generators: Sequence[Map], slots: Sequence[int]) -> list[Map]:
    """The generators on `slots`, which they keep among themselves, numbered from 0."""
    number = {slot: index for index, slot in enumerate(slots)}
    return [tuple(number[generator[slot]] for slot in slots) for generator in generators]


def closure(start: Map, generators: Sequence[Map], tick: Tick) -> set[Map]:
    """Everything that words in `generators` make of the slots `start`."""
    found, queue = {start}, [start]
    for element in queue:
        tick()
        new = {then(element, generator) for generator in generators} - found
        found |= new
        queue.extend(new)
    return found

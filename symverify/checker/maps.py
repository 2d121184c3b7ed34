"""Functions on slots as tuples: the content of slot `j` moves to slot `images[j]`."""

import math
from collections.abc import Sequence
from functools import reduce

from .ledger import Tick, need

Map = tuple[int, ...]


def then(*steps: Map) -> Map:
    return reduce(lambda done, step: tuple(map(step.__getitem__, done)), steps)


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


def period(images: Map) -> int:
    return math.lcm(*map(len, orbits([images])))


def closure(start: Map, generators: Sequence[Map], tick: Tick) -> set[Map]:
    """Everything that words in `generators` make of the slots `start`."""
    found, queue = {start}, [start]
    for element in queue:
        tick()
        new = {then(element, generator) for generator in generators} - found
        found |= new
        queue.extend(new)
    return found

"""The order and the name of a permutation group."""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from random import Random

from .ledger import Tick
from .maps import Map, inverse, orbits, period, then
from .words import acting

# A base point, the level's generators, and for each point of its orbit a way there and back.
Level = tuple[int, list[Map], dict[int, tuple[Map, Map]]]


def group_order(generators: Sequence[Map], tick: Tick) -> int:
    """By Jordan's theorem where it applies, else by deterministic Schreier-Sims."""
    degree = len(generators[0])
    moved = [orbit for orbit in orbits(generators) if len(orbit) > 1]
    if len(generators) == 1 or not moved:
        return period(generators[0])
    sample, size = _random_elements(generators), len(moved[0])
    if len(moved) == 1 and size > 30 and any(_has_jordan_cycle(g, size) for g in sample):
        even = all((degree - len(orbits([g]))) % 2 == 0 for g in generators)
        return math.factorial(size) // (2 if even else 1)
    levels: list[Level] = []
    for element in [*sample[:3], *generators]:
        _extend(levels, 0, element, tick)
    return math.prod(len(ways) for _, _, ways in levels)


def _random_elements(generators: Sequence[Map]) -> list[Map]:
    """By product replacement, the best mixed first."""
    random, same = Random(0), tuple(range(len(generators[0])))
    pool = [then(same, *(g for g in generators if random.getrandbits(1))) for _ in range(24)]
    sample = []
    for _ in range(400):
        i, j = random.sample(range(len(pool)), 2)
        pool[i] = then(pool[i], pool[j])
        sample.append(pool[i])
    return sample[::-1]


def _has_jordan_cycle(element: Map, size: int) -> bool:
    """A transitive group with a cycle of prime length p, size/2 < p < size - 2, holds An."""
    p = max(map(len, orbits([element])))
    return size < 2 * p < 2 * size - 4 and all(p % factor for factor in range(2, p))


def _extend(levels: list[Level], depth: int, element: Map, tick: Tick) -> None:
    """Make the chain from `depth` down complete for its group together with `element`."""
    tick()
    rest = element
    for base, _, ways in levels[depth:]:
        if rest[base] not in ways:
            break
        if rest[base] != base:
            rest = then(rest, ways[rest[base]][1])
    same = tuple(range(len(element)))
    if rest == same:
        return
    if depth == len(levels):
        base = next(slot for slot in same if element[slot] != slot)
        levels.append((base, [], {base: (same, same)}))
    base, own, ways = levels[depth]
    own.append(element)
    steps, schreier = [then(way, element) for way, _ in ways.values()], []
    for step in steps:
        if step[base] in ways:
            schreier.append(then(step, ways[step[base]][1]))
        else:
            ways[step[base]] = step, inverse(step)
            steps.extend(then(step, generator) for generator in own)
    # A few random products first keep the next level's generators few.
    random = Random(len(schreier))
    for fixing in [*(then(*random.choices(schreier, k=7)) for _ in range(3)), *schreier]:
        _extend(levels, depth + 1, fixing, tick)


def is_called(name: str, generators: Sequence[Map], order: int, tick: Tick) -> bool:
    """Whether the group, of the given `order`, is `trivial`, `S4`, `A5`, `D6` or `Z2 x Z4`."""
    sizes = list(map(int, re.findall(r"\d+", name)))
    if re.fullmatch(r"[SA]\d+", name):
        on_orbits = (_restricted(generators, o) for o in orbits(generators) if [len(o)] == sizes)
        faithful = any(group_order(local, tick) == order for local in on_orbits)
        return faithful and order * (2 if name[0] == "A" else 1) == math.factorial(sizes[0])
    if re.fullmatch(r"D\d+", name):
        flips = [g for g in _random_elements(generators) if period(g) == 2][:40]
        turns = (period(then(a, b)) for a, b in combinations(flips, 2))
        return order == 2 * sizes[0] and sizes[0] in turns
    if not re.fullmatch(r"trivial|Z\d+( x Z\d+)*", name) or order != math.prod(sizes):
        return False
    # An abelian group is known by the sizes of its subgroups of d-th powers.
    power, degree = acting({"": generators[0]}).power, len(generators[0])
    divisors = {d for size in sizes for d in range(2, min(size, degree) + 1) if size % d == 0}
    return all(then(a, b) == then(b, a) for a, b in combinations(generators, 2)) and all(
        group_order([power(g, d) for g in generators], tick)
        == math.prod(size // math.gcd(size, d) for size in sizes)
        for d in divisors
    )


def _restricted(generators: Sequence[Map], slots: list[int]) -> list[Map]:
    number = {slot: index for index, slot in enumerate(slots)}
    return [tuple(number[generator[slot]] for slot in slots) for generator in generators]

"""The name of a permutation group."""

import math
import re
from collections.abc import Sequence
from itertools import combinations, islice

from .chains import mixed_elements
from .ledger import Tick
from .maps import Map, orbits, period, restricted, then
from .orders import group_order
from .words import acting


def is_called(name: str, generators: Sequence[Map], order: int, tick: Tick) -> bool:
    """Whether the group, of the given `order`, is `trivial`, `S4`, `A5`, `D6` or `Z2 x Z4`."""
    sizes = list(map(int, re.findall(r"\d+", name)))
    if name == "S3":  # the one group of order 6 that is not abelian
        return order == 6 and any(then(a, b) != then(b, a) for a, b in combinations(generators, 2))
    if re.fullmatch(r"[SA]\d+", name):
        moved = [orbit for orbit in orbits(generators) if len(orbit) > 1]
        faithful = any(
            len(moved) == 1 or group_order(restricted(generators, orbit), tick) == order
            for orbit in moved
            if [len(orbit)] == sizes
        )
        return faithful and order * (2 if name[0] == "A" else 1) == math.factorial(sizes[0])
    if re.fullmatch(r"D\d+", name):
        flips = islice((g for g in mixed_elements(generators) if period(g) == 2), 40)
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

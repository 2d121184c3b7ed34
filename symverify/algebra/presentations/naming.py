"""Naming a permutation group where the name can be proved."""

import math
from itertools import combinations, islice
from random import Random

import numpy as np

from symverify.algebra.permutations.group import Group, generate
from symverify.algebra.permutations.images import (
    Images,
    cycles,
    element_order,
    identity,
    is_identity,
    orbits,
    random_elements,
    restrict,
)
from symverify.algebra.words.action import Action
from symverify.budget import Meter

_DOING = "naming the group"
# The names that the library and `name_group` have for one group.
_ALIASES = (
    {"trivial", "Z1"},
    {"Z2", "S2"},
    {"Z3", "A3"},
    {"Z2 x Z2", "V4"},
    {"S3", "D3"},
    {"D4", "B2"},
)


def is_alias(name: str | None, other: str) -> bool:
    """Whether both name one group."""
    return name == other or any({name, other} <= names for names in _ALIASES)


def name_group(action: Action, group: Group, meter: Meter) -> str | None:
    """A name such as `Z6`, `Z2 x Z4`, `S4`, `A5` or `D6` for the isomorphism type, or None."""
    if group.order == 1:
        return "trivial"
    if name := _symmetric_or_alternating(action.images, group.order, meter):
        return name
    if _is_abelian(action.images, meter):
        return " x ".join(f"Z{n}" for n in abelian_invariants(action, group.order, meter))
    if group.order == math.factorial(3):  # the one such group that is not abelian
        return "S3"
    return f"D{group.order // 2}" if _is_dihedral(action.images, group.order, meter) else None


def _symmetric_or_alternating(generators: Images, order: int, meter: Meter) -> str | None:
    """Acting faithfully on n slots, a group of order n! is Sn and one of half that is An."""
    moved = [orbit for orbit in orbits(generators) if len(orbit) > 2]
    for orbit in meter.each(moved, _DOING):
        n = len(orbit)
        index = math.factorial(n) // order if n <= order.bit_length() + 1 else 0
        if index in (1, 2) and order > 3:
            faithful = generate(restrict(generators, orbit), meter).order == order
            if faithful:
                return f"{'S' if index == 1 else 'A'}{n}"
    return None


def _is_abelian(generators: Images, meter: Meter) -> bool:
    for index, first in enumerate(generators):
        meter.tick(_DOING)
        moved = np.flatnonzero(first != identity(len(first)))
        later = generators[index + 1 :]
        if (later[:, first[moved]] != first[later[:, moved]]).any():
            return False
    return True


def abelian_invariants(action: Action, order: int, meter: Meter) -> list[int]:
    """The invariant factors, each dividing the next.

    The subgroup of p^i-th powers has index p^r in that of the p^(i-1)-th, where r is the number
    of factors that p^i divides.
    """
    invariants = [1] * len(action.names)
    lengths = {len(cycle) for row in meter.each(action.images, _DOING) for cycle in cycles(row)}
    for prime in sorted(
        {prime for length in meter.each(lengths, _DOING) for prime in _primes(length)}
    ):
        powers, size = action.images, order
        while size % prime == 0:
            powers = np.array(
                [action.interpretation.power(row, prime) for row in meter.each(powers, _DOING)]
            )
            smaller = generate(powers, meter).order
            for place in range(round(math.log(size // smaller, prime))):
                invariants[-1 - place] *= prime
            size = smaller
    return [n for n in invariants if n > 1]


def _primes(number: int) -> list[int]:
    found: list[int] = []
    for factor in range(2, number + 1):
        if number % factor == 0 and all(factor % prime for prime in found):
            found.append(factor)
    return found


def _is_dihedral(generators: Images, order: int, meter: Meter) -> bool:
    """Two involutions generate a dihedral group of twice their product's order."""
    sample = [*generators[:8], *islice(random_elements(generators, Random(0)), 48)]
    involutions = [row for row in sample if is_identity(row[row]) and not is_identity(row)]
    pairs = meter.each(islice(combinations(involutions, 2), 200), _DOING)
    return any(2 * element_order(second[first]) == order for first, second in pairs)

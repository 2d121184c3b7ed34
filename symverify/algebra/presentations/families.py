"""The infinite families of the library, each with its standard action."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import factorial

from symverify import limits
from symverify.algebra.notation.cycles import Cycles, cycles_to_images
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Product, Relation

Member = tuple[Action, list[Relation], int]


@dataclass(frozen=True)
class Family:
    description: str
    order: str
    least: int
    most: int
    member: Callable[[int], Member]


def _action(generators: dict[str, Cycles], degree: int) -> Action:
    return Action(tuple(generators), cycles_to_images(list(generators.values()), degree))


def _power(exponent: int, *names: str) -> Relation:
    return Relation(Power(names[0] if len(names) == 1 else Product(names), exponent))


def _coxeter(names: Iterable[str], last_bond: int = 3) -> list[Relation]:
    """The relations of a Coxeter diagram that is a path."""
    path = list(names)
    bonds = dict.fromkeys(pairwise(path), 3) | {tuple(path[-2:]): last_bond}
    pairs = [_power(bonds.get(pair, 2), *pair) for pair in combinations(path, 2)]
    return [_power(2, name) for name in path] + pairs


def _symmetric(n: int) -> Member:
    action = _action({f"s{i}": [[i, i + 1]] for i in range(1, n)}, n)
    return action, _coxeter(action.names), factorial(n)


def _alternating(n: int) -> Member:
    action = _action({f"x{i}": [[1, 2, i + 2]] for i in range(1, n - 1)}, n)
    cubes = [_power(3, name) for name in action.names]
    pairs = [_power(2, *pair) for pair in combinations(action.names, 2)]
    return action, cubes + pairs, factorial(n) // 2


def _cyclic(n: int) -> Member:
    return _action({"r": [list(range(1, n + 1))]}, n), [_power(n, "r")], n


def _dihedral(n: int) -> Member:
    reflection = [[i, n + 2 - i] for i in range(2, (n + 3) // 2)]
    action = _action({"r": [list(range(1, n + 1))], "s": reflection}, n)
    return action, [_power(n, "r"), _power(2, "s"), _power(2, "r", "s")], 2 * n


def _hyperoctahedral(n: int) -> Member:
    swaps = {f"s{i}": [[i, i + 1], [n + i, n + i + 1]] for i in range(1, n)}
    action = _action({**swaps, "t": [[n, 2 * n]]}, 2 * n)
    return action, _coxeter(action.names, last_bond=4), 2**n * factorial(n)


FAMILIES = {
    "S": Family("symmetric, on adjacent swaps", "n!", 2, limits.GENERATORS, _symmetric),
    "A": Family("alternating, on the cycles (1,2,i)", "n!/2", 3, limits.GENERATORS, _alternating),
    "Z": Family("cyclic, on the shift", "n", 1, limits.SLOTS, _cyclic),
    "D": Family("dihedral, on a rotation and a reflection", "2n", 3, limits.SLOTS, _dihedral),
    "B": Family(
        "signed permutations, on adjacent swaps and a sign change",
        "2^n n!",
        2,
        limits.GENERATORS,
        _hyperoctahedral,
    ),
}

"""How rotations, reflections and translations move a tensor.

An irrep of degree 0 is a number and one of degree 1 a vector. In 3 dimensions, degree l has 2l + 1
components, which move as the real spherical harmonics do in e3nn's order, with y as the pole.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from .surds import Surds, rational, square_root

ZEROS = -1  # in place of a degree, for an entry that is always zero


class Leg(NamedTuple):
    """One digit of the position along an axis: `size` places that are `stride` apart."""

    axis: int
    stride: int
    size: int

    def overlaps(self, other: "Leg") -> bool:
        return (
            self.axis == other.axis
            and self.stride < other.stride * other.size
            and other.stride < self.stride * self.size
        )


class Irrep(NamedTuple):
    """If `odd`, a reflection also negates it."""

    degree: int
    odd: bool = False


Irreps = tuple[tuple[int, Irrep], ...]  # side by side, each with its number of copies
VECTOR: Irreps = ((1, Irrep(1)),)


class Index(NamedTuple):
    """A leg that holds `irreps`. With `power` 2 it is the diagonal of two such indices."""

    leg: Leg
    irreps: Irreps = VECTOR
    power: int = 1


@dataclass(frozen=True)
class Rigid:
    """If `odd`, a reflection also negates it. It moves by `shift` times a translation."""

    indices: frozenset[Index] = frozenset()
    odd: bool = False
    shift: Fraction = Fraction(0)

    @property
    def legs(self) -> list[Leg]:
        return [index.leg for index in self.indices]

    def has_leg_on(self, axis: int) -> bool:
        return any(leg.axis == axis for leg in self.legs)


INVARIANT = Rigid()


def size_of(degree: int, dimensions: int) -> int:
    return dimensions if degree == 1 else max(1, 2 * degree + 1)


def side_by_side(leg: Leg, irreps: Iterable[tuple[int, Irrep]], dimensions: int) -> Rigid:
    """The action on a leg that holds `irreps`. Copies of one irrep make a shorter leg."""
    runs = tuple(
        (sum(copies for copies, _ in run), irrep)
        for irrep, run in groupby((x for x in irreps if x[0]), key=lambda x: x[1])
    )
    if runs[1:]:
        return Rigid(frozenset({Index(leg, runs)}))
    degree, odd = runs[0][1]
    index = Index(leg._replace(size=size_of(degree, dimensions)), ((1, Irrep(degree)),))
    return Rigid(frozenset({index} if degree > 0 else ()), odd)


@lru_cache(maxsize=256)
def components_of(irreps: Irreps, dimensions: int) -> list[tuple[Irrep, int]]:
    """For each place along a leg, its irrep and which component of that it is."""
    return [
        (irrep, component)
        for copies, irrep in irreps
        for _ in range(copies)
        for component in range(size_of(irrep.degree, dimensions))
    ]


def mirror_sign(irrep: Irrep, component: int) -> int:
    """What negating the first coordinate does to a component."""
    return -1 if (component < irrep.degree) != irrep.odd else 1


@lru_cache(maxsize=4096)
def turning(degree: int, component: int, plane: int) -> dict[int, Surds]:
    """How fast a component changes, by the components that it is made of, as space turns.

    In `plane` k, coordinate k grows by coordinate k + 1, and that one shrinks by coordinate k.
    These turns generate every rotation.
    """
    if degree < 2:
        rates = {plane: {plane + 1: rational(1)}, plane + 1: {plane: rational(-1)}}
        return rates.get(component, {}) if degree == 1 else {}
    order, is_sine = abs(component - degree), component < degree
    to_sine, found = is_sine == (plane == 1), {}
    for other in (order - 1, order + 1):
        if (1 if to_sine else 0) <= other <= degree:
            lower = min(order, other)
            square = Fraction((degree - lower) * (degree + lower + 1), 4 if lower else 2)
            sign = other - order if plane == 1 else 1 if is_sine else -1
            found[degree - other if to_sine else degree + other] = square_root(square, sign)
    return found

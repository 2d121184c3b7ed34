"""Unknowns whose motion is known, and how polynomials in them move.

An unknown is a flat array that depends on the call's inputs. A polynomial stands for its value at
each place of those arrays. It moves as stated under every rotation and translation if its rate of
change is as stated for each of the motions that generate them, since those groups are connected.
Reflections are rotations after one mirror, which only changes the signs of unknowns.
docs/soundness/equivariance.md has the argument.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import partial

from .ledger import Tick
from .rigid_actions import ZEROS, Index, Rigid, components_of, mirror_sign, turning
from .surds import (
    Product,
    Surds,
    gathered,
    monomial_of,
    product_of,
    rational,
    reciprocal_of,
    total_of,
)

TRANSLATION = -1  # along the first coordinate. The other motions are planes, from 0

Rate = Callable[[int], Surds]


class Unknowns:
    """Two unknowns with one key are the same array."""

    def __init__(self, dimensions: int, tick: Tick) -> None:
        self.dimensions, self._tick = dimensions, tick
        self.motions = [*range(dimensions - 1), TRANSLATION]
        self._numbers: dict[Hashable, int] = {}
        self._sources: dict[tuple[int, Hashable], int] = {}  # of those that are rearranged
        self._rates: list[Rate] = []
        self._signs: list[int] = []
        self._known_rates: dict[tuple[int, int], Surds] = {}
        self._latest: tuple[Surds, dict[int, Surds]] = {}, {}

    def _number(self, key: Hashable, rate: Rate, sign: int) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._rates)
            self._rates.append(rate)
            self._signs.append(sign)
        return self._numbers[key]

    def _alone(self, key: Hashable, rate: Rate, sign: int) -> Surds:
        return {(1, (self._number(key, rate, sign),)): Fraction(1)}

    def still(self, key: Hashable) -> Surds:
        return self._alone(("still", key), lambda _: {}, 1)

    def entry(self, step: int, moves: Rigid, places: tuple[int, ...]) -> Surds:
        """Of a step that `moves` so, at one place for each of `each_index`."""
        parts = zip(each_index(moves), places, strict=True)
        held = (components_of(index.irreps, self.dimensions)[place] for index, place in parts)
        if any(irrep.degree == ZEROS for irrep, _ in held):
            return {}
        rate = partial(self.stated_rate, moves, places, partial(self.entry, step, moves))
        return self._alone(("entry", step, places), rate, self.stated_sign(moves, places))

    def stated_rate(
        self,
        moves: Rigid,
        places: tuple[int, ...],
        entry_at: Callable[[tuple[int, ...]], Surds],
        motion: int,
    ) -> Surds:
        """The rate of change of one entry of a tensor, if it `moves` so."""
        if motion == TRANSLATION:
            return rational(moves.shift if places == (0,) else 0)
        terms = []
        for slot, (index, place) in enumerate(zip(each_index(moves), places, strict=True)):
            irrep, component = components_of(index.irreps, self.dimensions)[place]
            for other, factor in turning(irrep.degree, component, motion).items():
                beside = (*places[:slot], place - component + other, *places[slot + 1 :])
                terms.append(product_of(factor, entry_at(beside)))
        return total_of(terms)

    def stated_sign(self, moves: Rigid, places: Sequence[int]) -> int:
        parts = zip(each_index(moves), places, strict=True)
        signs = (mirror_sign(*components_of(i.irreps, self.dimensions)[at]) for i, at in parts)
        return math.prod(signs, start=-1 if moves.odd else 1)

    def rearranged(self, value: Surds, how: Hashable) -> Surds:
        """With each unknown's places taken in the way that `how` names."""

        def moved(own: int) -> int:
            if own < 0:
                return ~moved(~own)

            def rate(motion: int) -> Surds:
                return self.rearranged(self._rate_of(own, motion), how)

            number = self._number(("rearranged", own, how), rate, self._signs[own])
            self._sources[number, how], self._sources[~number, how] = own, ~own
            return number

        return {
            (radicand, tuple(sorted(map(moved, monomial)))): factor
            for (radicand, monomial), factor in value.items()
        }

    def summed(self, value: Surds, how: Hashable, count: int, repeated: Hashable) -> Surds:
        """With places added up in the way that `how` names, `count` at a time.

        A factor that is rearranged as `repeated` names is the same throughout each sum.
        """

        def total(monomial: Product) -> int:
            def rate(motion: int) -> Surds:
                alone = self._by_product_rule({(1, monomial): Fraction(1)}, motion)
                return self.summed(alone, how, count, repeated)

            return self._number(("summed", monomial, how), rate, self._sign_of(monomial))

        terms = []
        for (radicand, monomial), factor in value.items():
            inside = tuple(x for x in monomial if (x, repeated) not in self._sources)
            outside = [self._sources[x, repeated] for x in monomial if x not in inside]
            whole = monomial_of([*outside, total(inside)] if inside else outside)
            terms.append(((radicand, whole), factor * (1 if inside else count)))
        return gathered(terms)

    def reciprocal(self, value: Surds) -> Surds | None:
        """Of one term, none of whose unknowns turns or is translated."""
        factors = (own for _, monomial in value for own in monomial)
        if len(value) != 1 or any(self._rate_of(x, how) for x in factors for how in self.motions):
            return None
        return reciprocal_of(value)

    def _rate_of(self, unknown: int, motion: int) -> Surds:
        if unknown < 0:
            return {}
        if (unknown, motion) not in self._known_rates:
            self._known_rates[unknown, motion] = self._rates[unknown](motion)
        return self._known_rates[unknown, motion]

    def rate(self, value: Surds, motion: int) -> Surds:
        """By the product rule. Each guess at an action asks again, so the latest is remembered."""
        if self._latest[0] is not value:
            self._latest = value, {}
        rates = self._latest[1]
        if motion not in rates:
            rates[motion] = self._by_product_rule(value, motion)
        return rates[motion]

    def _by_product_rule(self, value: Surds, motion: int) -> Surds:

        def terms() -> Iterator[tuple[tuple[int, Product], Fraction]]:
            for (radicand, monomial), factor in value.items():
                self._tick()
                for unknown in dict.fromkeys(monomial):
                    if rate := self._rate_of(unknown, motion):
                        place, power = monomial.index(unknown), monomial.count(unknown)
                        others = monomial[:place] + monomial[place + 1 :]
                        yield from product_of({(radicand, others): factor * power}, rate).items()

        return gathered(terms())

    def _sign_of(self, monomial: Product) -> int:
        return math.prod(self._signs[max(unknown, ~unknown)] for unknown in monomial)

    def signs(self, value: Surds) -> set[int]:
        """What the mirror multiplies each of its terms by."""
        return {self._sign_of(monomial) for _, monomial in value}


def each_index(moves: Rigid) -> list[Index]:
    """In the order of the tensor's entries. A diagonal comes twice."""
    ordered = sorted(moves.indices, key=lambda index: (index.leg.axis, -index.leg.stride))
    return [index for index in ordered for _ in range(index.power)]

"""Upper bounds on the order of a presented group, by induction over subgroups.

For a subset H of the generators, |G| <= [G : <H>] * |<H | the relators within H>|. The descent
ends at a cyclic subgroup <w> for which w^m is a relator, so that it has at most m elements.
"""

import math
from dataclasses import dataclass
from functools import cache

from symverify.algebra.cosets.enumeration import Enumerator
from symverify.algebra.permutations.images import Images, element_order
from symverify.algebra.presentations.relators import Letters, Relators
from symverify.algebra.words.action import Action
from symverify.budget import Meter


@dataclass(frozen=True)
class Descent:
    """Each subgroup, given by its generating words, with its index in the one before."""

    steps: tuple[tuple[tuple[Letters, ...], int], ...]
    last_order: int

    @property
    def bound(self) -> int:
        return self.last_order * math.prod(index for _, index in self.steps)


class DescentSearch:
    """Looks for a descent, guided by an `action` that satisfies the relators.

    The action only suggests which subgroups to try. The bound rests on the relators alone.
    """

    def __init__(self, relators: Relators, action: Action, meter: Meter) -> None:
        self.enumerator = Enumerator(relators, meter)
        self.tables: list[Images] = []  # the coset actions of the whole group that were found
        self._all = tuple(range(len(relators.generators)))
        self._involutions = relators.involutions
        self._powers = sorted(relators.powers.items(), key=lambda power: -power[1])
        self._meter = meter
        self._order_of = cache(
            lambda root: element_order(action.evaluate(relators.word(root), meter))
        )
        self._indices: dict[tuple[tuple[int, ...], tuple[Letters, ...]], int] = {}
        self._failed: set[tuple[int, ...]] = set()
        self._allowance = self._effort = 0
        self._last_first = True

    def attempt(self, order: int, effort: int) -> Descent | None:
        """A descent whose indices show |G| <= `order`, if `effort` finds one."""
        self._failed, self._effort, self._last_first = set(), effort, True
        self._allowance = 4 * len(self._all) + 2 * effort.bit_length()
        return self._descend(self._all, order)

    def cyclic_subgroup(self, generators: tuple[int, ...]) -> tuple[tuple[Letters, ...], int]:
        """The largest cyclic subgroup whose order a relator gives exactly, and that order."""
        allowed = set(generators)
        for root, exponent in self._powers:
            if all(x >> 1 in allowed for x in root):
                self._meter.tick("choosing a subgroup")
                if self._order_of(root) == exponent:
                    return (root,), exponent
        return (), 1

    def _descend(self, generators: tuple[int, ...], order: int) -> Descent | None:
        subgroup, size = self.cyclic_subgroup(generators)
        if 4 * order <= self._effort * size:
            index = self._index(generators, subgroup)
            if index is not None:
                return Descent(((subgroup, index),), size) if index * size <= order else None
        for dropped in self._candidates(generators):
            if self._allowance <= 0:
                break
            rest = tuple(g for g in generators if g != dropped)
            if rest in self._failed or not self._may_be_finite(rest):
                continue
            self._allowance -= 1
            subgroup = tuple((2 * g,) for g in rest)
            index = self._index(generators, subgroup)
            self._last_first = index is not None and dropped == generators[-1]
            if index is not None and order % index == 0:
                if below := self._descend(rest, order // index):
                    return Descent(((subgroup, index), *below.steps), below.last_order)
                self._failed.add(rest)
            elif index is not None and not any(table.shape[1] > 1 for table in self.tables):
                self._index(self._all, subgroup)  # too many cosets: a likely refutation
        return None

    def _candidates(self, generators: tuple[int, ...]) -> list[int]:
        """Generators to drop: the least entangled first, after the last one while that works."""
        if len(generators) <= 2:
            return []
        weights = self.enumerator.weights(generators)
        lightest = sorted(generators, key=lambda g: (weights[g], -g))
        lightest.insert(0 if self._last_first else 3, generators[-1])
        return list(dict.fromkeys(lightest))[:8]

    def _may_be_finite(self, generators: tuple[int, ...]) -> bool:
        squares = len(self._involutions.intersection(generators))
        return self.enumerator.relators_within(generators).sum() + squares >= len(generators)

    def _index(self, generators: tuple[int, ...], subgroup: tuple[Letters, ...]) -> int | None:
        if (generators, subgroup) not in self._indices:
            table = self.enumerator.cosets(generators, subgroup, self._effort)
            if table is None:
                return None
            self._indices[generators, subgroup] = table.shape[1]
            if generators == self._all:
                self.tables.append(table)
        return self._indices[generators, subgroup]

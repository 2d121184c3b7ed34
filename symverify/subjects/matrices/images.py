"""A matrix for every element of a finite group, as the product along its normal form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from symverify.algebra.characters.ladder import Ladder, Letter
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter, blocks
from symverify.subjects.matrices.norms import Matrices, adjoint

_DOING = "averaging over the group"
_ENTRY_BYTES = 80  # for a rung's factors, their inverses and a few products, all complex
_BLOCK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Multiplied:
    """`matrices` has one for each letter of the `ladder`."""

    ladder: Ladder
    matrices: Mapping[Letter, Matrices]
    meter: Meter

    @classmethod
    def of(
        cls, ladder: Ladder, generators: Matrices, inverses: Matrices, meter: Meter
    ) -> "Multiplied":
        size = generators.shape[-1]
        letters, factors = ladder.letters_from(0), sum(map(len, ladder.rungs))
        meter.reserve(_ENTRY_BYTES * size**2 * (factors + len(letters)), _DOING)
        both = np.stack([generators, inverses], axis=1).reshape(-1, size, size)
        found = {own: along(both, own.word) for own in meter.each(letters, _DOING)}
        return cls(ladder, found, meter)

    @property
    def generators(self) -> Matrices:
        return np.array([self.matrices[letter] for letter in self.ladder.generators])

    def factors_at(self, level: int) -> Matrices:
        rung, like = self.ladder.rungs[level], self.generators[0]
        self.meter.expect(len(rung) * len(like) ** 3, _DOING)
        found = np.empty((len(rung), *like.shape), like.dtype)
        found[0] = np.eye(len(like))
        for place, (parent, step) in list(enumerate(zip(rung.parents, rung.steps)))[1:]:
            np.matmul(self.matrices[rung.letters[step]], found[parent], out=found[place])
        return found

    @cached_property
    def factors(self) -> list[Matrices]:
        return [self.factors_at(level) for level in range(len(self.ladder.rungs))]

    def at(self, elements: Images) -> Matrices:
        """For a row of images each."""
        if not self.ladder.rungs:
            return np.tile(np.eye(self.generators.shape[-1]), (len(elements), 1, 1))
        return chosen(self.factors, self.ladder.sifted(elements[:, self.ladder.bases]))

    def mean_of_conjugates(self, matrix: Matrices) -> Matrices:
        """The mean of `f(g) @ matrix @ f(g)*` over the group, one rung at a time."""
        if len(self.ladder.generators) == 1:
            return _mean_over_powers(self.generators[0], self.ladder.order, matrix)
        for factors in self.meter.each(self.factors[::-1], _DOING):
            parts = (factors[rows] for rows in blocks(factors))
            total: Any = sum(_sum_of_products(own @ matrix, adjoint(own)) for own in parts)
            matrix = total / len(factors)
        return matrix

    def traces(self, basis: Matrices, spans: list[slice]) -> Iterator[Matrices]:
        """For some elements at a time, from the identity on, the trace on each block of the basis.

        The trace of a product is a dot product, so the group is met as two halves and never listed.
        """
        places = [np.mgrid[own, own].reshape(2, -1) for own in spans]
        rows, columns = np.concatenate(places, axis=1)
        starts = np.cumsum([0, *(own.shape[1] for own in places)])
        is_inside = np.zeros((len(basis),) * 2, bool)
        is_inside[rows, columns] = True
        halves = [np.eye(len(basis))[None]] * 2
        stacks = [adjoint(basis) @ factors @ basis * is_inside for factors in self.factors]
        while stacks:
            side = int(len(halves[1]) < len(halves[0]))
            first, second = (stacks.pop(), halves[1]) if side else (halves[0], stacks.pop(0))
            self.meter.reserve(32 * len(first) * second.size, _DOING)
            is_first = len(halves[side]) == 1
            halves[side] = (
                (first if side else second)
                if is_first
                else (first[:, None] @ second).reshape(-1, *basis.shape)
            )
        left, right = halves[0][:, rows, columns], halves[1][:, columns, rows]
        self.meter.expect(len(left) * right.size, _DOING)
        count = max(1, _BLOCK_ENTRIES // (len(right) * len(spans)))
        for start in self.meter.each(range(0, len(left), count), _DOING):
            part = left[start : start + count]
            each = (part[:, a:b] @ right[:, a:b].T for a, b in pairwise(starts))
            yield np.stack([own.ravel() for own in each], axis=1)


def along(matrices: Matrices, word: Sequence[int]) -> Matrices:
    """The product of the `matrices` at those places, in the order of execution."""
    same = np.eye(matrices.shape[-1], dtype=matrices.dtype)
    found: Matrices = reduce(lambda done, x: matrices[x] @ done, word, same)
    return found


def chosen(factors: list[Matrices], places: Images) -> Matrices:
    """For each row of `places`, the product of those factors. The identity, at place 0, is skipped."""
    found = factors[0][places[:, 0]]
    for own, column in zip(factors[1:], places.T[1:]):
        rows = np.flatnonzero(column)
        found[rows] = found[rows] @ own[column[rows]]
    return found


def mean_product(left: Matrices, right: Matrices) -> Matrices:
    """The mean of `left[i] @ right[i]`, in parts that fit the processor's cache."""
    total: Any = sum(_sum_of_products(left[rows], right[rows]) for rows in blocks(left))
    found: Matrices = total / len(left)
    return found


def _sum_of_products(left: Matrices, right: Matrices) -> Matrices:
    size = left.shape[-1]
    found: Matrices = left.transpose(1, 0, 2).reshape(size, -1) @ right.reshape(-1, size)
    return found


def _mean_over_powers(generator: Matrices, order: int, matrix: Matrices) -> Matrices:
    """Each binary digit of `order` doubles the number of conjugates that have been summed."""
    total, power = matrix, generator
    for digit in f"{order:b}"[1:]:
        total, power = total + power @ total @ adjoint(power), power @ power
        if digit == "1":
            total, power = total + power @ matrix @ adjoint(power), power @ generator
    found: Matrices = total / order
    return found

"""That an exact representation lies near some nearly unitary matrices.

Let f(g) be the product of the computed factors along the normal form of g, of norm at most K, and let
d(g, h) = f(gh) - f(g) f(h) be at most D. Add to f(g) the mean over a of f(1/a) d(a, g). That moves it
by at most K D and keeps f(1) = I. Since d(ag, h) + d(a, g) f(h) = d(a, gh) + f(a) d(g, h), the terms of
first order cancel, and the new defect is at most (2 + K^2) D^2. From K <= 1.02 and D <= 1/100, repeating
this converges to a representation within 1.1 D of f, which is real if f is.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any

from .balls import (
    Square,
    adjoint,
    afford,
    dot_error,
    frobenius,
    matrix_difference,
    matrix_product,
    unit_matrix,
)
from .ladders import Ladder, Places
from .ledger import Tick, need

_FACTOR_NORM = 1.02  # K, which also bounds each part of a normal form, and each product of letters
_LARGEST_DEFECT = 0.01
_TO_THE_LIMIT = 1.1


class ExactBlock:
    """Each of the `generators`, and each matrix that `at` gives, is within `error` of the exact one.

    No exact matrix has a norm above `norm`.
    """

    def __init__(self, ladder: Ladder, generators: Sequence[Square], tick: Tick) -> None:
        self.size, self._ladder, self._tick = len(generators[0]), ladder, tick
        self._same = unit_matrix(self.size)
        self._rounding = dot_error(self.size) * self.size * _FACTOR_NORM**2  # of one product
        products = sum(map(len, ladder.letters)) + 2 * sum(map(len, ladder.table))
        afford(products * self.size**3, "multiplying the rungs")
        steps = [step for own in generators for step in (own, adjoint(own))]
        self._letters = {
            word: self._times([steps[x] for x in word[::-1]]) for word in ladder.letters
        }
        length = sum(rung.depth for rung in ladder.rungs)
        stretch = max(map(self._stretch, self._letters.values())) + 2 * self._rounding
        need(stretch * (length + 1) < math.log(_FACTOR_NORM), "its matrices are not unitary")
        self._factors: list[list[Square]] = []
        for rung in ladder.rungs:
            self._factors.append(factors := [self._same])
            for parent, word in rung.tree:
                factors.append(self._times([self._letters[word], factors[parent]]))
        self.error = self._error()
        self.norm = math.exp(stretch * length) + self.error

    def at(self, places: Places, level: int = 0) -> Square:
        return self._times([own[place] for own, place in zip(self._factors[level:], places)])

    @property
    def trace_error(self) -> float:
        return self.size * (self.error + dot_error(self.size**2) * _FACTOR_NORM**2)

    def traces(self) -> list[Any]:
        """Of the ladder's elements, in order. Each is a dot product of two halves of a normal form."""
        first, second, rest = [self._same], [self._same], self._factors.copy()
        while rest:
            if len(first) <= len(second):
                factors = rest.pop(0)
                first = [self._times([a, b]) for a in first for b in factors]
            else:
                second = [self._times([a, b]) for a in rest.pop() for b in second]
        by_columns, found = [[x for column in zip(*own) for x in column] for own in second], []
        for matrix in first:
            self._tick()
            by_rows = [x for row in matrix for x in row]
            found += [sum(map(mul, by_rows, columns)) for columns in by_columns]
        return found

    def _times(self, matrices: Sequence[Square]) -> Square:
        self._tick()
        return reduce(matrix_product, [x for x in matrices if x is not self._same] or [self._same])

    def _stretch(self, matrix: Square) -> float:
        return frobenius(matrix_difference(self._times([adjoint(matrix), matrix]), self._same))

    def _error(self) -> float:
        """From the last rung up, `step` bounds L f(g) - f(l g) for each letter l with the matrix L.

        If g = t h and l t = t' h', with h and h' from the rungs below, that is
        (L T - T' f(h')) f(h) - T' d(h', h). And f(g) is a product of at most `length` letters, but for
        rounding, so d(g, h) is a sum of that many such steps.
        """
        ladder, defect, length = self._ladder, 0.0, 0
        step = 0.0
        if not ladder.rungs:
            step = max(frobenius(matrix_difference(x, self._same)) for x in self._letters.values())
        for level, rung in reversed(list(enumerate(ladder.rungs))):
            gap, factors = 0.0, self._factors[level]
            for word, place, places in ladder.table[level]:
                product = self._times([self._letters[word], factors[place]])
                gap = max(gap, frobenius(matrix_difference(product, self.at(places, level))))
            rounding = _FACTOR_NORM * (len(ladder.rungs) - level) * self._rounding
            step = _FACTOR_NORM * (gap + rounding + defect)
            length += rung.depth
            defect = _FACTOR_NORM * length * (step + _FACTOR_NORM * self._rounding)
        need(defect <= _LARGEST_DEFECT, "its matrices do not multiply as its permutations do")
        return _TO_THE_LIMIT * defect + step + _FACTOR_NORM * len(ladder.rungs) * self._rounding

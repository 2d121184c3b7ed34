"""Words that survive in the abelianisation of a presented group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.word import Interpretation, Word
from symverify.budget import Meter

Vector = dict[int, int]  # the non-zero exponent sums, by generator

_DOING = "finding the abelianisation"


@dataclass(frozen=True)
class Character:
    """A map from words to the integers modulo `modulus`, given on the generators."""

    modulus: int
    values: Mapping[str, int]

    def __call__(self, word: Word) -> int:
        adding = Interpretation[int](lambda atom: self.values[str(atom)], sum, lambda n: -n)
        return adding.of(word) % self.modulus


class Abelianisation:
    """The lattice spanned by the relators' exponent sums, in echelon form."""

    def __init__(self, presentation: Presentation, meter: Meter) -> None:
        self._meter = meter
        self._generators = presentation.generators
        number = {name: index for index, name in enumerate(self._generators)}
        self._sums = Interpretation[Vector](
            lambda atom: {number[str(atom)]: 1}, _total, lambda vector: _less({}, 1, vector)
        ).metered(meter, _DOING)
        self._rows: dict[int, Vector] = {}
        for relation in presentation.relations:
            vector = self._reduced(self._sums.of(relation.relator))
            while vector:
                pivot = min(vector)
                vector, self._rows[pivot] = self._rows.get(pivot, {}), vector
                vector = self._reduced(vector)

    @property
    def trivial(self) -> bool:
        return not any(self._reduced({g: 1}) for g in range(len(self._generators)))

    def separating(self, word: Word) -> Character | None:
        """A character that is zero on every relator but not on `word`, if there is one."""
        vector = self._reduced(self._sums.of(word))
        if not vector:
            return None
        stuck = min(vector)
        row = self._rows.get(stuck, {stuck: abs(vector[stuck]) + 1})
        angles = {stuck: Fraction(1, row[stuck])}
        for pivot in sorted((pivot for pivot in self._rows if pivot < stuck), reverse=True):
            self._meter.tick(_DOING)
            row = self._rows[pivot]
            angles[pivot] = -Fraction(sum(n * angles.get(g, 0) for g, n in row.items()), row[pivot])
        modulus = math.lcm(*(angle.denominator for angle in angles.values()))
        values = (int(angles.get(g, 0) * modulus) % modulus for g in range(len(self._generators)))
        return Character(modulus, dict(zip(self._generators, values)))

    def _reduced(self, vector: Vector) -> Vector:
        """`vector` less lattice rows, until its first entry is smaller than that column's pivot."""
        while vector and (pivot := min(vector)) in self._rows:
            self._meter.tick(_DOING)
            row = self._rows[pivot]
            vector = _less(vector, vector[pivot] // row[pivot], row)
            if pivot in vector:
                break
        return vector


def _less(vector: Vector, times: int, other: Vector) -> Vector:
    entries = {g: vector.get(g, 0) - times * other.get(g, 0) for g in vector.keys() | other.keys()}
    return {g: entry for g, entry in entries.items() if entry}


def _total(vectors: Sequence[Vector]) -> Vector:
    total: Vector = {}
    for vector in vectors:
        total = _less(total, -1, vector)
    return total

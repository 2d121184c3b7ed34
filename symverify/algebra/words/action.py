"""Named permutations, or other functions, of the same slots."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from symverify.algebra.permutations.images import Images, compose, invert, is_permutation
from symverify.algebra.words.word import Atom, Explicit, Interpretation, Relation, Word
from symverify.budget import Meter

if TYPE_CHECKING:
    from sympy.combinatorics import Permutation


@dataclass(frozen=True, eq=False)
class Action:
    """One row of `images` for each of `names`."""

    names: tuple[str, ...]
    images: Images

    @property
    def degree(self) -> int:
        return self.images.shape[1]

    @cached_property
    def _rows(self) -> dict[str, Images]:
        return dict(zip(self.names, self.images))

    @cached_property
    def invertible(self) -> bool:
        return is_permutation(self.images)

    def __getitem__(self, atom: Atom) -> Images:
        return np.array(atom.images, np.intp) if isinstance(atom, Explicit) else self._rows[atom]

    @cached_property
    def interpretation(self) -> Interpretation[Images]:
        return Interpretation(self.__getitem__, lambda steps: compose(steps, self.degree), invert)

    def evaluate(self, word: Word, meter: Meter | None = None) -> Images:
        return self.interpretation.metered(meter, "evaluating a word").of(word)

    def differs_at(self, relation: Relation, meter: Meter | None = None) -> int | None:
        """The first slot that the two sides of `relation` move differently, if there is one."""
        differs = self.evaluate(relation.left, meter) != self.evaluate(relation.right, meter)
        return int(differs.argmax()) if differs.any() else None

    def satisfies(self, relations: Iterable[Relation], meter: Meter | None = None) -> bool:
        return all(self.differs_at(relation, meter) is None for relation in relations)

    def select(self, names: Iterable[str]) -> Action:
        """The action of just `names`, in that order."""
        chosen = tuple(names)
        return Action(chosen, np.array([self[name] for name in chosen]))

    def extended(self, definitions: Mapping[str, Word], meter: Meter | None = None) -> Action:
        """This action with more generators, each defined by a word in those before it."""
        if not definitions:
            return self
        if meter:
            meter.reserve(16 * len(definitions) * self.degree, "evaluating the definitions")
        rows = dict(self._rows)
        meaning = replace(
            self.interpretation,
            atom=lambda atom: self[atom] if isinstance(atom, Explicit) else rows[atom],
        ).metered(meter, "evaluating the definitions")
        defined = []
        for name, word in definitions.items():
            rows[name] = meaning.of(word)
            defined.append(rows[name])
        return Action((*self.names, *definitions), np.vstack([self.images, *defined]))

    def moves(self, inverses: bool) -> tuple[list[tuple[str, int]], Images]:
        """The (name, exponent) and images of each command, then of each inverse that is new."""
        letters, rows = [(name, 1) for name in self.names], list(self.images)
        if inverses:
            known = {row.tobytes() for row in rows}
            for name, row in zip(self.names, map(invert, self.images)):
                if row.tobytes() not in known:
                    known.add(row.tobytes())
                    letters.append((name, -1))
                    rows.append(row)
        return letters, np.array(rows)

    def to_sympy(self) -> dict[str, Permutation]:
        """The generators as SymPy permutations, whose products also read left to right."""
        from sympy.combinatorics import Permutation

        return {name: Permutation(row.tolist()) for name, row in self._rows.items()}


def move_name(letter: tuple[str, int]) -> str:
    """`name`, or `name^-1` for an inverse."""
    return letter[0] if letter[1] == 1 else f"{letter[0]}^-1"

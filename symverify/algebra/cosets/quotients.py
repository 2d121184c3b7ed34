"""Showing that a presented group is larger than the group that an action generates."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

import numpy as np

from symverify.algebra.cayley.trivial_words import random_relators, short_relators
from symverify.algebra.cosets.abelianisation import Abelianisation, Character
from symverify.algebra.cosets.enumeration import Enumerator
from symverify.algebra.permutations.images import Images, element_order, is_identity
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import Letters, Relators
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Word
from symverify.budget import Meter
from symverify.exact import digits

_LARGEST_TABLES = 400  # slots for which random relators are worth their word tables
_EXTRA_RELATORS = 12
_DOING = "looking for a larger quotient"


@dataclass(frozen=True)
class Separation:
    """`word` is trivial on the operators but not in `quotient`, which satisfies the relations."""

    word: Word
    quotient: Action | Character

    def holds(self, presentation: Presentation, action: Action, meter: Meter) -> bool:
        """Replay the whole argument."""
        quotient = self.quotient

        def trivial(word: Word) -> bool:
            if isinstance(quotient, Character):
                return quotient(word) == 0
            return is_identity(quotient.evaluate(word, meter))

        if isinstance(quotient, Action) and not quotient.invertible:
            return False
        return (
            is_identity(action.evaluate(self.word, meter))
            and not trivial(self.word)
            and all(
                trivial(relation.relator) for relation in meter.each(presentation.relations, _DOING)
            )
        )


def described(quotient: Action | Character) -> dict[str, Any]:
    """`quotient` as a claim's evidence holds it."""
    if isinstance(quotient, Character):
        values = {name: digits(value) for name, value in quotient.values.items()}
        return {"modulus": digits(quotient.modulus), "values": values}
    return {"images": dict(zip(quotient.names, quotient.images.tolist()))}


class SeparationSearch:
    """Tries quotients of the presented group against the words that `action` makes trivial."""

    def __init__(self, action: Action, order: int, meter: Meter) -> None:
        self._action, self._meter = action, meter
        self._seen: list[Word] = []
        self._tried: set[bytes] = set()
        self._unseen = short_relators(action, meter)
        if action.degree <= _LARGEST_TABLES:
            self._unseen = chain(self._unseen, random_relators(action, order, meter))

    def abelian(self, presentation: Presentation) -> Separation | None:
        lattice = Abelianisation(presentation, self._meter)
        return None if lattice.trivial else self._first(lattice.separating)

    def by_action(self, images: Images) -> Separation | None:
        if (key := hashlib.sha256(np.ascontiguousarray(images).data).digest()) in self._tried:
            return None
        self._tried.add(key)
        quotient = Action(self._action.names, images)
        return self._first(
            lambda word: None if is_identity(quotient.evaluate(word, self._meter)) else quotient
        )

    def finite_quotients(self, relators: Relators, effort: int) -> Iterator[Images]:
        """Coset actions of the presented group, then of it with one relator added.

        An added power of a short word cuts an infinite group down to a finite one, and an
        exponent that is not the word's order in the action keeps it unlike the action.
        """
        generators = range(len(relators.generators))
        largest = sorted(relators.powers, key=lambda root: -relators.powers[root])[:2]
        subgroups: list[list[Letters]] = [*([root] for root in largest), []]
        trials = [(relators, subgroup, effort) for subgroup in subgroups]
        for root, exponent in islice(self._extra_powers(relators), _EXTRA_RELATORS):
            trials.append((relators.with_power(root, exponent), subgroups[0], effort // 4))
        for extended, subgroup, allowed in trials:
            table = Enumerator(extended, self._meter).cosets(generators, subgroup, allowed)
            if table is not None and table.shape[1] > 1:
                yield table

    def _extra_powers(self, relators: Relators) -> Iterator[tuple[Letters, int]]:
        some = [2 * g for g in range(min(3, len(relators.generators)))]
        pairs = [(a, b) for a, b in product(some, some) if a < b]
        roots: list[Letters] = (
            [(a,) for a in some] + pairs + [(a, b, a + 1, b + 1) for a, b in pairs]
        )
        free = [root for root in roots if root not in relators.powers]
        for factor, offset in ((2, 0), (1, 1), (1, 2), (3, 0), (1, 3), (1, -1)):
            for root in free[:3]:
                order = element_order(self._action.evaluate(relators.word(root)))
                yield root, max(2, factor * order + offset)

    def _first(self, separating: Callable[[Word], Action | Character | None]) -> Separation | None:
        for word in self._words():
            self._meter.tick(_DOING)
            if (quotient := separating(word)) is not None:
                return Separation(word, quotient)
        return None

    def _words(self) -> Iterator[Word]:
        yield from self._seen
        for word in self._unseen:
            self._seen.append(word)
            yield word

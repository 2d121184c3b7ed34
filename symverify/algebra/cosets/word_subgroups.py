"""Upper bounds on the order of a presented group G, through a subgroup that words generate.

If the words w_i generate H, and each relator r(x_1, ..., x_k) becomes trivial in G when w_i is put
for x_i, then K = <x_i | those relators> maps onto H. So |G| <= [G : H] * |K|, and induction over
K's generators bounds |K|.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, permutations

import numpy as np

from symverify.algebra.cosets.conjugates import Element, generating_words, likely_relators
from symverify.algebra.cosets.consequences import Consequences
from symverify.algebra.cosets.induction import Descent, DescentSearch
from symverify.algebra.permutations.images import element_order
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import (
    Letters,
    Relators,
    cyclically_reduced,
    inverse_of,
    letters_to_word,
    normalise,
)
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Relation
from symverify.budget import Meter

# Steps of enumeration for one lemma. The last is about what the checker can repeat in seconds.
_STEPS = (50_000, 1_000_000, 16_000_000)
_MOST_STEPS_FOR_ORDERS = 1_000_000
_MOST_WASTED_STEPS = 30_000_000  # in one pass through the guessed relators
_LONGEST_POWER = 500
_DOING = "deriving relators"


@dataclass(frozen=True)
class WordDescent:
    """`words` generate a subgroup of that `index`, and satisfy the relations of `inner`.

    Those follow from the given relators and the `lemmas`, each of which follows from what is
    before it. `descent` bounds the group that `inner` presents.
    """

    words: tuple[Letters, ...]
    index: int
    lemmas: tuple[Letters, ...]
    inner: Presentation
    descent: Descent


def descend_by_words(
    relators: Relators, action: Action, order: int, meter: Meter
) -> WordDescent | None:
    """A proof that |G| <= `order`, if one is found. `action` only suggests what to try."""
    guesses = generating_words(relators, action, order, meter)
    if (first := next(guesses, None)) is None:
        return None
    guesses = chain([first], guesses)
    known = Consequences(relators, meter)
    subgroups: list[_Subgroup] = []
    for steps in _STEPS:
        _derive_orders(known, action, min(steps, _MOST_STEPS_FOR_ORDERS))
        for subgroup in subgroups:
            if found := subgroup.attempt(known, steps):
                return found
        for elements, size in guesses:
            subgroups.append(_Subgroup(elements, size, order // size, meter))
            if found := subgroups[-1].attempt(known, steps):
                return found
    return None


def _derive_orders(known: Consequences, action: Action, steps: int) -> None:
    """Derive each generator's order or, failing that, that this power of it is central."""
    for g, h in permutations(range(len(action.names)), 2):
        if (period := element_order(action.images[g])) <= _LONGEST_POWER:
            power = (2 * g,) * period
            if not known.follows(power, steps):
                known.follows((*power, 2 * h, *inverse_of(power, frozenset()), 2 * h + 1), steps)


class _Subgroup:
    """A guess at a subgroup of order `size` and of that `index`, with the relators derived so far."""

    def __init__(self, elements: Sequence[Element], size: int, index: int, meter: Meter) -> None:
        self._size, self._index, self._meter = size, index, meter
        self._words = tuple(element.word for element in elements)
        self._spelt = [way for w in self._words for way in (w, inverse_of(w, frozenset()))]
        names = tuple(f"x{number}" for number in range(1, len(elements) + 1))
        self._action = Action(names, np.array([element.images for element in elements]))
        self._open = sorted(
            likely_relators(list(self._action.images), meter),
            key=lambda power: len(cyclically_reduced(self._substituted(*power), frozenset())),
        )
        self._derived: list[Relation] = []

    def attempt(self, known: Consequences, steps: int) -> WordDescent | None:
        self._derive(known, steps)
        inner = Presentation(self._action.names, tuple(self._derived))
        search = DescentSearch(normalise(inner, self._meter), self._action, self._meter)
        effort = 256 + 8 * self._action.degree
        if not (descent := search.attempt(self._size, effort)):
            return None
        generators = range(len(known.relators.generators))
        table = known.enumerator.cosets(generators, self._words, effort + steps // 1_000)
        if table is None or table.shape[1] != self._index:
            return None
        return WordDescent(self._words, self._index, tuple(known.lemmas), inner, descent)

    def _derive(self, known: Consequences, steps: int) -> None:
        """Go through the open relators until too many fail. The others may imply those."""
        failed, hard = [], set()
        for place, (root, exponent) in enumerate(self._meter.each(self._open, _DOING)):
            word = self._substituted(root, exponent)
            if known.follows(word, steps):
                spelt = letters_to_word(self._action.names, root)
                self._derived.append(Relation(spelt if exponent == 1 else Power(spelt, exponent)))
                continue
            failed.append((root, exponent))
            hard.add(known.normal_form(word))
            if len(hard) * steps > _MOST_WASTED_STEPS:
                failed += self._open[place + 1 :]
                break
        self._open = failed

    def _substituted(self, root: Letters, exponent: int) -> Letters:
        return tuple(chain.from_iterable(self._spelt[x] for x in root)) * exponent

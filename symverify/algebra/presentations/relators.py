"""Relations brought to the normal form that coset enumeration wants.

A letter is `2*g` for generator number `g` and `2*g + 1` for its inverse. Only consequences of the
relations are kept, so a group presented by these relators maps onto the one that was given.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.word import Interpretation, Power, Word, from_letters
from symverify.budget import Meter

Letters = tuple[int, ...]

LONGEST = 200_000
LETTER_BYTES = 32  # in a word as it is spelt, reduced and merged
_LONGEST_CANONICAL = 64
_DOING = "spelling out the relators"


class TooLong(Exception):
    """A word would have more letters than is worth scanning."""


@dataclass(frozen=True)
class Relators:
    """`root ** exponent` is trivial for each item of `powers`."""

    generators: tuple[str, ...]
    involutions: frozenset[int]
    powers: dict[Letters, int]

    def word(self, letters: Letters) -> Word:
        return letters_to_word(self.generators, letters)

    def power(self, root: Letters) -> Word:
        return (
            self.word(root) if self.powers[root] == 1 else Power(self.word(root), self.powers[root])
        )

    def with_power(self, root: Letters, exponent: int) -> "Relators":
        powers = {**self.powers, root: math.gcd(self.powers.get(root, 0), exponent)}
        return Relators(self.generators, self.involutions, powers)

    def with_relator(self, word: Letters, meter: Meter) -> "Relators":
        powers = _merge([*self.powers.items(), (word, 1)], self.involutions, meter)
        return _with_involutions(self.generators, powers, meter)

    def normal_form(self, word: Letters, meter: Meter) -> Letters:
        """`word` as it would be kept if it were a relator."""
        merged = _merge([(word, 1)], self.involutions, meter)
        return next((root * exponent for root, exponent in merged.items()), ())


def letters_to_word(generators: Sequence[str], letters: Letters) -> Word:
    return from_letters((generators[x >> 1], -1 if x & 1 else 1) for x in letters)


def spelling(generators: Sequence[str]) -> Interpretation[Letters]:
    """Words as letters, with nothing cancelled. Raises `TooLong` rather than expand a huge power."""
    letter = {name: (2 * index,) for index, name in enumerate(generators)}
    return Interpretation[Letters](
        lambda atom: letter[str(atom)], _concatenate, lambda word: inverse_of(word, frozenset())
    )


def normalise(presentation: Presentation, meter: Meter) -> Relators:
    """Reduce cyclically, take roots, and merge powers of one root, however each was spelt."""
    spell = spelling(presentation.generators).metered(meter, _DOING).of
    spelt, size = [], 0
    for relation in meter.each(presentation.relations, _DOING):
        word, exponent = relation.relator, 1
        while isinstance(word, Power):
            exponent *= abs(word.exponent)
            word = word.base
        try:
            spelt.append((spell(word), exponent))
        except TooLong:
            continue
        size += len(spelt[-1][0])
        meter.reserve(LETTER_BYTES * size, _DOING)
    return _with_involutions(presentation.generators, _merge(spelt, frozenset(), meter), meter)


def _with_involutions(
    generators: tuple[str, ...], powers: dict[Letters, int], meter: Meter
) -> Relators:
    involutions = frozenset(root[0] >> 1 for root, n in powers.items() if len(root) == 1 and n <= 2)
    return Relators(generators, involutions, _merge(list(powers.items()), involutions, meter))


def _concatenate(words: Sequence[Letters]) -> Letters:
    if sum(map(len, words)) > LONGEST:
        raise TooLong
    return tuple(chain.from_iterable(words))


def inverse_of(word: Letters, involutions: frozenset[int]) -> Letters:
    return tuple(x if x >> 1 in involutions else x ^ 1 for x in reversed(word))


def _merge(
    powers: list[tuple[Letters, int]], involutions: frozenset[int], meter: Meter
) -> dict[Letters, int]:
    merged: dict[Letters, int] = {}
    for word, exponent in meter.each(powers, _DOING):
        word = cyclically_reduced(word, involutions)
        if word and exponent:
            text = "".join(map(chr, word))
            period = (text + text).find(text, 1)
            root = _canonical(word[:period], involutions)
            merged[root] = math.gcd(merged.get(root, 0), exponent * (len(word) // period))
    return dict(sorted(merged.items(), key=lambda power: (len(power[0]) * power[1], power[0])))


def cyclically_reduced(word: Letters, involutions: frozenset[int]) -> Letters:
    def cancel(x: int, y: int) -> bool:
        return x ^ y == 1 or (x == y and x >> 1 in involutions)

    stack: list[int] = []
    for letter in word:
        if stack and cancel(stack[-1], letter):
            stack.pop()
        else:
            stack.append(letter & ~1 if letter >> 1 in involutions else letter)
    start, end = 0, len(stack)
    while end - start > 1 and cancel(stack[start], stack[end - 1]):
        start, end = start + 1, end - 1
    return tuple(stack[start:end])


def _canonical(root: Letters, involutions: frozenset[int]) -> Letters:
    """The least rotation of `root` or of its inverse."""
    if len(root) > _LONGEST_CANONICAL:
        return root
    both = (root, inverse_of(root, involutions))
    return min(word[cut:] + word[:cut] for word in both for cut in range(len(root)))

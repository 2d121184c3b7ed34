"""Relations as powers of cyclically reduced words. Letter 2g is generator g, 2g + 1 its inverse."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from .words import Meaning

Letters = tuple[int, ...]
Power = tuple[Letters, int]

LONGEST = 200_000


def spelling(names: list[str]) -> Meaning:
    """Words as powers of letters. Raises `OverflowError` rather than expand a huge one."""

    def join(*words: Power) -> Power:
        words = tuple(word for word in words if word[0])
        if len({letters for letters, _ in words}) == 1:
            return words[0][0], sum(exponent for _, exponent in words)
        if sum(len(letters) * abs(exponent) for letters, exponent in words) > LONGEST:
            raise OverflowError
        return tuple(letter for word in words for letter in expanded(word)), 1

    letter = {name: ((2 * number,), 1) for number, name in enumerate(names)}
    return Meaning(letter.__getitem__, join, lambda word: (word[0], -word[1]))


def expanded(power: Power) -> Letters:
    letters, exponent = power
    return (letters if exponent > 0 else tuple(x ^ 1 for x in reversed(letters))) * abs(exponent)


def relator_powers(relations: list[str], names: list[str]) -> dict[Letters, int]:
    """The exponent of each relator's root. Only consequences of the relations are kept."""
    meaning, relators = spelling(names), []
    for text in relations:
        with suppress(OverflowError):
            left, right = meaning.sides(text)
            relators.append(meaning.multiply(left, meaning.invert(right)))
    plain = merged(relators, set())
    return merged(plain.items(), involutions(plain))


def involutions(powers: dict[Letters, int]) -> set[int]:
    return {root[0] for root, exponent in powers.items() if len(root) == 1 and exponent <= 2}


def merged(powers: Iterable[Power], own_inverses: set[int]) -> dict[Letters, int]:
    """Each power as one of its least root, up to conjugation and inversion."""

    def plain(letter: int) -> int:
        return letter & ~1 if letter & ~1 in own_inverses else letter

    found: dict[Letters, int] = {}
    for letters, exponent in powers:
        word: list[int] = []
        for letter in letters:
            if word and word[-1] == plain(letter ^ 1):
                word.pop()
            else:
                word.append(plain(letter))
        while len(word) > 1 and word[0] == plain(word[-1] ^ 1):
            word = word[1:-1]
        if word and exponent:
            length = len(word)
            size = next(d for d in count(1) if length % d == 0 and word[d:] == word[:-d])
            both = tuple(word[:size]), tuple(plain(x ^ 1) for x in reversed(word[:size]))
            root = min(way[cut:] + way[:cut] for way in both for cut in range(min(size, 200)))
            found[root] = math.gcd(found.get(root, 0), exponent * (length // size))
    return found

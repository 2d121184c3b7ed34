"""Guessing, from an action, words that generate a large subgroup and relators among them.

Nothing here is trusted: a guess is used only once it has been derived from the given relators.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images, element_order, identity, invert
from symverify.algebra.presentations.relators import Letters, Relators, inverse_of
from symverify.algebra.words.action import Action
from symverify.budget import Meter

_DOING = "choosing words that generate a subgroup"
_MOST_WORDS = 200
_MOST_SEEDS = 6
_MOST_CONJUGATORS = 3
_PAIRED_GENERATORS = 6
_PAIRED_POWERS = 16
_LONGEST_SEED = 400
_INDEX_PER_SLOT = 4
_PRIMES = (2, 3, 5, 7)
_CHEAP_ORDER = 6  # of a product whose power is still a short relator


@dataclass(frozen=True, eq=False)
class Element:
    word: Letters
    images: Images

    @property
    def moved(self) -> int:
        return int((self.images != identity(len(self.images))).sum())


def generating_words(
    relators: Relators, action: Action, order: int, meter: Meter
) -> Iterator[tuple[list[Element], int]]:
    """Lists of elements, each with the order of the subgroup that it generates in `action`.

    They are conjugates of words that move few slots by the powers of one that moves many, so most
    pairs commute or nearly. Each enlarges the subgroup a little, and little is left at the end.
    """

    def element(word: Letters) -> Element:
        return Element(word, action.evaluate(relators.word(word), meter))

    letters = range(0, 2 * len(action.names), 2)
    generators = [element((x,)) for x in letters]
    pairs = combinations(letters[:_PAIRED_GENERATORS], 2)
    products = [element((x, y + sign)) for x, y in pairs for sign in (0, 1)]
    powers = [
        element(short.word * (period // prime))
        for short in generators + products
        for period in [element_order(short.images)]
        for prime in _PRIMES
        if period % prime == 0 and len(short.word) * period <= _LONGEST_SEED * prime
    ]
    powers += [element(x.word + y.word) for x, y in combinations(powers[:_PAIRED_POWERS], 2)]
    most_index = _INDEX_PER_SLOT * action.degree
    seen = set()
    for by in sorted(generators + products, key=lambda e: -e.moved)[:_MOST_CONJUGATORS]:
        for pool in (generators, generators + powers):
            distinct = {e.images.tobytes(): e for e in reversed(pool) if 0 < e.moved < by.moved}
            seeds = sorted(distinct.values(), key=lambda e: (e.moved, len(e.word), e.word))
            chosen, size = _chain(seeds[:_MOST_SEEDS], by, order, most_index, meter)
            words = tuple(e.word for e in chosen)
            if len(chosen) > 2 and order <= most_index * size and words not in seen:
                seen.add(words)
                if 2 < len(fewer := _needed(chosen, size, meter)) < len(chosen):
                    yield fewer, size
                yield chosen, size


def _needed(elements: list[Element], size: int, meter: Meter) -> list[Element]:
    """`elements` without those that the others generate, keeping ones that commute with most."""

    def commuting(x: Element) -> int:
        meter.tick(_DOING)
        return sum(np.array_equal(x.images[y.images], y.images[x.images]) for y in elements)

    for element in meter.each(sorted(elements, key=commuting, reverse=True)[::-1], _DOING):
        others = [other for other in elements if other is not element]
        if others and generate(np.array([e.images for e in others]), meter).order == size:
            elements = others
    return elements


def _chain(
    seeds: Sequence[Element], by: Element, order: int, most_index: int, meter: Meter
) -> tuple[list[Element], int]:
    """Successive conjugates of each seed, for as long as each gives a small proper index."""
    chosen: list[Element] = []
    size, back, undo = 1, inverse_of(by.word, frozenset()), invert(by.images)
    for conjugate in seeds:
        while size < order and len(chosen) < _MOST_WORDS:
            meter.tick(_DOING)
            larger = generate(np.array([e.images for e in (*chosen, conjugate)]), meter).order
            if not size < larger <= most_index * size:
                break
            chosen.append(conjugate)
            size = larger
            conjugate = Element(back + conjugate.word + by.word, by.images[conjugate.images[undo]])
    return chosen, size


def likely_relators(rows: Sequence[Images], meter: Meter) -> Iterator[tuple[Letters, int]]:
    """Short powers that are trivial on `rows`: orders, orders of products, and conjugations."""
    inverses = [invert(row) for row in rows]
    letter = {row.tobytes(): 2 * g + 1 for g, row in enumerate(inverses)}
    letter |= {row.tobytes(): 2 * g for g, row in enumerate(rows)}
    for g, row in enumerate(rows):
        yield (2 * g,), element_order(row)
    normalising = set()
    for g, h in meter.each(permutations(range(len(rows)), 2), _DOING):
        image = letter.get(rows[h][rows[g][inverses[h]]].tobytes())
        if image is not None:
            if image != 2 * g or g < h:
                yield (2 * h + 1, 2 * g, 2 * h, image ^ 1), 1
            normalising.add(frozenset((g, h)))
    for g, h in meter.each(combinations(range(len(rows)), 2), _DOING):
        if frozenset((g, h)) not in normalising:
            ways = {2 * h: rows[h], 2 * h + 1: inverses[h]}
            period, x = min((element_order(row[rows[g]]), x) for x, row in ways.items())
            if period <= _CHEAP_ORDER:
                yield (2 * g, x), period

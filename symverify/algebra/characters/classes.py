"""Conjugacy classes, and exact values of characters on them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.characters.ladder import Ladder
from symverify.algebra.permutations.images import Images, class_roots, identity, invert
from symverify.algebra.presentations.relators import Letters
from symverify.budget import Meter

_MOST_LISTED = 2**21  # entries of the permutations of all elements
Partition = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Class:
    """One element of a conjugacy class, and how many there are if that is known."""

    images: Images
    word: Letters
    size: int | None


def conjugacy_classes(ladder: Ladder, most: int, meter: Meter) -> list[Class] | None:
    """None if there are more than `most`, or the group is too large to list and is not symmetric."""
    generators = np.array([letter.images for letter in ladder.generators])
    degree = generators.shape[1]
    if ladder.order * degree > _MOST_LISTED:
        if ladder.order != math.factorial(min(degree, 20)):
            return None
        return [_of_cycle_type(ladder, lengths) for lengths in reversed(list(partitions(degree)))]
    ball = Ball(identity(degree), generators, meter)
    ball.fill(ladder.order)
    elements, every = ball.states.rows, np.arange(ladder.order)
    links = [(every, ball.states.find(own[elements[:, invert(own)]])) for own in generators]
    _, firsts, sizes = np.unique(
        class_roots(len(every), links), return_index=True, return_counts=True
    )
    if len(firsts) > most:
        return None
    return [
        Class(elements[first].astype(np.intp), tuple(2 * g for g in ball.path(first)), size)
        for first, size in sorted(zip(firsts.tolist(), sizes.tolist()))
    ]


def _of_cycle_type(ladder: Ladder, lengths: Partition) -> Class:
    images = with_cycle_type(lengths)
    alike = math.prod(n**times * math.factorial(times) for n, times in Counter(lengths).items())
    return Class(images, ladder.word_of(images), ladder.order // alike)


def with_cycle_type(lengths: Partition) -> Images:
    starts = np.cumsum([0, *lengths])
    return np.concatenate([start + np.roll(np.arange(n), -1) for start, n in zip(starts, lengths)])


def partitions(total: int, largest: int | None = None) -> Iterator[Partition]:
    if not total:
        yield ()
    for first in range(min(total, largest or total), 0, -1):
        yield from ((first, *rest) for rest in partitions(total - first, first))


@cache
def symmetric_character(shape: Partition, lengths: Partition) -> int:
    """By Murnaghan and Nakayama's rule: removing a rim hook moves one bead down an abacus."""
    if not lengths:
        return 1
    beads, total = {part + place for place, part in enumerate(reversed(shape))}, 0
    for bead in beads:
        if (target := bead - lengths[0]) >= 0 and target not in beads:
            rest = [own - place for place, own in enumerate(sorted(beads ^ {bead, target}))]
            sign = (-1) ** sum(target < own < bead for own in beads)
            total += sign * symmetric_character(tuple(filter(None, rest[::-1])), lengths[1:])
    return total


def spell_value(exponents: Sequence[int], order: int) -> str:
    """The sum of `E(order)^k` over the `exponents`, where E(n) is exp(2 pi i / n) as in GAP."""
    whole, terms = 0, []
    by_order: dict[int, Counter[int]] = {}
    for exponent in exponents:
        shared = math.gcd(exponent, order)
        by_order.setdefault(order // shared, Counter())[exponent // shared] += 1
    for own, counts in sorted(by_order.items()):
        primitive = (
            [k for k in range(own) if math.gcd(k, own) == 1] if own <= 4 * len(counts) ** 2 else []
        )
        least = min((counts[k] for k in primitive), default=0)
        whole += least * round(sum(math.cos(2 * math.pi * k / own) for k in primitive))
        counts.subtract(dict.fromkeys(primitive, least))
        for k, times in sorted((+counts).items()):
            terms.append(f"{f'{times}*' * (times > 1)}E({own}){f'^{k}' * (k > 1)}")
    return "+".join([str(whole)] * bool(whole or not terms) + terms)

"""Permutations for a presented group, on as few points as are soon found."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np

from symverify import limits
from symverify.algebra.cosets.enumeration import Enumerator
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images, orbits, random_elements, restrict
from symverify.algebra.presentations.relators import Relators
from symverify.budget import Meter

_DOING = "finding permutations for the group"
_FEW_POINTS = 8
_MOST_COSETS = 4_096  # of a subgroup that is not trivial
_LONGEST_CYCLE = 4_096  # an abelian group keeps one orbit up to this size
_SUBGROUPS_TRIED = 48


@dataclass(frozen=True, eq=False)
class Permutations:
    """A row of `images` for each generator. They make a group of that `order`.

    It `is_whole` if that is known to be the presented group, and not only a quotient.
    """

    images: Images
    order: int
    is_whole: bool = False


def side_by_side(first: Images, second: Images) -> Images:
    return np.hstack([first, second + first.shape[1]])


def coset_actions(relators: Relators, effort: int, meter: Meter) -> Iterator[Permutations]:
    """Ever larger quotients, from the cosets of all generators but one, and lastly of no subgroup."""
    enumerator, every = Enumerator(relators, meter), range(len(relators.generators))
    found = Permutations(np.zeros((len(every), 0), np.intp), 1)
    for dropped in (every[-1], every[0])[: len(every) - 1] if len(every) > 2 else ():
        table = enumerator.cosets(every, [(2 * g,) for g in every if g != dropped], effort // 8)
        if table is not None and 1 < table.shape[1] <= _MOST_COSETS:
            both = side_by_side(found.images, table)
            if (order := generate(both, meter).order) > found.order:
                yield (found := Permutations(both, order))
    table = enumerator.cosets(every, [], effort)
    if table is not None and table.shape[1] <= limits.SLOTS:
        yield Permutations(from_regular(table, meter), table.shape[1], is_whole=True)


def from_regular(table: Images, meter: Meter) -> Images:
    """A faithful action on the cosets of a few large subgroups, in place of one on all elements."""
    order, pairs = table.shape[1], table[:, table[:, 0]]
    if order <= _FEW_POINTS or (np.array_equal(pairs, pairs.T) and order <= _LONGEST_CYCLE):
        return table
    elements, subgroups = random_elements(table, Random(0)), {}
    for number in meter.each(range(_SUBGROUPS_TRIED), _DOING):
        own = _orbit_of_zero(np.array(list(islice(elements, 1 + bool(number % 4)))))
        if 1 < len(own) < order <= _MOST_COSETS * len(own):
            subgroups[own.tobytes()] = own
    found, reached = np.zeros((len(table), 0), np.intp), 1
    for own in meter.each(sorted(subgroups.values(), key=len, reverse=True), _DOING):
        both = side_by_side(found, _on_cosets(table, own))
        if both.shape[1] >= order:
            break
        if (size := generate(both, meter).order) == order:
            return fewest_points(both, order, meter)
        found, reached = (both, size) if size > reached else (found, reached)
    return table


def _orbit_of_zero(generators: Images) -> Images:
    seen, rim = np.zeros(generators.shape[1], bool), np.zeros(1, np.intp)
    while len(rim):
        seen[rim] = True
        rim = np.unique(generators[:, rim])
        rim = rim[~seen[rim]]
    return np.flatnonzero(seen)


def _on_cosets(table: Images, subgroup: Images) -> Images:
    owner, cosets = np.full(table.shape[1], -1), [subgroup]
    owner[subgroup] = 0
    for coset in cosets:
        for moved in table[:, coset]:
            if owner[moved[0]] < 0:
                owner[moved] = len(cosets)
                cosets.append(moved)
    return owner[table[:, [coset[0] for coset in cosets]]]


def fewest_points(images: Images, order: int, meter: Meter) -> Images:
    """Without the orbits that add nothing to the group, dropping the longest first."""
    kept = sorted(orbits(images), key=len)
    for orbit in meter.each(kept[::-1] if kept[1:] else (), _DOING):
        others = [own for own in kept if own is not orbit]
        with suppress(ValueError):
            if generate(restrict(images, np.concatenate(others)), meter).order == order:
                kept = others
    return restrict(images, np.concatenate(kept))

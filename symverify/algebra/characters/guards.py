"""Words that must differ, if operators that satisfy a presentation are to generate all of it."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.characters.actions import coset_actions
from symverify.algebra.monoids import presented_monoid
from symverify.algebra.permutations.images import (
    Images,
    class_roots,
    element_order,
    identity,
    invert,
)
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import Relators
from symverify.algebra.words.action import Action
from symverify.algebra.words.parser import WordParser
from symverify.algebra.words.word import IDENTITY, Power, Product, Word, from_path
from symverify.budget import Budget, Meter
from symverify.errors import OutOfBudget

_MOST_LISTED = 2**21  # entries of the permutations of all elements
_COSETS = 30_000
_MOST_COMPARED = 64  # elements of a monoid, since each pair is compared
_MONOID_MEGABYTES = 8  # which soon ends the enumeration of an infinite monoid
_LARGEST_DIVISOR = 10**6
# The cube's minimal normal subgroups are its centre and the twists of its corners.
_SUPERFLIP = "U*R^2*F*B*R*B^2*R*U^2*L*B^2*R*U^-1*D^-1*R^2*F*R^-1*L*B^2*U^2*F^2"
_TWO_TWISTS = "[[R,D]^2,U]"


@dataclass(frozen=True)
class Guard:
    """`left != right`. An `order` is that of `left`, and then `right` is the identity."""

    left: Word
    right: Word = IDENTITY
    order: int | None = None


@dataclass(frozen=True)
class Guards:
    """They `are_complete` if every proper quotient breaks one. `meaning` says what they are."""

    each: tuple[Guard, ...]
    are_complete: bool
    meaning: str


def group_guards(given: Presentation, relators: Relators, meter: Meter) -> Guards:
    """A kernel that is not trivial holds a minimal normal subgroup, and a class of prime order."""
    if known := _in_minimal_normal_subgroups(given):
        return Guards(known, True, "an element of each minimal normal subgroup")
    with suppress(OutOfBudget):
        images = _faithful(given, relators, meter)
        if images is not None:
            found = tuple(_of_prime_order(given.generators, images, meter))
            return Guards(found, True, "each subgroup of prime order, up to conjugacy")
    named = [
        Guard(name) for g, name in enumerate(given.generators) if (2 * g,) not in relators.powers
    ]
    for root, exponent in relators.powers.items():
        named += _prime_powers(relators.word(root), exponent)
    return Guards(
        tuple(named), False, "the generators and the proper powers of the relators' roots"
    )


def monoid_guards(given: Presentation, meter: Meter) -> Guards:
    """A monoid has no kernels, so its elements are compared in pairs: the shortest, if it is large."""
    names = given.generators
    little = Meter(Budget(meter.budget.seconds, _MONOID_MEGABYTES), started=meter.started)
    try:
        regular = presented_monoid(given, little)
    except OutOfBudget:
        equal = {frozenset((own.left, own.right)) for own in given.relations}
        shortest: list[Word] = [*names, IDENTITY]
        pairs = combinations(shortest, 2)
        found = tuple(Guard(*pair) for pair in pairs if frozenset(pair) not in equal)
        return Guards(found, False, "each pair among the generators and the identity")
    paths = _shortest_paths(regular.images)
    words = [from_path(names, path) for path in reversed(paths)]
    is_whole = len(words) == regular.degree
    meaning = "each pair of " + ("elements" if is_whole else f"the {len(words)} shortest elements")
    return Guards(tuple(Guard(*pair) for pair in combinations(words, 2)), is_whole, meaning)


def _shortest_paths(regular: Images) -> list[list[int]]:
    paths: dict[int, list[int]] = {0: []}
    for element in (queue := [0]):
        for move, end in enumerate(regular[:, element].tolist()):
            if end not in paths and len(paths) < _MOST_COMPARED:
                paths[end] = [*paths[element], move]
                queue.append(end)
    return list(paths.values())


def _faithful(given: Presentation, relators: Relators, meter: Meter) -> Images | None:
    if given.standard and given.order:
        fits = given.order * given.standard.degree <= _MOST_LISTED
        return given.standard.images if fits else None
    for found in coset_actions(relators, _COSETS, meter):
        if found.order * found.images.shape[1] > _MOST_LISTED:
            return None
        if found.is_whole:
            is_exact = Action(given.generators, found.images).satisfies(given.relations, meter)
            return found.images if is_exact else None  # a very long relator was not enumerated
    return None


def _of_prime_order(names: Sequence[str], images: Images, meter: Meter) -> Iterator[Guard]:
    ball = Ball(identity(images.shape[1]), images, meter)
    ball.fill(_MOST_LISTED)
    elements, every = ball.states.rows, np.arange(len(ball))
    links = [(every, ball.states.find(own[elements[:, invert(own)]])) for own in images]
    roots, covered = class_roots(len(every), links), {0}
    for root in meter.each(np.unique(roots).tolist(), "finding the elements of prime order"):
        if root not in covered and _primes(order := element_order(elements[root])) == [order]:
            powers = [elements[root]]
            while len(powers) < order - 1:
                powers.append(elements[root][powers[-1]])
            covered.update(roots[ball.states.find(np.array(powers))].tolist())
            yield Guard(from_path(names, ball.path(root)), order=order)


def _in_minimal_normal_subgroups(given: Presentation) -> tuple[Guard, ...]:
    """For the library's entries that are too large to list, from their known structure."""
    names, standard = given.generators, given.standard
    if not standard or not given.order or given.order * standard.degree <= _MOST_LISTED:
        return ()
    if given.name == "Rubik":
        parser = WordParser(dict(zip("ULFRBD", names)), standard.degree, False)
        flip, twist = (parser.claim(text)[0].left for text in (_SUPERFLIP, _TWO_TWISTS))
        return Guard(flip, order=2), Guard(twist, order=3)
    match re.sub(r"[0-9]+$", "", given.name or ""):
        case "S":
            return (Guard(Product(names[:2]), order=3),)
        case "A":
            return (Guard(names[0], order=3),)
        case "Z" | "D":
            return tuple(_prime_powers(names[0], standard.degree))
        case "B":  # all signs change, or just two do
            centre, two = Power(Product(names), len(names)), Power(Product(names[-2:]), 2)
            return Guard(centre, order=2), Guard(two, order=2)
    return ()


def _prime_powers(word: Word, order: int) -> list[Guard]:
    return [Guard(word if p == order else Power(word, order // p), order=p) for p in _primes(order)]


def _primes(number: int) -> list[int]:
    """The prime factors. What is left with no small factor counts as one."""
    found = []
    for divisor in range(2, min(math.isqrt(number), _LARGEST_DIVISOR) + 1):
        if number % divisor == 0:
            found.append(divisor)
            while number % divisor == 0:
                number //= divisor
    return [*found, number] if number > 1 else found

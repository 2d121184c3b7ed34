"""Multiplication tables: `table[a, b]` is the number of `a*b`, which does `a` and then `b`."""

from collections.abc import Sequence

import numpy as np

from symverify.algebra.permutations.images import Images, identity
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.word import Product, Relation
from symverify.errors import InputError, listing


def identity_of(table: Images) -> int | None:
    elements = identity(len(table))
    neutral = (table == elements).all(axis=1) & (elements == table.T).all(axis=1)
    return int(neutral.argmax()) if neutral.any() else None


def _reached(table: Images, one: int, generators: Sequence[int]) -> list[int]:
    """The products of `generators`, shortest first."""
    found, seen = [one], {one}
    for element in found:
        new = [end for end in dict.fromkeys(table[element, generators].tolist()) if end not in seen]
        found += new
        seen.update(new)
    return found


def generating_set(table: Images, one: int) -> list[int]:
    generators: list[int] = []
    while len(missing := np.setdiff1d(identity(len(table)), _reached(table, one, generators))):
        generators.append(int(missing[0]))
    return generators


def monoid_fault(table: Images) -> str | None:
    """Why `table` is not a monoid's, in terms of element numbers, or None if it is.

    The elements that associate with all others are closed under products (Light's test), so it is
    enough to test a generating set.
    """
    if (one := identity_of(table)) is None:
        return "no element is an identity"
    for b in generating_set(table, one):
        for a, c in np.argwhere(table[table[:, b]] != table[:, table[b]])[:1]:
            return f"({a}*{b})*{c} is not {a}*({b}*{c})"
    return None


def _inverse_fault(table: Images) -> str | None:
    stuck = ~(table == identity_of(table)).any(axis=1)
    return f"{stuck.argmax()} has no inverse" if stuck.any() else None


def group_fault(table: Images) -> str | None:
    return monoid_fault(table) or _inverse_fault(table)


def table_presentation(
    table: Images, labels: Sequence[str], operators: Sequence[str]
) -> Presentation:
    """A generator for each element, and the table's columns for a generating set as relations.

    If `operators` are named after some of the elements, those are the generating set, and the
    relations define the others in terms of them.
    """
    if fault := monoid_fault(table):
        raise InputError(f"this is not a multiplication table: counting elements from 0, {fault}.")
    one = identity_of(table) or 0
    named = [labels.index(name) for name in operators] if set(operators) < set(labels) else []
    generators = named or generating_set(table, one)
    elements = _reached(table, one, generators)
    if len(elements) < len(table):
        raise InputError(
            f"the elements {listing(operators)} generate only {len(elements)} of {len(table)}."
        )
    products = [
        Relation(labels[table[a, b]], Product((labels[a], labels[b])))
        for a in elements[1:]
        for b in generators
    ]
    is_monoid = _inverse_fault(table) is not None
    return Presentation(tuple(labels), (Relation(labels[one]), *products), is_monoid=is_monoid)

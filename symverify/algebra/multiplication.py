"""Multiplication tables: `table[a, b]` is the number of `a*b`."""

import numpy as np

from symverify.algebra.permutations import Images, identity, orbits


def identity_of(table: Images) -> int | None:
    elements = identity(len(table))
    neutral = (table == elements).all(axis=1) & (elements == table.T).all(axis=1)
    return int(neutral.argmax()) if neutral.any() else None


def group_fault(table: Images) -> str | None:
    """Why `table` is not a group's, in terms of element numbers, or None if it is.

    The elements that associate with all others are closed under products (Light's test), so it is
    enough to test a generating set.
    """
    elements, one = identity(len(table)), identity_of(table)
    if one is None:
        return "no element is an identity"
    for lines, what in ((table, "row"), (table.T, "column")):
        if (repeats := (np.sort(lines, axis=1) != elements).any(axis=1)).any():
            return f"{what} {repeats.argmax()} repeats an element"
    generators, reached = [], np.array([one])
    while len(reached) < len(table):
        generators.append(b := int(np.setdiff1d(elements, reached)[0]))
        for a, c in np.argwhere(table[table[:, b]] != table[:, table[b]])[:1]:
            return f"({a}*{b})*{c} is not {a}*({b}*{c})"
        reached = next(orbit for orbit in orbits(table.T[generators]) if one in orbit)
    return None

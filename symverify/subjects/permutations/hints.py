"""Likely explanations for relations that fail. A hint changes no verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

import numpy as np

from symverify.algebra.notation.cycles import format_cycles
from symverify.algebra.permutations.images import invert
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Relation, atoms
from symverify.budget import Meter
from symverify.errors import OutOfBudget, listing
from symverify.spelling import option

_MOST_STEPS = 2_000
_DOING = "looking for an explanation"


def relation_hints(
    presentation: Presentation, action: Action, orientation: str | None, meter: Meter
) -> list[str]:
    """Say if every relation would hold transposed, or with the operators bound otherwise.

    `action` holds the operators in the order of the generators that they are bound to. A wrongly
    learned operator looks just the same, so each hint says what following it would assert.
    A machine's tokens have no `orientation`.
    """
    other, product = ("row", "x @ M") if orientation == "column" else ("column", "M @ x")
    transposed = Action(presentation.generators, np.array([invert(row) for row in action.images]))
    hints = []
    with suppress(OutOfBudget):
        if transposed.satisfies(presentation.relations, meter):
            hints.append(
                "Every relation holds for the transposed operators, which undo what these do. "
                f"Use {option('orientation', other)} only if your executor computes {product}."
                if orientation
                else "Every relation holds when read from right to left. Here a*b reads a, then b."
            )
        if order := next(_bindings(presentation, action, meter), None):
            hints.append(_rebinding(presentation.generators, action, order))
    return hints


def _rebinding(generators: Sequence[str], action: Action, order: list[int]) -> str:
    moved = (
        f"{action.names[i]}, which does {format_cycles(action.images[i])[:60]}, were meant as "
        f"{generators[place]} and not as {generators[i]}"
        for place, i in enumerate(order)
        if place != i
    )
    pairs = {name: action.names[i] for name, i in zip(generators, order)}
    return (
        f"Every relation would hold if {listing(moved, 4)}. If they are meant as they are "
        "bound now, they were learned wrongly, and another binding would only hide that. If they "
        f"are just stored in another order, use {option('bind', pairs)}."
    )


def _bindings(presentation: Presentation, action: Action, meter: Meter) -> Iterator[list[int]]:
    """Backtrack, testing each relation as soon as its last generator is bound."""
    generators = presentation.generators
    place = {name: index for index, name in enumerate(generators)}
    due: list[list[Relation]] = [[] for _ in generators]
    for relation in meter.each(presentation.relations, _DOING):
        mentioned = atoms(relation.left, relation.right)
        due[max((place[str(atom)] for atom in mentioned), default=0)].append(relation)
    stack: list[list[int]] = [[]]
    steps = count()
    while stack and next(steps) < _MOST_STEPS:
        meter.tick(_DOING)
        order = stack.pop()
        partial = Action(generators[: len(order)], action.images[order])
        if order and not partial.satisfies(reversed(due[len(order) - 1]), meter):
            continue
        if len(order) == len(generators):
            yield order
        stack += [[*order, i] for i in sorted(set(range(len(generators))) - set(order))[::-1]]

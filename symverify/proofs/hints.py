"""Likely explanations for relations that fail. A hint changes no verdict."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.permutations import invert
from symverify.algebra.presentation import Presentation
from symverify.algebra.words import Relation, atoms

_MOST_STEPS = 2_000


def relation_hints(presentation: Presentation, action: Action, orientation: str) -> list[str]:
    """Say if every relation would hold transposed, or with the operators bound otherwise.

    `action` holds the operators in the order of the generators that they are bound to.
    """
    other = "row" if orientation == "column" else "column"
    transposed = np.array([invert(row) for row in action.images])
    renamed = Action(presentation.generators, transposed)
    hints = []
    if renamed.satisfies(presentation.relations):
        hints.append(
            f"Every relation holds for the transposed operators. Try --orientation {other}."
        )
    if order := next(_bindings(presentation, action), None):
        pairs = (f"{name}={action.names[i]}" for name, i in zip(presentation.generators, order))
        hints.append(f"Every relation holds under another binding. Try --bind {','.join(pairs)}.")
    return hints


def _bindings(presentation: Presentation, action: Action) -> Iterator[list[int]]:
    """Backtrack, testing each relation as soon as its last generator is bound."""
    generators = presentation.generators
    place = {name: index for index, name in enumerate(generators)}
    due: list[list[Relation]] = [[] for _ in generators]
    for relation in presentation.relations:
        mentioned = atoms(relation.left, relation.right)
        due[max((place[str(atom)] for atom in mentioned), default=0)].append(relation)
    stack: list[list[int]] = [[]]
    steps = count()
    while stack and next(steps) < _MOST_STEPS:
        order = stack.pop()
        partial = Action(generators[: len(order)], action.images[order])
        if order and not partial.satisfies(reversed(due[len(order) - 1])):
            continue
        if len(order) == len(generators):
            yield order
        stack += [[*order, i] for i in reversed(range(len(generators))) if i not in order]

"""Whether an inequivalent representation may be as near as the one that was found."""

import math

import numpy as np

from symverify.algebra.characters.ladder import Ladder
from symverify.algebra.permutations.images import element_order
from symverify.subjects.matrices.snapping import Found

_MOST_APART = 0.3  # summed along a word. Every element's two matrices are then under 1 apart


def rivals(found: Found, distance: float, tolerance: float, *, is_presented: bool) -> list[str]:
    """No note means that every representation of the presented group that is as near is equivalent.

    The group that was found `is_presented` if it is known to be the whole presented group.
    If the matrices of each element differ by less than 1 in the unitary basis, the mean of one times
    the inverse of the other is invertible, and it takes one representation to the other.
    """
    if not is_presented:
        return [
            "This is the simplest group that was found to fit. Matrices of another group may be as "
            "near, as any angle is near some fraction of a turn."
        ]
    apart = 2 * distance * float(np.linalg.cond(found.guess.basis))
    if not apart * _longest_word(found.ladder) < _MOST_APART:
        return [
            "An inequivalent representation may be as near as this one. Beside the group's size and "
            "the basis's condition number, the distance is too large to rule that out."
        ]
    period = max(map(element_order, found.group.images))
    if period > 1 and (step := 2 * math.sin(math.pi / period)) <= tolerance + distance:
        return [
            "No inequivalent representation is as near as this one, but one may be within the "
            f"tolerance: neighbouring frequencies are only {step:.2g} apart."
        ]
    return []


def _longest_word(ladder: Ladder) -> int:
    """Every element is a product of at most this many generators and inverses."""
    total = 0
    for rung in ladder.rungs:
        lengths = [0]
        for parent, step in zip(rung.parents[1:], rung.steps[1:]):
            lengths.append(lengths[parent] + len(rung.letters[step].word))
        total += max(lengths)
    return total

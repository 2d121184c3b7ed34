"""Relators that the stored matrices nearly satisfy. They are guesses, which the snap then proves."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from symverify.algebra.presentations.relators import Letters
from symverify.budget import Meter
from symverify.subjects.matrices.images import along
from symverify.subjects.matrices.norms import Matrices, frobenius

# Two matrices count as one if the squares of their ratio's angles add up to less than this.
GAPS = (0.3, 3e-3, 3e-5)
_DOING = "looking for the group"
_LONGEST_ORDER = 4_096
_PAIRED_GENERATORS = 24
_MOST_ELEMENTS = 3_000
_MOST_ENTRIES = 2**23
_MOST_RELATORS = 400
_LARGEST = 1e4  # times a generator's size. A finite group's products stay small

Powers = dict[Letters, int]


@np.errstate(all="ignore")
def near_relators(stored: Matrices, gap: float, meter: Meter) -> Iterator[Powers]:
    """Ever more of them: the orders of short words, and then the cycles in a growing ball.

    It stops as soon as the group is seen to be infinite.
    """
    size = stored.shape[-1]
    both = np.stack([stored, np.linalg.inv(stored)], axis=1).reshape(-1, size, size)
    singles = [(2 * g,) for g in range(len(stored))]
    pairs = [a + b for a, b in combinations(singles[:_PAIRED_GENERATORS], 2)]
    found: Powers = {}
    for word in meter.each([*singles, *pairs], _DOING):
        if not (order := _order_of(along(both, word), gap)):
            return
        found[word] = order
    if len(stored) == 1:
        yield found
        return
    tried = 0
    for cycles in _cycles(both, gap, meter):
        found |= dict.fromkeys(cycles[: max(0, _MOST_RELATORS - len(found))], 1)
        if len(found) > tried:
            tried = len(found)
            yield dict(found)


def _order_of(matrix: Matrices, gap: float) -> int | None:
    values = np.linalg.eigvals(matrix)
    if not np.square(np.log(np.abs(values))).sum() < gap:
        return None
    turns = np.outer(np.arange(1, _LONGEST_ORDER + 1), np.angle(values))
    (orders,) = np.nonzero((2 - 2 * np.cos(turns)).sum(axis=1) < gap)
    return int(orders[0]) + 1 if len(orders) else None


def _cycles(both: Matrices, gap: float, meter: Meter) -> Iterator[list[Letters]]:
    """For each radius from 2 on, the words that lead from one element of the ball to another."""
    size, largest = both.shape[-1], _LARGEST * frobenius(both).max()
    words: list[Letters] = [()]
    rim = inverses = np.eye(size, dtype=both.dtype)[None]
    known, known_inverses, known_words, cycles = rim, inverses, words, list[Letters]()
    most = min(_MOST_ELEMENTS, _MOST_ENTRIES // size**2)
    while words:
        first, radius = len(known_words), len(words[0]) + 1
        for letter in meter.each(range(len(both)), _DOING):
            rows = [row for row, word in enumerate(words) if word[-1:] != (letter ^ 1,)]
            if not rows:
                continue
            after, back = both[letter] @ rim[rows], inverses[rows] @ both[letter ^ 1]
            if len(known_words) > most or not (frobenius(after) < largest).all():
                yield cycles
                return
            traces = _traces(after, known_inverses) + _traces(back, known)
            gaps = np.abs(2 * size - traces)
            is_new = gaps.min(axis=1) > gap
            for row, other in zip(np.compress(~is_new, rows), gaps[~is_new].argmin(axis=1)):
                cycles.append((*words[row], letter, *(x ^ 1 for x in reversed(known_words[other]))))
            known, known_inverses = (
                np.vstack([known, after[is_new]]),
                np.vstack([known_inverses, back[is_new]]),
            )
            known_words = known_words + [(*words[row], letter) for row in np.compress(is_new, rows)]
        rim, inverses, start = known[first:], known_inverses[first:], first - len(words)
        words = known_words[first:]
        # The next neighbours can be no nearer to the identity than the last rim.
        known, known_inverses, known_words = (
            known[start:],
            known_inverses[start:],
            known_words[start:],
        )
        most -= start
        if radius > 1 or not words:
            yield cycles
            cycles = []


def _traces(first: Matrices, second: Matrices) -> Matrices:
    """Of each product of one of the `first` and one of the `second`."""
    found: Matrices = (
        first.reshape(len(first), second[0].size) @ second.mT.reshape(len(second), -1).T
    )
    return found

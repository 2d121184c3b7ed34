"""The finite machine that a sequence model should follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symverify.algebra.permutations.images import Images


@dataclass(frozen=True, eq=False)
class Machine:
    """Token `t` takes state `q` to `moves[t, q]`, and the output is then that state's.

    It starts in state 0, and every state can be reached.
    """

    moves: Images
    outputs: Images

    @cached_property
    def radius(self) -> int:
        """The fewest tokens within which it takes every transition."""
        return len(_rims(self.moves, 0))

    def states_along(self, words: Images) -> Images:
        """The state after each token of each row of `words`."""
        states, now = np.empty_like(words), np.zeros(len(words), np.intp)
        for place, tokens in enumerate(words.T):
            states[:, place] = now = self.moves[tokens, now]
        return states


def _rims(moves: Images, start: int) -> list[Images]:
    """The states at each distance from `start`, in the order in which words first reach them."""
    seen, rims = np.zeros(moves.shape[1], bool), [np.array([start])]
    while len(rim := rims[-1]):
        seen[rim] = True
        after = moves[:, rim].T.ravel()
        after = after[~seen[after]]
        rims.append(after[np.sort(np.unique(after, return_index=True)[1])])
    return rims[:-1]


def minimal(moves: Images, outputs: Images, start: int) -> Machine:
    """The least machine with the same output after every token, by Moore's refinement.

    The output before the first token does not count. So a start that no word returns to becomes any
    state with the same future, and if there is none its output is written as 0.
    """
    moves, outputs = np.column_stack([moves, moves[:, start]]), np.append(outputs, -1)
    classes, known = np.unique(outputs, return_inverse=True)[1], 0
    leaps = moves  # by one token over and over, so that a long counter takes few rounds
    while classes.max() + 1 > known:
        known = classes.max() + 1
        classes = np.vstack([classes, classes[moves], classes[leaps]])
        classes = np.unique(classes, axis=1, return_inverse=True)[1].ravel()
        leaps = np.take_along_axis(leaps, leaps, axis=1)
    members = np.unique(classes, return_index=True)[1]
    moves, outputs, start = classes[moves[:, members]], outputs[members], int(classes[-1])
    later = np.concatenate(_rims(moves, start))[1:]
    twins = later[(moves[:, later] == moves[:, [start]]).all(axis=0)]
    kept = np.concatenate(_rims(moves, int(twins[0]) if len(twins) else start))
    number = np.zeros(len(outputs), np.intp)
    number[kept] = np.arange(len(kept))
    return Machine(np.ascontiguousarray(number[moves[:, kept]]), np.maximum(outputs[kept], 0))

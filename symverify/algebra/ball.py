"""Breadth-first search over tuples of slots, remembering how each was reached."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations import Images
from symverify.algebra.row_set import RowSet
from symverify.budget import Meter

_CHUNK_ENTRIES = 1 << 22


class Ball:
    """Everything that `moves` make of the tuple `start`, numbered by distance."""

    def __init__(self, start: Images, moves: Images, meter: Meter) -> None:
        self.states = RowSet(len(start), moves.shape[1])
        self.states.add(start[None])
        self.layers = [0, 1]  # where each distance starts, then the size
        self._moves, self._meter = moves.astype(self.states.dtype), meter
        self._edges = [np.zeros(1, np.intp)]  # for each state, parent * len(moves) + move

    def __len__(self) -> int:
        return len(self.states)

    @property
    def radius(self) -> int:
        return len(self.layers) - 2

    @property
    def rim(self) -> NDArray[Any]:
        """The states at the greatest distance; none once everything has been reached."""
        return self.states.rows[self.layers[-2] :]

    def neighbours(self, states: NDArray[Any]) -> NDArray[Any]:
        """Each of `states` after each move, state by state."""
        return self._moves[:, states].transpose(1, 0, 2).reshape(-1, states.shape[1])

    def ends(self, count: int | None = None) -> Images:
        """For the first `count` states and each move, the state reached, or -1 outside the ball."""
        return self.states.find(self.neighbours(self.states.rows[:count])).reshape(
            -1, len(self._moves)
        )

    def grow(self, most: int) -> bool:
        """Add the next layer. Say False, leaving it partly built, once past `most` states."""
        rim, start, edges = self.rim, self.layers[-2], [np.empty(0, np.intp)]
        chunk = max(1, min(_CHUNK_ENTRIES // max(1, rim.shape[1]), most) // len(self._moves))
        for offset in range(0, len(rim), chunk):
            self._meter.tick(f"searching at distance {self.radius + 1} ({len(self):,} found)")
            self._meter.reserve(len(self) * (self.states.bytes_each + 8), "a breadth-first search")
            known = len(self) - 1
            numbers = self.states.add(self.neighbours(rim[offset : offset + chunk]))
            highest = np.maximum.accumulate(np.maximum(numbers, known))
            first_seen = np.flatnonzero(np.diff(highest, prepend=known))
            edges.append(first_seen + (start + offset) * len(self._moves))
            if len(self) > most:
                break
        self._edges.append(np.concatenate(edges))
        self.layers.append(len(self))
        return len(self) <= most

    def fill(self, most: int) -> bool:
        """Grow until everything is reached. Say False if that passes `most` states."""
        while len(self.rim):
            if not self.grow(most):
                return False
        return True

    def tree(self) -> tuple[Images, Images]:
        """For each state, the state and the move from which it was first reached."""
        return np.divmod(np.concatenate(self._edges), len(self._moves))

    def path(self, state: int) -> list[int]:
        """The moves of a shortest way from the start to `state`."""
        moves = []
        for distance in range(bisect_right(self.layers, state) - 1, 0, -1):
            edge = int(self._edges[distance][state - self.layers[distance]])
            state, move = divmod(edge, len(self._moves))
            moves.append(move)
        return moves[::-1]

"""Breadth-first search over tuples of slots, remembering how each was reached."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.cayley.row_set import RowSet, first_arrivals
from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter

_DOING = "a breadth-first search"
_CHUNK_BYTES = 1 << 26
# Gathering, packing and hashing a neighbour take a few copies of it and a few integers.
_COPIES = 6
_INTEGER_BYTES = 56


class Ball:
    """Everything that `moves` make of the tuple `start`, numbered by distance."""

    def __init__(self, start: Images, moves: Images, meter: Meter) -> None:
        self.states = RowSet(len(start), moves.shape[1])
        self.states.add(start[None])
        self.layers = [0, 1]  # where each distance starts, then the size
        self._moves, self._meter = moves.astype(self.states.dtype), meter
        self._bytes_each = len(moves) * (
            _COPIES * len(start) * self.states.dtype.itemsize + _INTEGER_BYTES
        )
        self._chunk = max(1, min(_CHUNK_BYTES, meter.bytes // 8) // self._bytes_each)
        self._edges = [np.zeros(1, np.intp)]  # for each state, parent * len(moves) + move

    def __len__(self) -> int:
        return len(self.states)

    @property
    def bytes(self) -> int:
        return self.states.bytes_to_add(0) + 8 * len(self)

    @property
    def radius(self) -> int:
        return len(self.layers) - 2

    @property
    def rim(self) -> NDArray[Any]:
        """The states at the greatest distance; none once everything has been reached."""
        return self.states.rows[self.layers[-2] :]

    def neighbours(self, states: NDArray[Any]) -> NDArray[Any]:
        """Each of `states` after each move, state by state."""
        found = np.empty((len(states) * len(self._moves), states.shape[1]), self._moves.dtype)
        _apply_each.sized(found.size)(self._moves, np.ascontiguousarray(states), found)
        return found

    def ends(self, count: int | None = None) -> Images:
        """For the first `count` states and each move, the state reached, or -1 outside the ball."""
        states = self.states.rows[:count]
        self._meter.reserve(self.bytes + 8 * len(states) * len(self._moves), _DOING)
        ends = np.empty((len(states), len(self._moves)), np.intp)
        for start in self._meter.each(range(0, len(states), self._chunk), "listing the edges"):
            part = slice(start, start + self._chunk)
            ends[part] = self.states.find(self.neighbours(states[part])).reshape(-1, ends.shape[1])
        return ends

    def grow(self, most: int) -> bool:
        """Add the next layer. Say False, leaving it partly built, once past `most` states."""
        rim_size, start, edges = len(self.rim), self.layers[-2], [np.empty(0, np.intp)]
        chunk = max(1, min(self._chunk, most // len(self._moves)))
        for offset in range(0, rim_size, chunk):
            self._meter.tick(f"searching at distance {self.radius + 1} ({len(self):,} found)")
            size = min(chunk, rim_size - offset)
            held = self.states.bytes_to_add(size * len(self._moves)) + 16 * len(self)
            self._meter.reserve(held + size * self._bytes_each, _DOING)
            known = len(self)
            numbers = self.states.add(self.neighbours(self.rim[offset : offset + size]))
            edges.append(first_arrivals(numbers, known) + (start + offset) * len(self._moves))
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


@Kernel
def _apply_each(moves: NDArray[Any], states: NDArray[Any], found: NDArray[Any]) -> None:
    for index in range(len(states)):
        for move in range(len(moves)):
            for place in range(states.shape[1]):
                found[index * len(moves) + move, place] = moves[move, states[index, place]]

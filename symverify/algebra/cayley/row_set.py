"""An exact hash set of equally long integer rows, numbered in order of arrival."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.images import Images

Packed = NDArray[np.uint64]

_CACHED_WORDS = 2**14  # rows are packed, hashed and looked up while they are in the cache


class RowSet:
    """Rows of `width` integers below `bound`."""

    def __init__(self, width: int, bound: int) -> None:
        self.dtype = np.min_scalar_type(max(bound - 1, 0))
        self._width, self._size = width, 0
        words = width * self.dtype.itemsize // 8 + 1
        self._stored = np.empty((0, words), np.uint64)
        self._buckets = np.zeros(2, np.int32)
        self._mixers = np.random.default_rng(0).integers(2**64, size=words, dtype=np.uint64) | 1

    def __len__(self) -> int:
        return self._size

    @property
    def rows(self) -> NDArray[Any]:
        return self._stored[: self._size].view(self.dtype)[:, : self._width]

    def bytes_to_add(self, count: int) -> int:
        """The most memory in use while `count` rows are added."""
        row, size = 8 * self._stored.shape[1], self._size + count
        if size > len(self._stored):  # the rows are copied, and the buckets are replaced
            return row * (size + self._size) + 8 * 2 ** size.bit_length()
        return row * size + self._buckets.nbytes

    def add(self, rows: NDArray[Any]) -> Images:
        """The number of each row, adding those that are new."""
        if self._size + len(rows) > len(self._stored):
            old = self._stored[: self._size]
            bits = (self._size + len(rows)).bit_length()
            self._stored = np.empty((2**bits, old.shape[1]), np.uint64)
            self._buckets, self._size = np.zeros(2 ** (bits + 1), np.int32), 0
            self._look_up(old.view(self.dtype)[:, : self._width], adding=True)
        return self._look_up(rows, adding=True)

    def find(self, rows: NDArray[Any]) -> Images:
        """The number of each row, or -1 where it is absent."""
        return self._look_up(rows, adding=False)

    def _look_up(self, rows: NDArray[Any], adding: bool) -> Images:
        words, numbers = self._stored.shape[1], np.empty(len(rows), np.intp)
        probe, at_once = _probe.sized((4 * words + 8) * len(rows)), 1 + _CACHED_WORDS // words
        room = np.zeros((min(at_once, len(rows)), words), np.uint64)
        for start in range(0, len(rows), at_once):
            part = numbers[start : start + at_once]
            packed = room[: len(part)]
            packed.view(self.dtype)[:, : self._width] = rows[start : start + at_once]
            hashes = (packed ^ (packed >> np.uint64(29))) @ self._mixers
            part[:] = hashes >> np.uint64(65 - len(self._buckets).bit_length())
            self._size = probe(packed, part, self._stored, self._buckets, self._size, adding)
        return numbers


def first_arrivals(numbers: Images, known: int) -> Images:
    """Where new rows first occur, given the `numbers` from adding them to a set of size `known`."""
    highest = np.maximum.accumulate(np.maximum(numbers, known - 1))
    return np.flatnonzero(np.diff(highest, prepend=known - 1))


@Kernel
def _probe(
    rows: Packed,
    numbers: Images,
    stored: Packed,
    buckets: NDArray[np.int32],
    size: int,
    adding: bool,
) -> int:
    """Linear probing. `numbers` holds each row's first bucket on entry and its number on exit."""
    for index in range(len(rows)):
        bucket = numbers[index]
        while buckets[bucket] != 0:
            same = True
            for word in range(rows.shape[1]):
                same &= stored[buckets[bucket] - 1, word] == rows[index, word]
            if same:
                break
            bucket = (bucket + 1) & (len(buckets) - 1)
        if adding and buckets[bucket] == 0:
            for word in range(rows.shape[1]):
                stored[size, word] = rows[index, word]
            size += 1
            buckets[bucket] = size
        numbers[index] = buckets[bucket] - 1
    return size

"""Intervals and affine forms of vectors. An entry that may overflow or be undefined has a rest of NaN.

Each operation takes the `error` by which the result may be off, for each unit of the sum of the sizes
of its terms. That includes the rounding of the float64 arithmetic here.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from operator import add, mul, sub

from .cell_functions import CellFunction

Entries = list[float]
Slopes = dict[int, Entries]
Times = Callable[[Entries, Entries], Entries]

OWN_TERM_ERROR = 2.0**-51  # four of float64's roundings, for each term of a sum
_LEAST_FLOAT = math.ulp(0.0)
_SPARSE_SHARE = 0.25


@dataclass(frozen=True)
class Enclosure:
    """The vectors within `rest` of `centre` plus the sum of `e[k] * slopes[k]`, for `e[k]` from -1 to 1.

    Enclosures of one run share their unknowns `e`. One with no slopes is a box.
    """

    centre: Entries
    rest: Entries
    slopes: Slopes = field(default_factory=dict)

    @classmethod
    def between(cls, lows: Entries, highs: Entries) -> "Enclosure":
        rest = [
            0.0
            if low == high
            else (high - low) / 2 + OWN_TERM_ERROR * max(high, -low) + _LEAST_FLOAT
            for low, high in zip(lows, highs)
        ]
        return cls([(low + high) / 2 for low, high in zip(lows, highs)], rest)

    @cached_property
    def radius(self) -> Entries:
        if not self.slopes:
            return self.rest
        upward = 1 + OWN_TERM_ERROR * len(self.slopes)
        rows = zip(self.rest, zip(*self.slopes.values()))
        return [rest + upward * sum(map(abs, row)) for rest, row in rows]

    @cached_property
    def magnitude(self) -> Entries:
        return list(map(abs, self.centre))

    @cached_property
    def size(self) -> Entries:
        return list(map(add, self.magnitude, self.radius))

    @cached_property
    def is_point(self) -> bool:
        return not (self.slopes or any(self.rest))

    def ends(self) -> list[tuple[float, float]]:
        reaches = (radius + OWN_TERM_ERROR * size for radius, size in zip(self.radius, self.size))
        return [(x - reach, x + reach) for x, reach in zip(self.centre, reaches)]

    def lead(self, first: int, second: int) -> float:
        """The least by which one entry exceeds another."""
        spread = sum(abs(slope[first] - slope[second]) for slope in self.slopes.values())
        spread = (
            spread * (1 + OWN_TERM_ERROR * len(self.slopes)) + self.rest[first] + self.rest[second]
        )
        own = 2 * OWN_TERM_ERROR * (self.size[first] + self.size[second])
        return self.centre[first] - self.centre[second] - spread - own

    def with_unknowns(self) -> "Enclosure":
        """Each entry's rest becomes a new unknown, so that what follows knows it as one number."""
        count, first = len(self.centre), max(self.slopes, default=-1) + 1
        new = {
            first + i: [0.0] * i + [rest] + [0.0] * (count - 1 - i)
            for i, rest in enumerate(self.rest)
            if rest
        }
        return Enclosure(self.centre, [0 * rest for rest in self.rest], self.slopes | new)

    def widened(self, extra: float, limit: float = math.inf) -> "Enclosure":
        """An entry is given up unless its rest stays below `limit`."""
        rest = [
            own + extra if own < limit and math.isfinite(x) else math.nan
            for x, own in zip(self.centre, self.rest)
        ]
        return Enclosure(self.centre, rest, self.slopes)

    def plus(self, other: "Enclosure", error: float) -> "Enclosure":
        parts = zip(self.rest, other.rest, self.size, other.size)
        rest = [a + b + error * (x + y) for a, b, x, y in parts]
        centre = list(map(add, self.centre, other.centre))
        return Enclosure(centre, rest, _added_slopes(self.slopes, other.slopes))

    def times(self, other: "Enclosure", error: float, sizes: Sequence[int] = ()) -> "Enclosure":
        """Entry by entry, or as stacks of matrices with those `sizes`."""
        stacks = _Stacks(*sizes) if sizes else None
        whole: Times = stacks.dense if stacks else _entrywise
        thin: Times = stacks.sparse if stacks else _entrywise
        slopes = _added_slopes(
            {k: thin(slope, other.centre) for k, slope in self.slopes.items()},
            {k: thin(self.centre, slope) for k, slope in other.slopes.items()},
        )
        if other.is_point:
            rest = whole(self._blur(error), other.magnitude)
        elif self.is_point:
            rest = whole(self.magnitude, other._blur(error))
        else:
            terms = zip(
                whole(self.rest, other.magnitude),
                whole(self.magnitude, other.rest),
                whole(self.radius, other.radius),
                whole(self.size, other.size),
            )
            rest = [left + right + both + error * size for left, right, both, size in terms]
        return Enclosure(whole(self.centre, other.centre), rest, slopes)

    def blending(self, first: "Enclosure", second: "Enclosure", error: float) -> "Enclosure":
        """`self * first + (1 - self) * second`, whose terms a kernel may multiply out."""
        gaps, others = list(map(sub, first.centre, second.centre)), [1 - w for w in self.centre]
        rest = [
            self.rest[i] * abs(gaps[i])
            + first.rest[i] * abs(share)
            + second.rest[i] * abs(others[i])
            + self.radius[i] * (first.radius[i] + second.radius[i])
            + error * (1 + self.size[i]) * (first.size[i] + second.size[i])
            for i, share in enumerate(self.centre)
        ]
        slopes = _added_slopes(
            self._scaled(gaps), _added_slopes(first._scaled(self.centre), second._scaled(others))
        )
        return Enclosure(list(map(add, second.centre, map(mul, self.centre, gaps))), rest, slopes)

    def through(self, function: CellFunction, error: float) -> "Enclosure":
        is_level = not self.slopes
        bands = [function.band(low, high, is_level) for low, high in self.ends()]
        centre, rest = [], []
        for (slope, least, most, size), x, own in zip(bands, self.centre, self.rest):
            centre.append((least + most) / 2 + slope * x)
            rest.append((most - least) / 2 + abs(slope) * own + error * (size + function.floor))
        factors = [band[0] for band in bands]
        return Enclosure(centre, rest, self._scaled(factors) if any(factors) else {})

    def ranked(self, error: float) -> "Enclosure":
        """Where one entry still leads, it does so after a softmax or its logarithm."""
        largest = max(self.size) if math.isfinite(sum(self.size)) else math.nan
        return self.widened(error * (largest + math.log(len(self.centre)) + 1))

    def _blur(self, error: float) -> Entries:
        return [rest + error * size for rest, size in zip(self.rest, self.size)]

    def _scaled(self, factors: Entries) -> Slopes:
        return {k: _entrywise(slope, factors) for k, slope in self.slopes.items()}


def picked_from(parts: Sequence[Enclosure], places: Sequence[int]) -> Enclosure:
    """The entries at `places`, among those of the `parts` laid end to end."""

    def pick(pieces: Iterable[Entries]) -> Entries:
        return list(map(list(chain.from_iterable(pieces)).__getitem__, places))

    blanks = [[0.0] * len(part.centre) for part in parts]
    slopes = {
        k: pick(part.slopes.get(k, blank) for part, blank in zip(parts, blanks))
        for k in dict.fromkeys(k for part in parts for k in part.slopes)
    }
    centre, rest = pick(part.centre for part in parts), pick(part.rest for part in parts)
    return Enclosure(centre, rest, {k: slope for k, slope in slopes.items() if any(slope)})


def _entrywise(left: Entries, right: Entries) -> Entries:
    return list(map(mul, left, right))


def _added_slopes(first: Slopes, second: Slopes) -> Slopes:
    shared = first.keys() & second.keys()
    return first | second | {k: list(map(add, first[k], second[k])) for k in shared}


@dataclass(frozen=True)
class _Stacks:
    """Products of two stacks of matrices, each laid out row by row."""

    batch: int
    rows: int
    inner: int
    columns: int

    def dense(self, left: Entries, right: Entries) -> Entries:
        found: Entries = []
        for matrix in range(self.batch):
            start, stop = (i * self.inner * self.columns for i in (matrix, matrix + 1))
            columns = [right[start + j : stop : self.columns] for j in range(self.columns)]
            for i in range(matrix * self.rows, (matrix + 1) * self.rows):
                row = left[i * self.inner : (i + 1) * self.inner]
                found += [sum(map(mul, row, column)) for column in columns]
        return found

    def sparse(self, left: Entries, right: Entries) -> Entries:
        """Skips the zeros of the shorter side, so a NaN that meets one is lost. Rests never come here."""
        is_left = len(left) <= len(right)
        thin = left if is_left else right
        places = list(compress(range(len(thin)), thin))
        if len(places) > _SPARSE_SHARE * len(thin):
            return self.dense(left, right)
        found = [0.0] * (self.batch * self.rows * self.columns)
        for place in places:
            if is_left:
                row, k = divmod(place, self.inner)
                start = (row // self.rows * self.inner + k) * self.columns
                line = right[start : start + self.columns]
                target = slice(row * self.columns, (row + 1) * self.columns)
            else:
                row, column = divmod(place, self.columns)
                matrix, k = divmod(row, self.inner)
                first, last = matrix * self.rows, (matrix + 1) * self.rows
                line = left[first * self.inner + k : last * self.inner : self.inner]
                target = slice(first * self.columns + column, last * self.columns, self.columns)
            factor = thin[place]
            found[target] = [total + factor * x for total, x in zip(found[target], line)]
        return found

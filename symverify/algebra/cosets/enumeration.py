"""Coset enumeration, in a presentation or in the part of it that uses only some generators."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain

import numpy as np

from symverify.algebra.cosets import kernels
from symverify.algebra.permutations.images import Images
from symverify.algebra.presentations.relators import LONGEST, Letters, Relators, inverse_of
from symverify.budget import Meter

_DOING = "enumerating cosets"
_LETTER_BYTES = 20
_ROTATION_BYTES = 160
_LONGEST_SLICE = 50_000_000
_PENDING_DEDUCTIONS = 1 << 16


class Enumerator:
    """The relators laid out once, for any number of enumerations."""

    def __init__(self, relators: Relators, meter: Meter) -> None:
        self.steps = 0
        self.out_of_room = False
        size = len(relators.generators)
        fresh = [x % 2 == 0 or x >> 1 not in relators.involutions for x in range(2 * size)]
        self._column = (np.cumsum(fresh) - 1).astype(np.int32)
        self._inverse = np.empty(sum(fresh), np.int32)
        self._inverse[self._column] = self._column[np.arange(2 * size) ^ 1]

        # The square of an involution needs no scan: its two letters share a column.
        powers = [
            (root, exponent)
            for root, exponent in relators.powers.items()
            if len(root) * exponent <= LONGEST
            and not (len(root) == 1 and exponent == 2 and root[0] >> 1 in relators.involutions)
        ]
        periods = np.array([len(root) for root, _ in powers], np.intp)
        self._lengths = periods * np.array([exponent for _, exponent in powers], np.intp)
        laid_out = _LETTER_BYTES * int(self._lengths.sum()) + _ROTATION_BYTES * int(periods.sum())
        meter.reserve(laid_out, _DOING)
        self._meter = meter.holding(laid_out)
        self._owner = np.repeat(np.arange(len(powers)), periods)
        self._used = np.fromiter(chain.from_iterable(root for root, _ in powers), np.intp) >> 1

        # Each relator is stored with one more period, so that its rotations are slices. The
        # inverses follow, as the same array backwards.
        padded = chain.from_iterable(
            root * (exponent + 1) for root, exponent in meter.each(powers, _DOING)
        )
        forwards = self._column[np.fromiter(padded, np.int32)]
        self._letters = np.concatenate([forwards, self._inverse[forwards[::-1]]])
        starts = np.cumsum(self._lengths + periods) - self._lengths - periods
        self._whole = np.column_stack([starts, starts + self._lengths]).astype(np.int32)
        shifts = np.arange(len(self._owner)) - (np.cumsum(periods) - periods)[self._owner]
        rotations = self._whole[self._owner] + shifts[:, None]
        rotations = np.concatenate([rotations, len(self._letters) - rotations[:, ::-1]])
        by_letter = np.argsort(self._letters[rotations[:, 0]], kind="stable")
        self._rotations = rotations[by_letter].astype(np.int32)
        self._rotation_owner = np.tile(self._owner, 2)[by_letter]

    def relators_within(self, generators: Collection[int]) -> Images:
        """Which relators use only `generators`."""
        outside = np.ones(len(self._column) // 2, bool)
        outside[list(generators)] = False
        return np.bincount(self._owner[outside[self._used]], minlength=len(self._whole)) == 0

    def weights(self, generators: Collection[int]) -> Images:
        """How much of the relators within `generators` involves each generator."""
        lengths = (self._lengths * self.relators_within(generators))[self._owner]
        return np.bincount(self._used, lengths, len(self._column) // 2).astype(np.intp)

    def cosets(
        self, generators: Sequence[int], subgroup: Sequence[Letters], effort: int
    ) -> Images | None:
        """How `generators` permute the cosets of `subgroup`, under the relators within them.

        Each of two strategies may take about as long as tracing every relator from `effort`
        cosets. None means that neither closed the table.
        """
        within = self.relators_within(generators)
        letters, tasks = self._laid_out(subgroup)
        fuel = effort * int(self._lengths[within].sum() + 4 * len(generators))
        hlt = (np.concatenate([tasks, self._whole[within]]), self._rotations[:0])
        felsch = (tasks, self._rotations[within[self._rotation_owner]])
        for strategy in (hlt, felsch):
            table = self._run(generators, letters, len(subgroup), strategy, hlt, fuel)
            if table is not None:
                return table
        return None

    def is_trivial(self, word: Letters, fuel: int) -> bool:
        """Whether `word` leads from the identity back to it, after about `fuel` steps.

        The table starts as the path of `word`, so relators are traced nearest to it first.
        """
        letters, tasks = self._laid_out([word + inverse_of(word, frozenset())])
        hlt = (np.concatenate([tasks, self._whole]), self._rotations[:0])
        columns, closed = self._column[list(word)].tolist(), False

        def closes(table: kernels.Ints) -> bool:
            nonlocal closed
            coset = 1
            for column in columns:
                coset = table[coset, column]
            closed = bool(coset == 1)
            return closed

        self._run(range(len(self._column) // 2), letters, 1, hlt, hlt, fuel, closes)
        return closed

    def _laid_out(self, words: Sequence[Letters]) -> tuple[kernels.Ints, kernels.Ints]:
        """The relators' letters followed by those of `words`, and the slice of each word."""
        tasks = np.empty((len(words), 2), np.int32)
        tasks[:, 1] = len(self._letters) + np.cumsum([len(word) for word in words])
        tasks[:, 0] = tasks[:, 1] - [len(word) for word in words]
        added = self._column[list(chain.from_iterable(words))]
        return np.concatenate([self._letters, added]), tasks

    def _run(
        self,
        generators: Sequence[int],
        letters: kernels.Ints,
        subgroup_tasks: int,
        strategy: tuple[kernels.Ints, kernels.Ints],
        hlt: tuple[kernels.Ints, kernels.Ints],
        fuel: int,
        enough: Callable[[kernels.Ints], bool] | None = None,
    ) -> Images | None:
        width = len(self._inverse)
        room = min(self._meter.bytes // (4 * width + 32), 2**31 - 1)
        rows = max(2, min(room, fuel))
        table = np.zeros((rows, width), np.int32)
        merged, queue = np.zeros(rows, np.int32), np.empty(rows, np.int32)
        forwards = self._column[2 * np.array(generators)]
        columns = np.unique([forwards, self._inverse[forwards]])
        at = np.zeros(6, np.int64)
        at[[kernels.COSET, kernels.DEFINED]] = 1
        outcome, (tasks, rotations) = kernels.PAUSED, strategy
        pending = np.empty((_PENDING_DEDUCTIONS if len(rotations) else 0, 2), np.int32)
        first = np.searchsorted(letters[rotations[:, 0]], np.arange(width + 1)).astype(np.int32)
        # The kernel pauses only between cosets or deductions, which long relators make long.
        unbroken = sum(int((words[:, 1] - words[:, 0]).sum()) for words in strategy) // width
        while outcome == kernels.PAUSED and (spent := int(at[kernels.STEPS])) < fuel:
            self._meter.tick(f"enumerating cosets ({at[kernels.DEFINED]:,} defined)")
            more = min(fuel - spent, spent + 2_000, _LONGEST_SLICE)
            outcome = kernels.enumerate_cosets.sized(4 * max(more, unbroken))(
                table, merged, queue, pending, at, self._inverse, columns, letters,
                tasks, subgroup_tasks, rotations, first, spent + more,
            )  # fmt: skip
            if enough and enough(table):
                return None
            if outcome == kernels.CLOSED and at[kernels.DROPPED] and len(pending):
                # Deductions were lost, so trace every relator from every coset once more.
                outcome, tasks, pending = kernels.PAUSED, hlt[0], pending[:0]
                at[[kernels.COSET, kernels.TASK]] = 1, 0
        self.steps += int(at[kernels.STEPS])
        self.out_of_room |= outcome == kernels.FULL and rows >= room
        if outcome != kernels.CLOSED:
            return None
        alive = merged[: at[kernels.DEFINED] + 1] == 0
        alive[0] = False
        count = int(alive.sum())
        if len(alive) * (4 * width + 32) + 8 * count * len(forwards) > self._meter.bytes:
            self.out_of_room = True
            return None
        entries = table[: len(alive)]
        if not all(alive[entries[alive, column]].all() for column in columns):
            raise RuntimeError("a coset table closed with a gap in it")
        number, images = np.cumsum(alive) - 1, np.empty((len(forwards), count), np.intp)
        for row, column in zip(images, forwards):
            row[:] = number[entries[alive, column]]
        return images

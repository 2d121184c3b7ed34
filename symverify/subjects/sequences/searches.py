"""The searches for a failing word, which together keep the shortest that a real run has confirmed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from symverify.budget import Meter
from symverify.errors import InputError, OutOfBudget
from symverify.subjects.sequences.failure import (
    DOING,
    beam,
    failures_among,
    replayed,
    varied_words,
)
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Network, Prefixes, Runner

# Lengths, and how many words of each. The first ones are run before anything else.
FIRST_SAMPLES = ((24, 96), (64, 192))
LONG_SAMPLES = ((201, 24), (1_000, 6))
LONGEST_SAMPLE = 20_000
_NARROWEST, _WIDEST = 64, 2**20
_FEWEST_TOKENS = 16
_MOST_WORK = 2**29  # of the narrowest beam
_CHOOSING = 128  # the work of keeping or dropping a word, in entries
_REPLAYS = 4  # of one length's suspects


@dataclass
class Search:
    """`word` is the shortest failure so far. Real runs of every word of up to `passed` tokens were right.

    `sampled` is the longest word that was run, and the model raised an error on one of `refused` tokens.
    """

    network: Network
    machine: Machine
    word: list[int] | None = None
    passed: int = 0
    sampled: int = 0
    refused: int | None = None

    def bound(self, longest: int) -> int:
        """No longer word is worth trying, or proving."""
        return min(longest, len(self.word) - 1) if self.word else longest

    def confirm(self, suspects: Iterable[list[int]]) -> bool:
        for suspect in islice(suspects, _REPLAYS):
            if word := replayed(self.network, self.machine, suspect):
                self.word = min(self.word or word, word, key=len)
                return True
        return False

    def samples(self, sizes: Iterable[tuple[int, int]], meter: Meter) -> Iterator[list[int]]:
        """The failures among varied words of those lengths, in batches through the real model."""
        for length, count in meter.each(sizes, DOING):
            words = varied_words(self.network.tokens, count, length)
            try:
                found = failures_among(self.network, self.machine, words)
            except InputError:
                self.refused = min(length, self.refused or length)
                return
            self.sampled = max(self.sampled, length)
            # A forward that reads the length may be right on the part that failed, when that is alone.
            yield from found[:_REPLAYS] and [found[0], *_whole(words, found[0]), *found[1:]]

    def sample(self, sizes: Iterable[tuple[int, int]], meter: Meter) -> None:
        with suppress(OutOfBudget):
            self.confirm(self.samples(sizes, meter))

    def sweep(self, runner: Runner, longest: int, work: float, meter: Meter) -> None:
        """A beam as wide as lets it reach `longest`, or the failure so far, in that much `work`."""
        each = (runner.entries + _CHOOSING) * runner.tokens
        narrowest = _NARROWEST + 2 * len(self.machine.outputs)
        longest = self.bound(max(_FEWEST_TOKENS, min(longest, _MOST_WORK // (each * narrowest))))
        width = int(np.clip(work / (each * max(1, longest)), narrowest, _WIDEST))
        is_linear = self.network.recurrence is not None
        with suppress(OutOfBudget, InputError):
            levels = beam(runner, self.machine, width, meter, is_linear=is_linear)
            for level in islice(levels, longest):
                if self.confirm(level.suspects):
                    return
                if level.is_clear and isinstance(runner, Prefixes):
                    self.passed = max(self.passed, level.length)


def _whole(words: np.ndarray, start: list[int]) -> list[list[int]]:
    return [word for word in words.tolist() if word[: len(start)] == start][:1]

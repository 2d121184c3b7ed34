"""Many failing words, soon, to test with or to train on."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch.utils.data import TensorDataset

from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.subjects.sequences.failure import DOING, beam, failures_among, varied_words
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Network
from symverify.subjects.sequences.tracking import cell_of, runner_for

_FIRST_BATCHES = ((24, 48), (64, 96))  # lengths, and how many words of each
_BATCH = 256
_ROUNDS = 3
_BEAM = 512


class FailingWords(TensorDataset):
    """Pairs of tokens and the machine's labels. `words` has each up to its first wrong output.

    Random tokens follow the shorter ones, so all are of one length and every label is right.
    """

    def __init__(self, words: list[list[int]], machine: Machine) -> None:
        shape = len(words), max(map(len, words), default=0)
        tokens = np.random.default_rng(0).integers(len(machine.moves), size=shape)
        for row, word in zip(tokens, words):
            row[: len(word)] = word
        labels = machine.outputs[machine.states_along(tokens)]
        super().__init__(torch.tensor(tokens), torch.tensor(labels))
        self.words = words


def find_failing_words(
    network: Network, machine: Machine, count: int, longest: int, meter: Meter
) -> FailingWords:
    """The shortest come first. Running out of time is an error only if none was found."""
    found: dict[tuple[int, ...], None] = {}
    try:
        for words in _candidates(network, machine, count, longest, meter):
            found |= dict.fromkeys(map(tuple, failures_among(network, machine, words)))
            if len(found) >= count:
                break
    except OutOfBudget:
        if not found:
            raise
    return FailingWords([list(word) for word in sorted(found, key=len)[:count]], machine)


def _candidates(
    network: Network, machine: Machine, count: int, longest: int, meter: Meter
) -> Iterator[np.ndarray]:
    sizes = [*_FIRST_BATCHES, *[(longest, max(count, _BATCH))] * _ROUNDS]
    for seed, (length, batch) in enumerate(meter.each(sizes, DOING)):
        yield varied_words(network.tokens, batch, min(length, longest), seed)
    runner = runner_for(network, cell_of(network, meter))
    levels = beam(runner, machine, _BEAM, meter, is_linear=network.recurrence is not None)
    for level in islice(levels, longest):
        if suspects := list(islice(level.suspects, count)):
            yield np.array(suspects)

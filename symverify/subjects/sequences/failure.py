"""Searching for short words on which a network's output is not the machine's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import count
from symverify.io.arrays import Floats
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Network, Runner, successors

DOING = "searching for a failing word"
_LONGEST_PERIOD = 4
_LONGEST_LEAD = 8
_BLOCK_ENTRIES = 2**21
_SAME_VALUE = 1e-6
# States are told apart on a grid, in this many random directions.
_VIEWS = 4
_CELLS_A_DEVIATION = 2


def varied_words(tokens: int, count: int, length: int, seed: int = 0) -> Images:
    """Uniform words, words that favour some tokens, and words that end in one phrase over and over.

    Networks are trained and tested on the first kind, so they fail on the others sooner.
    """
    random = np.random.default_rng([seed, length])
    words = random.integers(tokens, size=(count, length))
    for word in words[1::3]:
        word[:] = random.choice(tokens, length, p=random.dirichlet(np.full(tokens, 1 / tokens)))
    for word in words[0::3]:
        lead = random.integers(min(length, _LONGEST_LEAD))
        word[lead:] = np.resize(word[lead:][: 1 + random.integers(_LONGEST_PERIOD)], length - lead)
    return words


def failures_among(network: Network, machine: Machine, words: Images) -> list[list[int]]:
    """Each word that fails in a real run, up to its first wrong output. The shortest come first."""
    wrong = network.logits(words).argmax(axis=-1) != machine.outputs[machine.states_along(words)]
    found = (word[: row.argmax() + 1].tolist() for word, row in zip(words, wrong) if row.any())
    return sorted(found, key=len)


def replayed(network: Network, machine: Machine, word: Sequence[int]) -> list[int] | None:
    """As little of `word` as fails when it is run alone. A forward that reads the length may need all."""
    found = failures_among(network, machine, np.array([word]))
    if found and len(found[0]) < len(word) and not network.recurrence:
        return replayed(network, machine, found[0]) or list(word)
    return found[0] if found else None


@np.errstate(all="ignore")
def margins_of(logits: Floats, wanted: Images) -> Floats:
    """By how much the `wanted` logit of each row exceeds all others."""
    rows, others = np.arange(len(logits)), logits.copy()
    others[rows, wanted] = -np.inf
    return np.nan_to_num(logits[rows, wanted] - others.max(axis=1), nan=-1e300)


@dataclass(frozen=True)
class Level:
    """The beam at one `length`. It `is_clear` if every word so far was tried, and was right."""

    length: int
    is_clear: bool
    suspects: Iterator[list[int]]


def beam(
    runner: Runner, machine: Machine, width: int, meter: Meter, *, is_linear: bool
) -> Iterator[Level]:
    """It keeps the words of least margin, the oddest and the most varied, in each machine state."""
    random, history = np.random.default_rng(width), list[Images]()
    hidden, states, is_clear = runner.first_state(), np.zeros(1, np.intp), True
    block = max(1, _BLOCK_ENTRIES // (runner.entries * runner.tokens))
    while True:
        doing = f"{DOING} ({count(len(history), 'token')})"
        held = 3 * len(hidden) * runner.tokens * (hidden.shape[1] + 8) + len(history) * width
        meter.reserve(8 * held, DOING)
        states = machine.moves.T[states].ravel()
        parts, margins, wrongs = [], [], []
        for start in meter.each(range(0, len(hidden), block), doing):
            after, logits = successors(runner, hidden[start : start + block])
            wanted = machine.outputs[states[start * runner.tokens :][: len(after)]]
            parts.append(after)
            margins.append(margins_of(logits, wanted))
            wrongs.append(logits.argmax(axis=1) != wanted)
        least = np.concatenate(margins)
        wrong = np.flatnonzero(np.concatenate(wrongs))
        suspects = (_word(history, int(i), runner.tokens) for i in wrong[least[wrong].argsort()])
        yield Level(len(history) + 1, is_clear and not len(wrong), suspects)
        is_complete = len(least) <= width
        is_clear &= is_complete and not len(wrong)
        hidden, kept = np.concatenate(parts), np.arange(len(least))
        if not is_complete:
            seen = hidden
            if is_linear:  # only the direction counts
                lengths = np.maximum(np.abs(hidden).max(axis=1), 1e-300)
                seen, least = hidden / lengths[:, None], least / lengths
            kept = _chosen(seen, least, states, width, random)
        hidden, states = hidden[kept], states[kept]
        history.append(kept)


@np.errstate(all="ignore")
def _chosen(
    hidden: Floats, margins: Floats, states: Images, width: int, random: np.random.Generator
) -> Images:
    """Nearly equal words are common, so the most unlike ones are worth more than random ones."""
    order = states.argsort(kind="stable")
    _, starts, places, sizes = np.unique(states[order], True, True, True)
    offsets = np.empty(hidden.shape)
    offsets[order] = (
        hidden[order] - (np.add.reduceat(hidden[order], starts) / sizes[:, None])[places]
    )
    views = offsets @ random.standard_normal((hidden.shape[1], _VIEWS))
    cells = (
        np.floor(_CELLS_A_DEVIATION * views / views.std(axis=0)) @ random.random(_VIEWS) + states
    )
    worst = margins.argsort()
    unlike = random.permutation(worst[np.unique(cells[worst], return_index=True)[1]])
    distances = np.einsum("ij,ij->i", offsets, offsets)
    lists = [_in_turns(margins, states)[: width // 4], _in_turns(-distances, states)[: width // 4]]
    every = np.concatenate([*lists, unlike, random.permutation(len(states))])
    return every[np.sort(np.unique(every, return_index=True)[1])[:width]]


def _in_turns(values: Floats, states: Images) -> Images:
    """The row of least value in each machine state, then the next in each, and so on. None repeats."""
    order = np.lexsort((values, states))
    ranked, rising, is_new = states[order], values[order], np.ones(len(order), bool)
    is_new[1:] = (ranked[1:] != ranked[:-1]) | (np.diff(rising) > _SAME_VALUE * np.abs(rising[1:]))
    order = order[is_new]
    ranks = np.arange(len(order)) - np.searchsorted(states[order], states[order])
    return order[np.lexsort((values[order], ranks))]


def _word(history: Sequence[Images], index: int, tokens: int) -> list[int]:
    word = [index % tokens]
    for kept in reversed(history):
        index = int(kept[index // tokens])
        word.append(index % tokens)
    return word[::-1]

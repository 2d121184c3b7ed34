"""Searching for a short word on which a network's output is not the machine's."""

import math
from collections.abc import Sequence

import numpy as np

from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.formats import Format
from symverify.subjects.sequences.machine import Machine, Recurrence

_BEAM_ENTRIES = 2**18
_WORK = 2**30


def failing_word(
    network: Recurrence, machine: Machine, form: Format, longest: int, meter: Meter
) -> list[int] | None:
    """A beam search that keeps, in each machine state, the hidden states nearest to a wrong output."""
    count, labels = len(network.transitions), len(network.readout)
    width = max(2, min(64, _BEAM_ENTRIES // (count * labels * len(machine.outputs))))
    longest = min(
        longest,
        max(2 * machine.radius, _WORK // (width * count * len(machine.outputs) * (labels + 200))),
    )
    hidden, states = network.start[None], np.zeros(1, np.intp)
    history: list[np.ndarray] = []
    remembered = 0
    for depth in range(longest):
        meter.tick(f"searching for a failing word ({depth:,} commands)")
        each = 8 * (3 * len(network.start) + labels + 12)
        meter.reserve(each * len(hidden) * count + remembered, "searching for a failing word")
        hidden = network.successors(hidden)
        states = machine.moves.T[states].ravel()
        margins = _margins(hidden @ network.readout.T, machine.outputs[states])
        if margins.min() < 0:
            word = _word(history, int(margins.argmin()), count)
            if first_failure(network, machine, form, word):
                return word
        order = np.lexsort((margins, states))
        # Words that are equal in the machine are often nearly equal in the network; keep one of each.
        ranked, rising, fresh = states[order], margins[order], np.ones(len(order), bool)
        fresh[1:] = (ranked[1:] != ranked[:-1]) | (rising[1:] - rising[:-1] > 1e-5)
        order = order[fresh]
        kept = order[np.arange(len(order)) - np.searchsorted(states[order], states[order]) < width]
        hidden, states = hidden[kept], states[kept]
        history.append(kept.astype(np.int32))
        remembered += history[-1].nbytes
    return None


def _margins(logits: Floats, wanted: np.ndarray) -> Floats:
    rows = np.arange(len(logits))
    right = logits[rows, wanted].copy()
    logits[rows, wanted] = -np.inf
    return np.minimum(right - logits.max(axis=1), 1e300)


def _word(history: Sequence[np.ndarray], index: int, count: int) -> list[int]:
    word = [index % count]
    for kept in reversed(history):
        index = int(kept[index // count])
        word.append(index % count)
    return word[::-1]


def first_failure(
    network: Recurrence, machine: Machine, form: Format, word: Sequence[int]
) -> int | None:
    """After how many commands of `word` the network, run in `form`, first gives a wrong output."""
    transitions = form.cut(network.transitions)
    readout = form.cut(network.readout)
    hidden, state = network.start, 0
    for depth, command in enumerate(word, 1):
        hidden = _applied(transitions[command], hidden, form)
        state = machine.moves[command, state]
        if _applied(readout, hidden, form).argmax() != machine.outputs[state]:
            return depth
    return None


def _applied(matrix: Floats, hidden: Floats, form: Format) -> Floats:
    """Sums are taken in a wider format, so that the checker's replay gives the same."""
    sums = matrix @ form.cut(hidden)
    if form.name == "float64" and np.isfinite(np.abs(matrix) @ np.abs(hidden)).all():
        sums = np.array([math.fsum(terms) for terms in (matrix * hidden).tolist()])
    return form.rounded(sums)

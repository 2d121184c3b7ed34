"""What the searches and the proofs need of a sequence model, whichever way it was given."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.formats import Format
from symverify.subjects.sequences.cell import Cell, linear_cell


@dataclass(frozen=True, eq=False)
class Recurrence:
    """From `h = start`, token `t` does `h = transitions[t] @ h` and outputs `argmax(readout @ h)`."""

    transitions: Floats
    start: Floats
    readout: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """`logits` is the real thing, on a row for each word. `cell` may raise `Unsupported`.

    It is a `recurrence`, or else a module whose `forward` names the `numbers`, which may be lengths
    at which it does something else.
    """

    tokens: int
    labels: int
    form: Format
    logits: Callable[[Images], Floats]
    cell: Callable[[Meter], Cell]
    recurrence: Recurrence | None = None
    numbers: Sequence[int] = ()


class Runner(Protocol):
    """Takes many words a token further at once. A state is a row. It proves nothing."""

    @property
    def tokens(self) -> int: ...

    @property
    def entries(self) -> int: ...

    def first_state(self) -> Floats: ...

    def steps(self, states: Floats, tokens: Iterable[int]) -> Iterator[tuple[Floats, Floats]]: ...


@dataclass(frozen=True)
class Prefixes:
    """The runner for a model with no cell, whose state is the word so far."""

    network: Network
    entries: int = 2**12  # a guess at the work for each word

    @property
    def tokens(self) -> int:
        return self.network.tokens

    def first_state(self) -> Floats:
        return np.zeros((1, 0))

    def steps(self, states: Floats, tokens: Iterable[int]) -> Iterator[tuple[Floats, Floats]]:
        for token in tokens:
            words = np.column_stack([states, np.full(len(states), token)])
            yield words, self.network.logits(words.astype(np.intp))[:, -1]


def successors(runner: Runner, states: Floats) -> tuple[Floats, Floats]:
    """The next states and the logits, for each of `states` and then each token."""
    after, logits = zip(*runner.steps(states, range(runner.tokens)))
    rows = len(states) * runner.tokens
    return np.stack(after, 1).reshape(rows, -1), np.stack(logits, 1).reshape(rows, -1)


def linear_network(recurrence: Recurrence, form: Format) -> Network:
    cell = linear_cell(recurrence.transitions, recurrence.start, recurrence.readout, form)
    logits = partial(_linear_logits, recurrence, form)
    return Network(cell.tokens, len(recurrence.readout), form, logits, lambda _: cell, recurrence)


@np.errstate(all="ignore")
def _linear_logits(recurrence: Recurrence, form: Format, words: Images) -> Floats:
    transitions, readout = form.cut(recurrence.transitions), form.cut(recurrence.readout)
    found = np.empty((*words.shape, len(readout)))
    for word, row in zip(words.tolist(), found):
        hidden = recurrence.start
        for place, token in enumerate(word):
            hidden = _applied(transitions[token], hidden, form)
            row[place] = _applied(readout, hidden, form)
    return found


def _applied(matrix: Floats, hidden: Floats, form: Format) -> Floats:
    """Sums are taken in a wider format, so that the checker's replay gives the same."""
    sums = matrix @ form.cut(hidden)
    if form.name == "float64" and np.isfinite(np.abs(matrix) @ np.abs(hidden)).all():
        sums = np.array([math.fsum(terms) for terms in (matrix * hidden).tolist()])
    return form.rounded(sums)

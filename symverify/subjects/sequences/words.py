"""Proving every word up to some length, one by one.

Along a word, what rounding may have done to the state lies in an ellipsoid, which a step maps with
little loss. Intervals are far cheaper but grow at each step, so they are tried for the last few tokens,
where nearly all of the words are.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import count
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.enclosures import (
    OWN_ROUNDING,
    Encloser,
    Forms,
    least_margins,
    start_of,
)
from symverify.subjects.sequences.failure import margins_of
from symverify.subjects.sequences.machine import Machine

MOST_WORDS = 2**20  # of one length, unless a depth is asked for
_BLOCK_ENTRIES = 2**20
_LEAP = 16  # a pass is tried on this many times as many words as the last, or more if there is time
_CAUTION = 0.6  # as words grow, each takes longer
_MEMORY = 0.8  # of how often intervals failed, from one block to the next
_SHARE_THAT_MAY_FAIL = 0.5


def length_within(tokens: int, words: int) -> int:
    """The greatest length that has no more than that many words."""
    return int(math.log(words, tokens) + 1e-9) if tokens > 1 else words.bit_length() ** 2


@dataclass(frozen=True)
class Reached:
    """Every word of up to `length` tokens is proved. Each of `suspects` has one more, and is not."""

    length: int
    suspects: list[list[int]]


def every_word(cell: Cell, machine: Machine, longest: int, meter: Meter) -> Iterator[Reached]:
    """Ever longer proofs, up to `longest` or to where one fails. Each pass begins afresh."""
    walk, length = _Walk(cell, machine, meter), 0
    further = spare = max(1, length_within(cell.tokens, _LEAP))
    while length < longest:
        began, target = time.monotonic(), min(longest, length + further)
        yield (reached := walk.up_to(target))
        if (length := reached.length) < target:
            return
        affordable = max(0, meter.seconds_left) / max(time.monotonic() - began, 1e-3)
        further = max(1, length_within(cell.tokens, max(1, int(affordable * _CAUTION))))
        further = further if length + further >= longest > length + spare else min(further, spare)


def is_proved_along(cell: Cell, machine: Machine, word: Sequence[int]) -> bool:
    """Whether the cell's output is sure to be the machine's after each token of `word`."""
    forms, encloser = start_of(cell), Encloser(cell.form)
    for token, state in zip(word, machine.states_along(np.array([word]))[0]):
        ((forms, logits),) = encloser.steps(cell, as_ellipsoids(forms), [token])
        if not least_margins(logits, machine.outputs[[state]]) > 0:
            return False
    return True


@np.errstate(all="ignore")
def as_ellipsoids(forms: Forms) -> Forms:
    """With one round unknown for each entry, and no rest.

    A box of radii r lies in the ellipsoid of shape `diag(r * sum(r))`, and for any p > 0 the sum of
    two ellipsoids lies in that of shape `(1 + p) A + (1 + 1 / p) B`.
    """
    rows, size = forms.centre.shape
    rest = (np.zeros((rows, size)) if forms.rest is None else forms.rest) + 2.0**-400
    diagonal = rest * rest.sum(axis=1, keepdims=True)
    shapes = np.zeros((rows, size, size))
    if forms.slopes is not None:
        slopes = forms.slopes.transpose(1, 0, 2)
        shapes = slopes.mT @ slopes
        share = np.sqrt(diagonal.sum(axis=1) / (np.einsum("rii->r", shapes) + 2.0**-800))
        shapes *= (1 + share)[:, None, None]
        diagonal *= (1 + 1 / share)[:, None]
    entries = np.einsum("rii->ri", shapes)
    entries += diagonal
    entries *= 1 + OWN_ROUNDING * (size + 4) ** 2  # covers the product above and the factors below
    is_lost = ~(entries.sum(axis=1) < 1e100)
    shapes[is_lost] = np.eye(size)
    slopes = np.ascontiguousarray(np.linalg.cholesky(shapes).transpose(2, 0, 1))
    return Forms(np.where(is_lost[:, None], np.nan, forms.centre), 0 * rest, slopes, True)


def _stacked(parts: Sequence[Forms]) -> Forms:
    slopes = [part.slopes for part in parts if part.slopes is not None]
    centres = np.concatenate([part.centre for part in parts])
    if len(slopes) < len(parts):
        return Forms(centres, np.concatenate([part.radius for part in parts]))
    return Forms(centres, np.concatenate([x.rest for x in parts]), np.concatenate(slopes, 1), True)


class _Walk:
    """Depth first, in blocks. `limit` falls to the length below any word that is not proved.

    For each number of tokens that are left, it learns whether intervals are worth a try.
    """

    def __init__(self, cell: Cell, machine: Machine, meter: Meter) -> None:
        self._cell, self._machine, self._meter = cell, machine, meter
        self._encloser, self._doing = Encloser(cell.form), ""
        self.limit, self.suspects = 0, list[list[int]]()
        self._size = len(cell.start.centre)
        self._plain_rows = max(1, _BLOCK_ENTRIES // 4 // cell.entries)
        self._rows = max(1, _BLOCK_ENTRIES // (cell.entries * self._size))
        self._failing = defaultdict[int, float](float)

    def up_to(self, limit: int) -> Reached:
        self.limit, self._doing = limit, f"proving every word of {count(limit, 'token')}"
        each = self._size * (self._cell.tokens * self._size * (limit + 2) + self._cell.entries)
        self._meter.reserve(8 * self._rows * each, self._doing)
        self._visit(start_of(self._cell), np.zeros(1, np.intp), np.zeros((1, 0), np.intp))
        return Reached(self.limit, self.suspects)

    def _visit(self, forms: Forms, states: Images, words: Images) -> None:
        length = words.shape[1]
        if (left := self.limit - length) > 0 and self._is_worth_intervals(left):
            is_open = self._fail_in_intervals(Forms(forms.centre, forms.radius), states, left)
            self._failing[left] += (1 - _MEMORY) * (is_open.mean() - self._failing[left])
            forms, states, words = forms[is_open], states[is_open], words[is_open]
        for start in range(0, len(states), self._rows):
            if length < self.limit:
                block = slice(start, start + self._rows)
                self._extend(forms[block], states[block], words[block])

    def _is_worth_intervals(self, left: int) -> bool:
        """An ellipsoid's step costs as much as an interval's for each entry of the state."""
        if left > length_within(self._cell.tokens, _LEAP * self._size):
            return False
        if self._failing[left] > _SHARE_THAT_MAY_FAIL:
            self._failing[left] *= _MEMORY**0.25  # so that they get another try
            return False
        return True

    def _extend(self, forms: Forms, states: Images, words: Images) -> None:
        self._meter.tick(self._doing)
        after, moves, length = [], self._machine.moves[:, states], words.shape[1]
        for token, (own, logits) in enumerate(
            self._encloser.steps(self._cell, as_ellipsoids(forms))
        ):
            wanted = self._machine.outputs[moves[token]]
            if not (least_margins(logits, wanted) > 0).all():
                self.suspects = self.suspects if length == self.limit else []
                self.limit = length
                worst = margins_of(logits.centre, wanted).argmin()
                self.suspects.append([*words[worst].tolist(), token])
            after.append(own)
        if length + 1 < self.limit:
            tokens = np.repeat(np.arange(len(moves)), len(states))
            longer = np.column_stack([np.tile(words, (len(moves), 1)), tokens])
            self._visit(_stacked(after), moves.ravel(), longer)

    def _fail_in_intervals(self, forms: Forms, states: Images, left: int) -> Images:
        """For each row, whether some word of up to `left` more tokens is not proved."""
        failed = np.zeros(len(states), bool)
        pending = [(forms, states, np.arange(len(states)), left)]
        while pending and not failed.all():
            self._meter.tick(self._doing)
            forms, states, roots, left = pending.pop()
            if len(rows := np.flatnonzero(~failed[roots])) > self._plain_rows:
                later, rows = rows[self._plain_rows :], rows[: self._plain_rows]
                pending.append((forms[later], states[later], roots[later], left))
            if not len(rows):
                continue
            after, moves, roots = [], self._machine.moves[:, states[rows]], roots[rows]
            for reached, (own, logits) in zip(moves, self._encloser.steps(self._cell, forms[rows])):
                failed[roots[~(least_margins(logits, self._machine.outputs[reached]) > 0)]] = True
                after.append(own)
            if left > 1:
                pending.append(
                    (_stacked(after), moves.ravel(), np.tile(roots, len(moves)), left - 1)
                )
        return failed

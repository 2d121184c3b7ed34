"""Holding a module's real logits to its cell's, at the lengths where its Python may do something else.

A forward that forgets its state between chunks may still give the right labels on most words.
"""

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import InputError, OutOfBudget, Unsupported, count
from symverify.io.arrays import Floats
from symverify.numerics.formats import Format
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.networks import Network
from symverify.subjects.sequences.searches import LONGEST_SAMPLE

_LENGTHS = (*range(1, 11), 24, 201)
_PAST = (0, 1, 2)  # a number that the code names
_WORDS = 4
_DOING = "comparing the forward with its step"


def are_near(first: Floats, second: Floats, form: Format) -> bool:
    """To a third of the digits, since kernels differ and a step may magnify that."""
    slack = form.unit ** (1 / 3) * max(1, np.abs(np.nan_to_num(second, posinf=0, neginf=0)).max())
    return first.shape == second.shape and np.allclose(first, second, 0, slack, equal_nan=True)


def agreement(
    network: Network, cell: Cell, longest: int, meter: Meter
) -> tuple[int, OutOfBudget | None]:
    """The greatest length tried, up to `longest`, below any at which they differ; and what stopped it."""
    named = (x + more for x in network.numbers if x <= LONGEST_SAMPLE for more in _PAST)
    lengths = sorted({min(length, longest) for length in (*_LENGTHS, *named)} - {0})
    words = np.random.default_rng(0).integers(network.tokens, size=(_WORDS, max([0, *lengths])))
    states, agreed, stepped = cell.first_state().repeat(_WORDS, axis=0), 0, []
    try:
        for length in lengths:
            for tokens in words.T[agreed:length]:
                if length > _LENGTHS[-1]:  # the rest is too quick to lose a proof for
                    meter.tick(_DOING)
                states, logits = _stepped(cell, states, tokens)
                stepped.append(logits)
            _require_same(network, cell, words[:, :length], np.stack(stepped, 1))
            agreed = length
    except OutOfBudget as reason:
        return agreed, reason
    return agreed, None


def _stepped(cell: Cell, states: Floats, tokens: Images) -> tuple[Floats, Floats]:
    """Each row by its own token."""
    used, places = np.unique(tokens, return_inverse=True)
    ends = zip(*cell.steps(states, used.tolist()))
    after, logits = (np.stack(end)[places, np.arange(len(tokens))] for end in ends)
    return after, logits


@np.errstate(all="ignore")
def _require_same(network: Network, cell: Cell, words: Images, stepped: Floats) -> None:
    where = f"on a word of {count(words.shape[1], 'token')}"
    try:
        real = network.logits(words)
    except InputError:
        raise Unsupported(f"its forward raises an error {where}") from None
    readings = [stepped]
    if cell.logits[0].kind == "ranks":
        logs = stepped - np.logaddexp.reduce(stepped, axis=-1, keepdims=True)
        readings = [logs, np.exp(logs)]
    if not any(are_near(real, reading, cell.form) for reading in readings):
        raise Unsupported(f"its forward gives other logits than its step {where}")

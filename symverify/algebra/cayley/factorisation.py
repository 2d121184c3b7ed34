"""Writing a group element as a word in given moves."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.row_set import RowSet
from symverify.algebra.cayley.word_tables import WordTables
from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.group import chain_of
from symverify.algebra.permutations.images import Images, element_order, identity, invert
from symverify.budget import Meter
from symverify.errors import OutOfBudget

_SEARCH_ENTRIES = 2**28
_SEARCH_STATES = 5_000_000
_BEAM_WORK = 2**27


def factorise(moves: Images, order: int, target: Images, meter: Meter) -> tuple[list[int], bool]:
    """Moves whose product is `target`, which is in the group, and whether no fewer would do."""
    base = np.flatnonzero((moves != identity(moves.shape[1])).any(axis=0))
    least = 0
    with suppress(OutOfBudget):
        if order.bit_length() < 2 * len(base):  # then far fewer slots tell the elements apart
            base = np.array(chain_of(moves, order, meter.share(0.25)).base)
    with suppress(OutOfBudget):
        for found in _two_sided_search(moves, base, target, meter.share(0.5)):
            if isinstance(found, list):
                return found, True
            least = found
    word = short_word(WordTables(moves, order, meter), target, meter)
    return word, len(word) == least


def _two_sided_search(
    moves: Images, base: Images, target: Images, meter: Meter
) -> Iterator[int | list[int]]:
    """Ever greater lower bounds on a word's length, then a shortest word if one is in reach.

    While two whole balls do not meet, the distance is more than the sum of their radii. So the
    first meeting is shortest.
    """
    most = min(_SEARCH_STATES, _SEARCH_ENTRIES // max(1, len(base) * len(moves)))
    meter = meter.holding(meter.bytes // 2)  # for the other ball
    ahead = Ball(base, moves, meter)
    behind = Ball(target[base], np.array([invert(move) for move in moves]), meter)
    grown, other, whole = ahead, behind, True
    while (met := _met(grown, other, meter)).max(initial=-1) < 0:
        if not whole:
            return
        yield ahead.radius + behind.radius + 1
        grown, other = sorted((ahead, behind), key=lambda ball: len(ball.rim))
        previous = grown.layers[-2] - grown.layers[-3] if grown.radius else 1
        if not 0 < len(grown.rim) ** 2 // previous <= most - len(ahead) - len(behind):
            return
        whole = grown.grow(most - len(other))
    index = int((met >= 0).argmax())
    ends = grown.layers[-2] + index, int(met[index])
    front, back = ends if grown is ahead else ends[::-1]
    yield ahead.path(front) + behind.path(back)[::-1]


def _met(grown: Ball, other: Ball, meter: Meter) -> Images:
    """The number in `other` of each state on the rim of `grown`, or -1."""
    rim = grown.rim
    found = [other.states.find(rim[block]) for block in meter.blocks(rim, "searching for a word")]
    return np.concatenate([np.empty(0, np.intp), *found])


def short_word(tables: WordTables, target: Images, meter: Meter, *, beam: bool = True) -> list[int]:
    """A word for `target`, by a beam search through the alternative ways at each level."""
    levels = tables.levels
    if not levels:
        return []
    firsts = [level.ways[level.choices[:, 0]] for level in levels]
    first_images = np.array([first.images for first in firsts])
    first_lengths = np.array([first.lengths for first in firsts])
    options = levels[0].choices.shape[1] if beam else 1
    width = max(1, min(4_000, 3 * _BEAM_WORK // (options * len(levels) ** 3))) if beam else 1
    width = max(1, min(width, meter.bytes // 2 // (options * (8 * len(levels) + 80))))

    states = invert(target)[[level.base for level in levels]][None].astype(first_images.dtype)
    lengths, history = np.zeros(1), np.empty((1, 0), np.intp)
    for depth, level in enumerate(levels):
        meter.tick("shortening the word")
        ways = level.choices[states[:, 0], :options].ravel()
        parents = np.repeat(np.arange(len(states)), options)
        states = level.ways.images[ways[:, None], states[parents, 1:]]
        lengths = lengths[parents] + level.ways.lengths[ways]
        rest = np.zeros(len(states))
        _finish_greedily.sized(states.size * (states.shape[1] + 2))(
            states.copy(), first_images[depth + 1 :], first_lengths[depth + 1 :], rest
        )
        # The best complete word survives; the other places go to those that have spent least.
        score = lengths + 0.5 * rest
        score[(lengths + rest).argmin()] = -1
        ranked = np.argsort(score, kind="stable")[: 4 * width]
        distinct = RowSet(states.shape[1], len(target)).add(states[ranked])
        kept = ranked[np.unique(distinct, return_index=True)[1][:width]]
        states, lengths = states[kept], lengths[kept]
        history = np.column_stack([history[parents[kept]], level.ways.nodes[ways[kept]]])
    return _cancel(tables.speller.spell(history[0].tolist()), tables.moves, meter)


@Kernel
def _finish_greedily(
    states: NDArray[Any],
    images: NDArray[Any],
    lengths: NDArray[np.float64],
    total: NDArray[np.float64],
) -> None:
    """Add to `total` what each state's remaining levels cost by their shortest ways."""
    for index in range(len(states)):
        for level in range(states.shape[1]):
            slot = states[index, level]
            total[index] += lengths[level, slot]
            for later in range(level + 1, states.shape[1]):
                states[index, later] = images[level, slot, states[index, later]]


def _cancel(word: list[int], moves: Images, meter: Meter) -> list[int]:
    """Shorten each run of one move and its inverse, by the move's order."""
    number = {move.tobytes(): index for index, move in enumerate(moves)}
    inverse = [number.get(invert(move).tobytes(), -1) for move in moves]
    orders = {
        move: element_order(moves[move]) for move in meter.each(set(word), "shortening the word")
    }
    runs: list[tuple[int, int]] = []
    for move in word:
        times = 1
        if runs and runs[-1][0] in (move, inverse[move]):
            times = 1 if runs[-1][0] == move else -1
            move, before = runs.pop()
            times += before
        if times % orders[move]:
            runs.append((move, times % orders[move]))
    shortened: list[int] = []
    for move, times in runs:
        backwards = inverse[move] >= 0 and 2 * times > orders[move]
        shortened += [inverse[move]] * (orders[move] - times) if backwards else [move] * times
    return shortened

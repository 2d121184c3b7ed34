"""Writing a group element as a word in given moves."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.row_set import RowSet, first_arrivals
from symverify.algebra.cayley.word_tables import WordTables
from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.group import chain_of
from symverify.algebra.permutations.images import Images, element_order, identity, invert
from symverify.budget import Meter
from symverify.errors import OutOfBudget

_SEARCH_ENTRIES = 2**28
_SEARCH_STATES = 5_000_000
_LOOK_UPS = 5  # for each state that may be stored
_QUICK_STATES = 250_000
# The full search reaches about a quarter further, and a word for a near target is seldom twice too long.
_NEAR = 2.5
_BEAM_WORK = 2**27


def factorise(moves: Images, order: int, target: Images, meter: Meter) -> tuple[list[int], bool]:
    """Moves whose product is `target`, which is in the group, and whether no fewer would do.

    Two balls of n states meet for at most n^2 targets. In a larger group the search for a shortest
    word is a quick one, and is made in full only if another word shows that the target is near.
    """
    base = np.flatnonzero((moves != identity(moves.shape[1])).any(axis=0))
    with suppress(OutOfBudget):
        if order.bit_length() < 2 * len(base):  # then far fewer slots tell the elements apart
            base = np.array(chain_of(moves, order, meter.share(0.25)).base)
    most = min(_SEARCH_STATES, _SEARCH_ENTRIES // max(1, len(base) * len(moves)))
    first = most if order <= most**2 else min(most, _QUICK_STATES)
    shortest, least = _two_sided_search(moves, base, target, first, meter.share(0.5))
    if shortest is not None:
        return shortest, True
    word = short_word(WordTables(moves, order, meter), target, meter)
    if first < most and least < len(word) <= _NEAR * least:
        shortest, least = _two_sided_search(moves, base, target, most, meter.share(0.5))
    return (word, len(word) == least) if shortest is None else (shortest, True)


def _two_sided_search(
    moves: Images, base: Images, target: Images, most: int, meter: Meter
) -> tuple[list[int] | None, int]:
    """A shortest word if balls of `most` states in all reach one, and a lower bound on its length.

    While two whole balls do not meet, the distance is more than the sum of their radii. So the
    first meeting is shortest. The last layer, which is the largest, is looked up and never stored.
    """
    meter, least = meter.holding(meter.bytes // 2), 0  # half is for the other ball
    with suppress(OutOfBudget):
        ahead = Ball(base, moves, meter)
        behind = Ball(target[base], np.array([invert(move) for move in moves]), meter)
        if (target[base] == base).all():
            return [], 0
        while True:
            least = ahead.radius + behind.radius + 1
            grown, other = sorted((ahead, behind), key=lambda ball: len(ball.rim))
            if not 0 < len(grown.rim) * len(moves) <= _LOOK_UPS * most:
                break
            if halves := _meeting(grown, other, len(moves), meter):
                front, back = halves if grown is ahead else halves[::-1]
                return front + back[::-1], least
            least += 1
            previous = grown.layers[-2] - grown.layers[-3] if grown.radius else 1
            fits = len(grown.rim) ** 2 // previous <= most - len(ahead) - len(behind)
            if not (fits and grown.grow(most - len(other))):
                break
    return None, least


def _meeting(
    grown: Ball, other: Ball, move_count: int, meter: Meter
) -> tuple[list[int], list[int]] | None:
    """The ways from the two centres to a state in `other` that is one move past the rim of `grown`."""
    rim = grown.rim
    for block in meter.blocks(rim, "searching for a word"):
        met = other.states.find(grown.neighbours(rim[block]))
        if met[index := int(met.argmax())] >= 0:
            state, move = divmod(index, move_count)
            last = grown.layers[-2] + block.start + state
            return [*grown.path(last), move], other.path(int(met[index]))
    return None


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
        places = states[:, 1:].repeat(options, axis=0) + len(target) * ways[:, None]
        states = level.ways.images.take(places)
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
        kept = ranked[first_arrivals(distinct, 0)[:width]]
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

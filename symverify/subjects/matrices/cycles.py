"""Guessing words that stray. A pair is a word's stored product and its exact one, in float64."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from symverify.budget import Meter
from symverify.subjects.matrices.images import along
from symverify.subjects.matrices.norms import Matrices, frobenius, spectral

DOING = "searching for a word that strays"
_WORK = 2**22  # multiplications, for one length of the beam
_WIDEST_BEAM = 64
_LONGEST_CYCLE, _MOST_CYCLES = 4, 24
_CYCLE_LENGTHS = (4, 16, 64)
_SMALLEST_BALL, _LARGEST_BALL = 16, 128


def gap(pair: Matrices) -> float:
    return float(spectral(pair[0] - pair[1]))


def short_words(pairs: Matrices) -> Iterator[list[int]]:
    lengths = range(1, 1 + (_LONGEST_CYCLE if len(pairs) > 1 else 1))
    words = (list(word) for length in lengths for word in product(range(len(pairs)), repeat=length))
    return islice(
        (w for w in words if w == min(w[i:] + w[:i] for i in range(len(w)))), _MOST_CYCLES
    )


def beam(pairs: Matrices, wanted: float, longest: int, meter: Meter) -> list[int]:
    """The first word that strays that far, or else the longest. Each follows one direction that strays."""
    size = pairs.shape[-1]
    width = int(np.clip(_WORK // (len(pairs) * size**3), 1, _WIDEST_BEAM))
    words, ends = [[letter] for letter in range(len(pairs))], pairs
    for _ in meter.each(range(longest - 1 if len(pairs) > 1 else 0), DOING):
        gaps = ends[:, 0] - ends[:, 1]
        squares = gaps @ gaps.conj().mT
        best = np.argsort(-frobenius(squares @ squares))[:width]  # nearly the spectral norm's order
        if gap(ends[best[0]]) > wanted:
            return words[best[0]]
        words = [[*words[row], letter] for row in best for letter in range(len(pairs))]
        ends = (pairs[None] @ ends[best][:, None]).reshape(-1, 2, size, size)
    return words[int(frobenius(ends[:, 0] - ends[:, 1]).argmax())]


def repeats(
    pair: Matrices, wanted: float, most: int, ends: tuple[Matrices, Matrices] | None = None
) -> int | None:
    """About the fewest repeats after which the two differ by that much: by doubling, then by halves.

    `ends` are pairs that come after and before the repeats.
    """

    def is_near(power: Matrices) -> bool:
        return gap(power if ends is None else ends[0] @ power @ ends[1]) <= wanted

    powers = [pair]
    while is_near(powers[-1]):
        if 2 ** (len(powers) - 1) >= most:
            return None
        powers.append(powers[-1] @ powers[-1])
    times, below = 0, None
    for exponent in reversed(range(len(powers) - 1)):
        if is_near(tried := powers[exponent] if below is None else powers[exponent] @ below):
            times, below = times + 2**exponent, tried
    return times + 1 if times < most else None


def steered(
    pairs: Matrices, basis: Matrices, wanted: float, longest: int, meter: Meter
) -> Iterator[list[int]]:
    """Words whose error grows in the unitary basis, between two ends that `basis` magnifies the most.

    Each cycle is closed so that its exact matrix is near the identity, and its errors then add up.
    """
    words, ball = _ball(pairs, meter)
    turned, size = np.linalg.inv(basis) @ pairs @ basis, len(basis)
    for length in _CYCLE_LENGTHS:
        word = beam(turned, np.inf, length, meter)
        closed = ball[:, 1] @ along(pairs, word)[1]
        word += words[int(frobenius(closed - np.eye(size)).argmin())]
        pair, after, before = along(pairs, word), 0, 0
        for _ in range(2):
            after = _furthest(ball @ (pair @ ball[before]))
            before = _furthest(ball[after] @ pair @ ball)
        most = (longest - len(words[before]) - len(words[after])) // len(word)
        if most > 0 and (times := repeats(pair, wanted, most, (ball[after], ball[before]))):
            yield words[before] + word * times + words[after]


def _furthest(pairs: Matrices) -> int:
    return int(frobenius(pairs[:, 0] - pairs[:, 1]).argmax())


def _ball(pairs: Matrices, meter: Meter) -> tuple[list[list[int]], Matrices]:
    """The shortest words for some elements near the identity, and their pairs."""
    size = pairs.shape[-1]
    most = int(np.clip(4 * _WORK // size**3, _SMALLEST_BALL, _LARGEST_BALL))
    words, ends = [list[int]()], [np.array([np.eye(size, dtype=pairs.dtype)] * 2)]
    view = np.random.default_rng(0).standard_normal((size, size))
    seen = [np.sum(view * ends[0][1])]
    for word, end in meter.each(zip(words, ends), DOING):
        for letter, after in enumerate(pairs @ end if len(words) < most else ()):
            if not np.isclose(seen, key := np.sum(view * after[1])).any():
                seen.append(key)
                words.append([*word, letter])
                ends.append(after)
    return words, np.array(ends)

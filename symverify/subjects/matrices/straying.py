"""Searching for a short word, and a state, on which the stored matrices stray past the tolerance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import cycle, islice, product

import numpy as np

from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Product, from_path
from symverify.budget import Meter
from symverify.numerics.formats import Format
from symverify.subjects.matrices.drift import in_format
from symverify.subjects.matrices.norms import Matrices, Near, frobenius, spectral
from symverify.subjects.matrices.snapping import Snapped

_DOING = "searching for a word that strays"
_WORK = 2**22  # multiplications, for one length of the beam
_WIDEST_BEAM, _LONGEST_BEAM = 64, 96
_LONGEST_CYCLE, _MOST_CYCLES = 4, 24
_PAST = (1.02, 1.5, 4.0)  # of the tolerance, to aim for in turn, since a real run rounds


@dataclass(frozen=True)
class Run:
    """`cycle` over and over, for `length` commands in all, takes `state` that far from the exact result."""

    cycle: list[int]
    length: int
    state: Matrices
    error: float


@np.errstate(all="ignore")
def straying_run(
    held: Matrices, snapped: Snapped, form: Format, tolerance: float, longest: int, meter: Meter
) -> Run | None:
    exact = snapped.basis @ snapped.multiplied.generators @ np.linalg.inv(snapped.basis)
    pairs = np.stack([held, exact], axis=1)
    for past in _PAST:
        word = _beam(pairs, past * tolerance, min(longest, _LONGEST_BEAM), meter)
        cycles = (
            [word] if _gap(_along(pairs, word)) > past * tolerance else [word, *_short_words(pairs)]
        )
        found = [
            (_repeats(_along(pairs, own), past * tolerance, longest // len(own)), own)
            for own in meter.each(cycles, _DOING)
        ]
        if not (lengths := [(times * len(own), own) for times, own in found if times]):
            return None
        length, own = min(lengths)
        ends = np.linalg.matrix_power(_along(pairs, own), length // len(own))
        if not np.isfinite(ends).all():
            return None
        state = in_format(np.linalg.svd(ends[0] - ends[1])[2][0].conj(), form)
        if (error := _replayed(held, snapped, form, own, length, state, meter)) > tolerance:
            return Run(own, length, state, error)
    return None


def _gap(pair: Matrices) -> float:
    return float(spectral(pair[0] - pair[1]))


def _along(pairs: Matrices, word: list[int]) -> Matrices:
    found: Matrices = reduce(lambda done, letter: pairs[letter] @ done, word[1:], pairs[word[0]])
    return found


def _short_words(pairs: Matrices) -> Iterator[list[int]]:
    lengths = range(1, 1 + (_LONGEST_CYCLE if len(pairs) > 1 else 1))
    words = (list(word) for length in lengths for word in product(range(len(pairs)), repeat=length))
    return islice(
        (w for w in words if w == min(w[i:] + w[:i] for i in range(len(w)))), _MOST_CYCLES
    )


def _beam(pairs: Matrices, wanted: float, longest: int, meter: Meter) -> list[int]:
    """The first word that strays that far, or else the longest. Each follows one direction that strays."""
    size = pairs.shape[-1]
    width = int(np.clip(_WORK // (len(pairs) * size**3), 1, _WIDEST_BEAM))
    words, ends = [[letter] for letter in range(len(pairs))], pairs
    for _ in meter.each(range(longest - 1 if len(pairs) > 1 else 0), _DOING):
        gaps = ends[:, 0] - ends[:, 1]
        squares = gaps @ gaps.conj().mT
        best = np.argsort(-frobenius(squares @ squares))[:width]  # nearly the spectral norm's order
        if _gap(ends[best[0]]) > wanted:
            return words[best[0]]
        words = [[*words[row], letter] for row in best for letter in range(len(pairs))]
        ends = (pairs[None] @ ends[best][:, None]).reshape(-1, 2, size, size)
    return words[int(frobenius(ends[:, 0] - ends[:, 1]).argmax())]


def _repeats(pair: Matrices, wanted: float, most: int) -> int | None:
    """About the fewest repeats after which the two differ by that much: by doubling, then by halves."""
    powers = [pair]
    while _gap(powers[-1]) <= wanted:
        if 2 ** (len(powers) - 1) >= most:
            return None
        powers.append(powers[-1] @ powers[-1])
    times, below = 0, None
    for exponent in reversed(range(len(powers) - 1)):
        if _gap(tried := powers[exponent] if below is None else powers[exponent] @ below) <= wanted:
            times, below = times + 2**exponent, tried
    return times + 1 if times < most else None


def _replayed(
    held: Matrices,
    snapped: Snapped,
    form: Format,
    word: list[int],
    length: int,
    start: Matrices,
    meter: Meter,
) -> float:
    """At least how far a run strays, as a fraction of the state's length. Each sum is rounded once.

    A run that overflows is outside the claim, and shows nothing.
    """
    state, operands = start, _cut(held, form)
    for step, letter in enumerate(islice(cycle(word), length)):
        if not step % 1_024:
            meter.tick(f"{_DOING} ({step:,} commands)")
        state = in_format(operands[letter] @ _cut(state, form), form)
    names = tuple(map(str, range(len(held))))
    whole = Product((Power(from_path(names, word), length // len(word)),))
    element = Action(names, snapped.images).evaluate(whole)
    exact: Near = snapped.in_users_basis(snapped.multiplied.at(element[None])[0])
    size = float(np.linalg.norm(start))
    error = float(np.linalg.norm(state - exact.centre @ start)) / size
    return error * (1 - 1e-9) - exact.radius - 1e-12 * exact.most if np.isfinite(error) else 0.0


def _cut(values: Matrices, form: Format) -> Matrices:
    if np.iscomplexobj(values) and form.operand_bits:
        return form.cut(values.real) + 1j * form.cut(values.imag)
    return form.cut(values)

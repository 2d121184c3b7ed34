"""A short word, and a state, on which the stored matrices stray past the tolerance."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Product, from_path
from symverify.budget import Meter
from symverify.errors import count
from symverify.numerics.formats import Format
from symverify.subjects.matrices.cycles import DOING, beam, gap, repeats, short_words, steered
from symverify.subjects.matrices.images import along
from symverify.subjects.matrices.norms import Matrices, Near, by_parts
from symverify.subjects.matrices.snapping import Snapped

_LONGEST_BEAM = 96
_LONGEST_STEERED = 4_096  # such a word is written out whole
_SHORT_ENOUGH = 3  # times the safe depth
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
    held: Matrices,
    snapped: Snapped,
    form: Format,
    tolerance: float,
    lengths: range,
    meter: Meter,
) -> Run | None:
    """`lengths` start after the safe depth, and end at the longest run that may be replayed."""
    exact = snapped.basis @ snapped.multiplied.generators @ np.linalg.inv(snapped.basis)
    pairs = np.stack([held, exact], axis=1)
    for past in _PAST if lengths else ():
        if not (found := _candidates(pairs, snapped.basis, past * tolerance, lengths, meter)):
            return None
        length, word = min(found)
        ends = np.linalg.matrix_power(along(pairs, word), length // len(word))
        if not np.isfinite(ends).all():
            return None
        state = by_parts(form.rounded, np.linalg.svd(ends[0] - ends[1])[2][0].conj())
        if (error := _replayed(held, snapped, form, word, length, state, meter)) > tolerance:
            return Run(word, length, state, error)
    return None


def _candidates(
    pairs: Matrices, basis: Matrices, wanted: float, lengths: range, meter: Meter
) -> list[tuple[int, list[int]]]:
    """How many commands each takes to stray that far, and the cycle that it repeats."""
    longest, found = lengths[-1], []
    word = beam(pairs, wanted, min(longest, _LONGEST_BEAM), meter)
    cycles = [word] if gap(along(pairs, word)) > wanted else [word, *short_words(pairs)]
    for own in meter.each(cycles, DOING):
        if times := repeats(along(pairs, own), wanted, longest // len(own)):
            found.append((times * len(own), own))
    shortest = min([longest, _LONGEST_STEERED, *(length for length, _ in found)])
    if len(pairs) > 1 and shortest > _SHORT_ENOUGH * lengths[0]:
        found += [(len(own), own) for own in steered(pairs, basis, wanted, shortest, meter)]
    return found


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
    state, operands = start, by_parts(form.cut, held)
    for step, letter in enumerate(islice(cycle(word), length)):
        if not step % 1_024:
            meter.tick(f"{DOING} ({count(step, 'command')})")
        state = by_parts(form.rounded, operands[letter] @ by_parts(form.cut, state))
    names = tuple(map(str, range(len(held))))
    whole = Product((Power(from_path(names, word), length // len(word)),))
    element = Action(names, snapped.images).evaluate(whole)
    exact: Near = snapped.in_users_basis(snapped.multiplied.at(element[None])[0])
    size = float(np.linalg.norm(start))
    error = float(np.linalg.norm(state - exact.centre @ start)) / size
    return error * (1 - 1e-9) - exact.radius - 1e-12 * exact.most if np.isfinite(error) else 0.0

"""For how many tokens a cell's output is the machine's on every word, by the cheapest proof that serves."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.numerics.accumulation import NO_LIMIT
from symverify.subjects.sequences.boxes import BoxStepper, merged_depths
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.cones.depth import enclosure, stages
from symverify.subjects.sequences.findings import ConeProof, Method
from symverify.subjects.sequences.invariant import Invariant, find_invariant
from symverify.subjects.sequences.searches import Search
from symverify.subjects.sequences.words import MOST_WORDS, every_word, length_within

_DEEPEST = 1_024  # for merged boxes, unless a depth is asked for
_MOST_ASKED = 2**32  # words of the length that is asked for, to try them all
_FEWEST_BOXES, _MOST_BOXES = 64, 2**16
_PATIENCE = 4  # attempts in a row that reach the same length
_MERGING_WORK = 2**24  # entries that one length's boxes may take
# Of the time that is left.
_INVARIANT_SHARE = 0.35
_CONE_SHARE = 0.7
_MERGING_SHARE = 0.25
_WORD_SHARE = 0.8


@dataclass(frozen=True)
class Depth:
    """`obstacle` is what stopped a proof that might have gone further."""

    length: int = 0
    method: Method | None = None
    cones: ConeProof | None = None
    invariant: Invariant | None = None
    obstacle: OutOfBudget | None = None


def prove_depth(cell: Cell, search: Search, asked: int | None, meter: Meter) -> Depth:
    """Words that a proof stumbles on go to `search`, and none is tried past its failing word."""
    found = Depth()
    if search.network.recurrence:
        found = _by_cones(search, meter.share(_CONE_SHARE))
    elif not search.word:
        with suppress(OutOfBudget):
            if invariant := find_invariant(cell, search.machine, meter.share(_INVARIANT_SHARE)):
                return Depth(NO_LIMIT, "invariant", invariant=invariant)
    listed = search.bound(length_within(cell.tokens, MOST_WORDS))
    if not search.network.recurrence:
        goal, part = search.bound(max(asked or 0, _DEEPEST)), meter.share(_MERGING_SHARE)
        with suppress(OutOfBudget):
            for length in _by_merging(cell, search, goal, asked, part):
                found = Depth(length, "merging") if length > found.length else found
    if asked is not None and search.bound(asked) == asked <= length_within(
        cell.tokens, _MOST_ASKED
    ):
        listed = max(asked, min(listed, search.machine.radius))
    try:
        if listed > found.length:
            for reached in every_word(cell, search.machine, listed, meter.share(_WORD_SHARE)):
                found = Depth(reached.length, "words") if reached.length > found.length else found
                search.confirm(reached.suspects)
    except OutOfBudget as reason:
        found = replace(found, obstacle=reason)
    return found


def _by_cones(search: Search, meter: Meter) -> Depth:
    network, proved = search.network, []
    with suppress(OutOfBudget, np.linalg.LinAlgError), np.errstate(all="ignore"):
        if network.recurrence:
            for stage in stages(network.recurrence, search.machine, network.form, meter):
                proved.append(stage)
    length = sum(stage.steps * stage.rounds for stage in proved)
    return Depth(length, "cones", enclosure(proved)) if proved else Depth()


def _by_merging(
    cell: Cell, search: Search, goal: int, asked: int | None, meter: Meter
) -> Iterator[int]:
    """With ever more boxes, the cheapest attempts first."""
    steppers = [BoxStepper(cell, search.machine, meter, is_affine=own) for own in (False, True)]
    counts = [_FEWEST_BOXES * 4**power for power in range(_MOST_BOXES.bit_length())]
    attempts = [(own, most) for own in steppers for most in counts if most <= _MOST_BOXES]
    stalled: list[int] = []
    for stepper, most in sorted(attempts, key=lambda attempt: attempt[0].cost * attempt[1]):
        if stepper.cost * most > _MERGING_WORK:
            return
        length = 0
        for length in islice(merged_depths(stepper, most), goal):
            yield length
        if length == goal or (asked is not None and length >= max(asked, search.machine.radius)):
            return
        stalled = [own for own in (*stalled, length) if own == length]
        if length > _FEWEST_BOXES.bit_length() and len(stalled) > _PATIENCE:
            return

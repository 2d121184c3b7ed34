"""How long a network follows a machine: the shortest failing word, and the proof below it."""

from dataclasses import dataclass, replace

import numpy as np

from symverify.budget import Meter
from symverify.errors import Inconsistent, OutOfBudget, Unsupported, count
from symverify.numerics.accumulation import NO_LIMIT
from symverify.subjects.sequences.agreement import agreement
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.depths import Depth, prove_depth
from symverify.subjects.sequences.failure import margins_of
from symverify.subjects.sequences.findings import Failure
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Network, Prefixes, Runner
from symverify.subjects.sequences.searches import (
    FIRST_SAMPLES,
    LONG_SAMPLES,
    LONGEST_SAMPLE,
    Search,
)
from symverify.subjects.sequences.words import is_proved_along

_FIRST_LENGTH = 64
# Entries that a beam works out, in all.
_FIRST_WORK = 2**25
_LATER_WORK = (2**26, 2**29)
_FURTHER = 16  # times the proved depth, that a beam goes
_SHARE = 0.7  # of the time that is left, so that some remains for what follows
_TYPICAL_WORDS = 15
_DIFFERS = "its forward gives another output than its step, on the failing word"


@dataclass(frozen=True)
class Followed:
    search: Search
    depth: Depth


def cell_of(network: Network, meter: Meter) -> Cell | OutOfBudget:
    try:
        return network.cell(meter)
    except OutOfBudget as reason:
        return type(reason)(f"no step could be taken from the model: {reason}")


def runner_for(network: Network, cell: Cell | OutOfBudget) -> Runner:
    return cell if isinstance(cell, Cell) else Prefixes(network)


def follow(
    network: Network, machine: Machine, cell: Cell | OutOfBudget, asked: int | None, meter: Meter
) -> Followed:
    """Cheap searches come first, since a failing word bounds what is worth proving."""
    search, runner = Search(network, machine), runner_for(network, cell)
    if not network.recurrence:
        search.sample(FIRST_SAMPLES, meter)
    search.sweep(runner, _FIRST_LENGTH, _FIRST_WORK, meter.share(_SHARE))
    depth = (
        prove_depth(cell, search, asked, meter) if isinstance(cell, Cell) else Depth(obstacle=cell)
    )
    if not (network.recurrence or search.word):
        depth = _held_to_forward(search, depth, meter.share(_SHARE))
    if isinstance(cell, Cell) and not network.recurrence:
        agreed, why = agreement(network, cell, depth.length, meter)
        depth = _shortened(depth, agreed, why) if why else depth
    is_answered = asked is not None and asked <= depth.length
    for work in _LATER_WORK[: 1 if is_answered or network.recurrence else None]:
        if not depth.invariant and max(depth.length, search.passed) < search.bound(NO_LIMIT):
            search.sweep(runner, _FURTHER * depth.length + 256, work, meter.share(_SHARE))
    if (word := search.word) and isinstance(cell, Cell):
        if network.recurrence and len(word) <= depth.length:
            raise Inconsistent(f"a depth of {depth.length:,} was proved, yet {len(word):,} fail.")
        if len(word) <= depth.length or (depth.method and is_proved_along(cell, machine, word)):
            depth = Depth(obstacle=Unsupported(_DIFFERS))
    return Followed(search, depth)


def _held_to_forward(search: Search, depth: Depth, meter: Meter) -> Depth:
    """Python may do something else at some length, so run words just past each number that it names."""
    numbers = search.network.numbers
    sizes = [*LONG_SAMPLES, *((x + 2, 3) for x in numbers if x <= LONGEST_SAMPLE)]
    search.sample(sorted(sizes), meter)
    untried = [x for x in numbers if x >= search.sampled]
    if search.word or not (untried or search.refused) or depth.length <= search.sampled:
        return depth
    why = (
        f"its forward raises an error on a word of {count(search.refused, 'token')}"
        if search.refused
        else f"its code names the number {untried[0]:,}, and its forward was run on no word that long"
    )
    return _shortened(depth, search.sampled, Unsupported(why))


def _shortened(depth: Depth, length: int, why: OutOfBudget) -> Depth:
    method = ("merging" if depth.invariant else depth.method) if length else None
    return replace(depth, length=length, method=method, invariant=None, obstacle=why)


def failure_of(search: Search) -> Failure | None:
    """The failing word in a real run, beside the median of some uniform words of its length."""
    if not (word := search.word):
        return None
    network, machine = search.network, search.machine
    count = max(1, min(_TYPICAL_WORDS, LONGEST_SAMPLE // len(word)))
    others = np.random.default_rng(0).integers(network.tokens, size=(count, len(word)))
    batches = (np.array([word]), others)
    logits = [network.logits(words).reshape(words.size, -1) for words in batches]
    wanted = [machine.outputs[machine.states_along(words)].ravel() for words in batches]
    own, typical = map(margins_of, logits, wanted)
    place = int((logits[0].argmax(axis=1) != wanted[0]).argmax())
    margins = (own, np.median(typical.reshape(others.shape), axis=0))
    return Failure(
        place + 1,
        int(wanted[0][place]),
        int(logits[0][place].argmax()),
        *([float(f"{x:.4g}") for x in np.clip(row, -1e300, 1e300)] for row in margins),
    )

"""For how many commands a network's output is the machine's, on every word."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.budget import Meter
from symverify.errors import OutOfBudget, count
from symverify.numerics.formats import Format
from symverify.operators.stored import Stored
from symverify.subjects.sequences.cones.forms import DOING
from symverify.subjects.sequences.cones.leaps import Stride, leap, rounds_within, single_strides
from symverify.subjects.sequences.cones.stepper import Stepper
from symverify.subjects.sequences.findings import ConeProof
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.networks import Recurrence

_LONGEST = 20_000
_WORK = 4e9
_DECOMPOSITIONS = 20  # multiplications, in cubes of the size, that joining two forms takes
# Single steps prove the most, and leaps keep the certificate small. They begin after either of:
_SINGLE_STEPS = 1_024
_SINGLE_BYTES = 2**20
_LEAP_PART = 8  # a leap adds at most this part of the depth, so that growth is nearly steady
_MOST_BYTES = 2**23


@dataclass(frozen=True, eq=False)
class Stage:
    """The proof of `steps * rounds` more commands. A single step has one of each."""

    steps: int
    rounds: int
    numbers: NDArray[Any]


def stages(network: Recurrence, machine: Machine, form: Format, meter: Meter) -> Iterator[Stage]:
    """Yield them for as long as every word of that length gives the machine's output."""
    affordable, needed = _affordable_steps(network, machine, meter), 2 * machine.radius
    stepper = Stepper(network, machine, form, meter)
    cones, magnitudes = stepper.start()
    if not stepper.in_range(magnitudes, cones.reach):
        return
    heading = [stepper.norms.ravel()]
    depth = taken = written = 0
    while (left := max(needed - depth, min(_LONGEST - depth, affordable - taken))) > 0:
        meter.tick(f"{DOING} ({count(depth, 'token')})")
        length, rounds = 1, 0
        if depth >= _SINGLE_STEPS or written >= _SINGLE_BYTES:
            length, rounds = rounds_within(machine, cones, min(depth // _LEAP_PART, left - 1))
        wanted = 1 + length * rounds
        strides: list[Stride] = []
        with suppress(OutOfBudget, np.linalg.LinAlgError):
            for stride in islice(single_strides(stepper, cones, magnitudes, written), wanted):
                strides.append(stride)
        ended, taken = len(strides) < wanted, taken + wanted
        with suppress(OutOfBudget, np.linalg.LinAlgError):
            if rounds and not ended and (found := leap(stepper, strides, length)):
                strides[1:] = [found]
        for stride in strides:
            numbers = np.concatenate(heading + stride.numbers, dtype=stepper.storage)
            yield Stage(stride.steps, stride.rounds, numbers)
            cones, magnitudes, heading = stride.last.cones, stride.magnitudes, []
            depth, written = depth + stride.steps * stride.rounds, written + numbers.nbytes
            if written > _MOST_BYTES and depth >= needed:
                return
        if ended:
            return


def enclosure(proved: Sequence[Stage]) -> ConeProof:
    """The certificate of those stages."""
    runs = [[0, 0, 0]]
    for stage in proved:
        if runs[-1][2]:
            runs.append([0, 0, 0])
        if stage.rounds == 1:
            runs[-1][0] += 1
        else:
            runs[-1][1:] = stage.steps, stage.rounds
    numbers = np.concatenate([stage.numbers for stage in proved])
    return ConeProof(runs, Stored.of(numbers, numbers.dtype.name))


def _affordable_steps(network: Recurrence, machine: Machine, meter: Meter) -> int:
    size, labels = len(network.start), len(network.readout)
    meter.reserve(64 * machine.moves.size * size * max(size, labels), DOING)
    meter.expect(_DECOMPOSITIONS * size**3, DOING)
    return int(_WORK / (machine.moves.size * (_DECOMPOSITIONS * size**3 + labels * size**2)))

"""A short proof for many commands, by cones that widen at a steady rate.

A round is a few steps that end in the machine states where they began. If one round takes cones X
into X + (Y - X) / k, and with the same scales takes Y into Y + (Y - X) / k, then it does the like for
every blend of the two, since a step is linear in the forms. So k rounds take X into Y.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symverify.io.arrays import Floats
from symverify.subjects.sequences.cones.forms import DOING, SLACK, doubt, norms, raised
from symverify.subjects.sequences.cones.magnitudes import Gains, Magnitudes
from symverify.subjects.sequences.cones.stepper import Cones, Step, Stepper
from symverify.subjects.sequences.machine import Machine

_SHORTEST_ROUND = 4
_LONGEST_ROUND = 128
_FEWEST_ROUNDS = 4  # a leap holds two rounds' forms, so fewer would save little
_SHARES = (0.97, 0.9, 0.75)  # of the rounds that single steps took, to be tried in turn
_BISECTIONS = 24
_COPIES = 4  # of the proof, while it is joined and encoded


@dataclass(frozen=True, eq=False)
class Stride:
    """`rounds` of `steps` commands, the `numbers` that prove them, and where they end."""

    steps: int
    rounds: int
    numbers: list[Floats]
    last: Step
    magnitudes: Magnitudes


def single_strides(
    stepper: Stepper, cones: Cones, magnitudes: Magnitudes, held: int
) -> Iterator[Stride]:
    """One command at a time, for as long as that is proved. `held` bytes of proof came before."""
    while step := stepper.step(cones):
        cones, magnitudes = step.cones, magnitudes.after(step.gains)
        if not stepper.in_range(magnitudes, cones.reach):
            return
        yield Stride(1, 1, step.numbers, step, magnitudes)
        held += cones.forms.nbytes
        stepper.meter.reserve(_COPIES * held, DOING)
        stepper.meter.tick(DOING)


def rounds_within(machine: Machine, cones: Cones, commands: int) -> tuple[int, int]:
    """The length of a round that starts one step after `cones`, and how many are worth a leap."""
    states = reached = np.unique(machine.moves[:, cones.states])
    for length in range(1, min(_LONGEST_ROUND, commands // _FEWEST_ROUNDS) + 1):
        reached = np.unique(machine.moves[:, reached])
        if length >= _SHORTEST_ROUND and np.array_equal(reached, states):
            return length, commands // length
    return 1, 0


def leap(stepper: Stepper, singles: Sequence[Stride], length: int) -> Stride | None:
    """One stride for nearly all of `singles` after the first, which are rounds of that `length`."""
    start, *walk = (stride.last for stride in singles)
    cones = start.cones
    goal = Cones.of(cones.states, walk[-1].cones.forms, cones.gauges)
    if not stepper.outputs_hold(goal):
        return None
    narrow, wide, numbers, gains = cones, goal, [goal.entries], []
    for step in stepper.meter.each(walk[: length - 1], DOING):
        if not (beside := stepper.step(wide, like=step)):
            return None
        narrow, wide = step.cones, beside.cones
        numbers += [*step.numbers, wide.entries]
        gains.append(step.gains.either(beside.gains))

    group = stepper.group(narrow)
    gains.append(stepper.gains(narrow, cones, group).either(stepper.gains(wide, goal, group)))
    moved = np.stack([stepper.moved(narrow), stepper.moved(wide)])
    ends = np.stack([cones.forms[group], goal.forms[group]])
    for share in _SHARES:
        rounds = int(share * len(walk) / length)
        scales = _closing(stepper, moved, ends + (ends[1] - ends[0]) / rounds)
        if scales is not None:
            after = _after_rounds(stepper, singles[0].magnitudes, gains * rounds)
            if after is None:
                return None
            last = Step(scales, goal, gains[-1])
            return Stride(length, rounds, [*numbers, scales.ravel()], last, after)
    return None


def _closing(stepper: Stepper, moved: Floats, targets: Floats) -> Floats | None:
    """Scales that put the narrow and the wide `moved` forms below their `targets`, if there are any.

    The least eigenvalue of a gap is concave in the scale.
    """
    guess, slack = stepper.scales(moved[0]), SLACK / 2 * norms(targets).sum(axis=0)
    low, high = guess / 2, guess * 2
    for _ in stepper.meter.each(range(_BISECTIONS), DOING):
        scales = stepper.stored((low + high) / 2)
        gaps = targets - moved * scales[..., None, None]
        values, axes = np.linalg.eigh(raised(gaps, -slack - doubt(gaps) * norms(gaps)))
        least, tightest = values[..., 0], axes[..., :1]
        fits = (least > 0).all(axis=0) & (scales > 0)
        if fits.all():
            return scales
        slopes = (tightest.mT @ moved @ tightest)[..., 0, 0]
        too_large = np.where(least[0] < least[1], slopes[0], slopes[1]) > 0
        low, high = (
            np.where(fits | ~too_large, scales, low),
            np.where(fits | too_large, scales, high),
        )
    return None


def _after_rounds(
    stepper: Stepper, magnitudes: Magnitudes, gains: list[Gains]
) -> Magnitudes | None:
    for gain in gains:
        magnitudes = magnitudes.after(gain)
        if not stepper.in_range(magnitudes, gain.reach):
            return None
    return magnitudes

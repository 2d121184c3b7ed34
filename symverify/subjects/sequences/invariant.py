"""Boxes of states that no token leaves, which prove a network right at every length.

The first box holds the start. If each token takes each box into another, with the machine's output,
then by induction so does every word. A gated network's state shows its last few tokens too, so there
is a box for each machine state and each such ending.
"""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import count
from symverify.subjects.sequences.boxes import Boxes, BoxStepper
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.machine import Machine

MOST_WORK = 2**26  # entries that one sweep over the boxes works out
_MOST_BOXES = 2**14
_MOST_ROUNDS = 150
_LONGEST_ENDING = 24
# A box that must grow does so by a little more, so that the growth ends.
_SPARE_SHARE = 0.01
_SPARE = 1e-6


@dataclass(frozen=True, eq=False)
class Invariant:
    """Token `t` takes box `i` into box `after[t, i]`."""

    boxes: Boxes
    after: Images


def find_invariant(
    cell: Cell, machine: Machine, meter: Meter, most_work: int = MOST_WORK
) -> Invariant | None:
    steppers = [BoxStepper(cell, machine, meter, is_affine=own) for own in (False, True)]
    count = 0
    for ending in range(_LONGEST_ENDING + 1):
        if ending and count * cell.tokens > min(_MOST_BOXES, most_work // steppers[0].cost):
            break
        count = len((keys := boxes_for(machine, ending))[0])
        for stepper in steppers:
            is_affordable = stepper.cost * len(keys[0]) <= most_work or ending < 2
            if is_affordable and (found := _closed(stepper, *keys)):
                return found
    return None


def boxes_for(machine: Machine, ending: int) -> tuple[Images, Images]:
    """The machine state of each box, and where each token takes it. The start has a box of its own."""
    numbers: dict[tuple[int, tuple[int, ...]], int] = {}
    keys, after, columns = [(0, (-1,) * ending)], [], machine.moves.T.tolist()
    for state, last in keys:
        for token, reached in enumerate(columns[state]):
            if (key := (reached, (*last, token)[1:])) not in numbers:
                numbers[key] = len(keys)
                keys.append(key)
            after.append(numbers[key])
    return np.array([state for state, _ in keys]), np.reshape(after, (len(keys), -1)).T


def _closed(stepper: BoxStepper, states: Images, after: Images) -> Invariant | None:
    start = Boxes.at_start(stepper.cell)
    low = np.full((len(states), start.low.shape[1]), np.inf)
    boxes, grown = Boxes(low, high := -low, states), np.zeros(1, np.intp)
    low[0], high[0] = start.low, start.high
    for _ in range(_MOST_ROUNDS + stepper.machine.radius):
        reached = stepper.step(
            boxes[grown], f"looking for an invariant ({count(len(states), 'box', 'boxes')})"
        )
        if reached is None:
            return None
        order = (targets := after[:, grown].ravel()).argsort()
        targets, starts = np.unique(targets[order], return_index=True)
        least = np.minimum(low[targets], np.minimum.reduceat(reached.low[order], starts))
        most = np.maximum(high[targets], np.maximum.reduceat(reached.high[order], starts))
        lower, higher = least < low[targets], most > high[targets]
        spare = _SPARE_SHARE * (most - least) + _SPARE * np.maximum(most, -least)
        low[targets], high[targets] = least - lower * spare, most + higher * spare
        if not len(grown := targets[(lower | higher).any(axis=1)]):
            return Invariant(boxes, after)
    return None

"""The heaviest way round the slots, where each command moves a slot's content at some weight."""

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.io.arrays import Floats

_MOST_WORK = 2**26
_STEP_BYTES = 24  # for each slot, with as much again left for others
_STEPS_AT_ONCE = 128


def heaviest_cycle(images: Images, weights: Floats, meter: Meter) -> tuple[list[int], Floats]:
    """The commands of a cycle of greatest mean weight, and potentials for that mean (Karp).

    Command `c` takes slot `j` to `images[c, j]` at `weights[c, j]`. Both results are only
    suggestions: `mean_bound` is right for any potentials, so a small budget only makes the
    walks shorter.
    """
    slots = images.shape[1]
    steps = max(1, min(2 * slots, _MOST_WORK // images.size, meter.bytes // (_STEP_BYTES * slots)))
    sources = np.argsort(images, axis=1)
    arriving = np.take_along_axis(weights, sources, axis=1)
    best = np.zeros((steps + 1, slots))
    choices = np.zeros((steps, slots), np.min_scalar_type(len(images)))
    for step in range(steps):
        if step and step % _STEPS_AT_ONCE == 0 and meter.seconds_left < 0:
            steps = step
            break
        offers = best[step][sources] + arriving
        choices[step] = offers.argmax(axis=0)
        best[step + 1] = offers.max(axis=0)
    means = np.full(slots, np.inf)
    for step in range(steps):
        np.minimum(means, (best[steps] - best[step]) / (steps - step), out=means)

    slot, gains = int(means.argmax()), [0.0]
    walk: list[int] = []
    last_at: dict[int, int] = {}
    cycle, heaviest = [], -1.0
    for step in range(steps - 1, -2, -1):
        if slot in last_at:
            mean = (gains[-1] - gains[last_at[slot]]) / (len(walk) - last_at[slot])
            if mean > heaviest:
                cycle, heaviest = walk[last_at[slot] :], mean
        last_at[slot] = len(walk)
        walk.append(command := int(choices[step, slot]))
        gains.append(gains[-1] + arriving[command, slot])
        slot = int(sources[command, slot])
    best = best[: steps + 1]
    best -= means.max() * np.arange(steps + 1)[:, None]
    potentials = best.max(axis=0)
    return (cycle or walk)[::-1], potentials - potentials.min()


def mean_bound(images: Images, weights: Floats, potentials: Floats) -> float:
    """A `rate` such that any `L` steps weigh at most `L * rate + potentials.max()`."""
    slack = 2**-50 * (potentials.max() + weights.max())
    return float((potentials + weights - potentials[images]).max() + slack)

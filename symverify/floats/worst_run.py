"""Searching for the word and input on which a run strays soonest."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from symverify.algebra.jit import Kernel
from symverify.algebra.permutations import Images
from symverify.arrays import Floats
from symverify.budget import Meter
from symverify.floats.cycle_means import heaviest_cycle
from symverify.floats.formats import Format

_SLICE_STEPS = 50_000_000


@dataclass(frozen=True)
class Run:
    """Repeat the commands `cycle` from `state`. `curve` holds (depth, greatest error so far)."""

    cycle: list[int]
    state: list[float]
    curve: list[tuple[int, float]]
    broken_at: int | None


def worst_run(
    held: Floats, exact: Floats, form: Format, tolerance: float, guess: int, most: int, meter: Meter
) -> Run:
    """Keep one slot's content on the leakiest rows, from the signs that make its errors add up.

    The run stops at the first error over `tolerance`, or after `most` commands.
    """
    images = np.abs(exact).argmax(axis=1)
    leaks = np.abs(held - exact).sum(axis=2)
    cycles = [[int(command)] for command in np.argsort(-leaks.max(axis=1))[:2]]
    if (np.count_nonzero(exact, axis=2) == 1).all():
        cycles = [heaviest_cycle(images, np.take_along_axis(leaks, images, axis=1))[0], cycles[0]]
    errors = [_error_matrix(held, exact, cycle, guess) for cycle in cycles]
    cycle, error = max(zip(cycles, errors), key=lambda pair: np.abs(pair[1]).sum(axis=1).max())
    # Where operands are cut, start from the value that loses the most by it.
    size = 1 + 2.0 ** (1 - form.operand_bits) * (1 - 2.0**-12) if form.operand_bits else 1.0
    start = size * np.where(error[np.abs(error).sum(axis=1).argmax()] < 0, -1.0, 1.0)

    state, truth, depth, worst = start.copy(), start.copy(), 0, 0.0
    curve: list[tuple[int, float]] = []
    arrays = (np.ascontiguousarray(form.cut(held)), images, exact.sum(axis=1), np.array(cycle))
    while depth < most and worst <= tolerance * size:
        meter.tick(f"searching for the worst run ({depth:,} commands)")
        more = min(1 + depth // 4, most - depth, 1 + _SLICE_STEPS // held[0].size)
        depth, worst = _run.sized(4 * more * (held[0].size + 8 * len(state)))(
            *arrays, state, truth, depth, depth + more, worst, tolerance * size,
            form.bits, form.least, form.operand_bits,
        )  # fmt: skip
        curve.append((int(depth), float(worst) / size))
    return Run(cycle, start.tolist(), curve, int(depth) if worst > tolerance * size else None)


def _error_matrix(held: Floats, exact: Floats, cycle: list[int], depth: int) -> Floats:
    turns, rest = divmod(max(depth, 1), len(cycle))

    def product(operators: Floats) -> Floats:
        once = np.linalg.matrix_power(reduce(np.matmul, operators[cycle[::-1]]), turns)
        return reduce(lambda total, command: operators[command] @ total, cycle[:rest], once)

    with np.errstate(all="ignore"):
        return np.nan_to_num(product(held) - product(exact), posinf=1e200, neginf=-1e200)


@Kernel
def _run(
    matrices: Floats,
    images: Images,
    signs: Floats,
    cycle: Images,
    state: Floats,
    truth: Floats,
    depth: int,
    stop: int,
    worst: float,
    limit: float,
    bits: int,
    least: int,
    operand_bits: int,
) -> tuple[int, float]:
    """Run with sums in float64, rounded to the format after each command, beside the exact run."""
    slots = len(state)
    before, was = np.empty(slots), np.empty(slots)
    while depth < stop and worst <= limit:
        command = cycle[depth % len(cycle)]
        depth += 1
        for slot in range(slots):
            before[slot], was[slot], truth[slot] = state[slot], truth[slot], 0.0
            if operand_bits:
                step = math.ldexp(1.0, max(math.frexp(state[slot])[1], least) - operand_bits)
                before[slot] = np.trunc(state[slot] / step) * step
        for slot in range(slots):
            truth[images[command, slot]] += signs[command, slot] * was[slot]
        for row in range(slots):
            total = 0.0
            for slot in range(slots):
                total += matrices[command, row, slot] * before[slot]
            step = math.ldexp(1.0, max(math.frexp(total)[1], least + 1) - bits)
            state[row] = np.rint(total / step) * step
            worst = max(worst, abs(state[row] - truth[row]))
    return depth, worst

"""Searching for the word and input on which a run strays soonest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.images import Images, identity
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Product
from symverify.budget import Meter
from symverify.errors import count
from symverify.io.arrays import Floats
from symverify.numerics.formats import Format
from symverify.subjects.permutations.drift.cycle_means import heaviest_cycle
from symverify.subjects.permutations.nearest import Exact
from symverify.subjects.permutations.products import matrix_products

_DOING = "searching for the worst run"
_SLICE_STEPS = 50_000_000
_CHEAP_PRODUCTS = 2**30  # multiplications that are worth spending to compare all rows
_WORKING_MATRICES = 5
_MOST_ERROR = 1e200


@dataclass(frozen=True)
class Run:
    """Repeat the commands `cycle` from `state`. `curve` holds (depth, greatest error so far)."""

    cycle: list[int]
    state: list[float]
    curve: list[tuple[int, float]]
    broken_at: int | None


def worst_run(
    held: Floats, exact: Exact, form: Format, tolerance: float, guess: int, most: int, meter: Meter
) -> Run:
    """Keep one slot's content on the leakiest rows, from the signs that make its errors add up.

    The run stops at the first error over `tolerance`, or after `most` commands.
    """
    images = exact.images
    copies = 4 if form.operand_bits else 1  # cutting the operands takes three more
    meter.reserve(copies * held.nbytes + _WORKING_MATRICES * held[0].nbytes, _DOING)
    leaks = np.array(
        [
            np.abs(exact.subtract_from(matrix.copy(), command)).sum(axis=1)
            for command, matrix in enumerate(meter.each(held, _DOING))
        ]
    )
    cycles = [[int(command)] for command in np.argsort(-leaks.max(axis=1))[:2]]
    if exact.invertible:
        weights = np.take_along_axis(leaks, images, axis=1)
        cycles = [heaviest_cycle(images, weights, meter.holding(held.nbytes))[0], cycles[0]]
    errors = [_worst_row(held, exact, leaks, cycle, max(guess, 1), meter) for cycle in cycles]
    cycle, error = max(zip(cycles, errors), key=lambda pair: np.abs(pair[1]).sum())
    # Where operands are cut, start from the value that loses the most by it.
    size = 1 + 2.0 ** (1 - form.operand_bits) * (1 - 2.0**-12) if form.operand_bits else 1.0
    start = size * np.where(error < 0, -1.0, 1.0)

    state, truth, depth, worst = start.copy(), start.copy(), 0, 0.0
    curve: list[tuple[int, float]] = []
    signs = np.array(exact.signs, float)
    arrays = (np.ascontiguousarray(form.cut(held)), images, signs, np.array(cycle))
    while depth < most and worst <= tolerance * size:
        meter.tick(f"{_DOING} ({count(depth, 'command')})")
        more = min(1 + depth // 4, most - depth, 1 + _SLICE_STEPS // held[0].size)
        depth, worst = _run.sized(4 * more * (held[0].size + 8 * len(state)))(
            *arrays, state, truth, depth, depth + more, worst, tolerance * size,
            form.bits, form.least, form.operand_bits,
        )  # fmt: skip
        curve.append((int(depth), float(worst) / size))
    return Run(cycle, start.tolist(), curve, int(depth) if worst > tolerance * size else None)


def _worst_row(
    held: Floats, exact: Exact, leaks: Floats, cycle: list[int], depth: int, meter: Meter
) -> Floats:
    """A row in which the product of `depth` commands of the repeated `cycle` errs most.

    Where whole products cost too much, it is the row that the most leak flows into.
    """
    slots = held.shape[-1]
    turns, rest = divmod(depth, len(cycle))
    products = len(cycle) + 2 * turns.bit_length() + rest
    with np.errstate(all="ignore"):
        if products * slots**3 <= max(_CHEAP_PRODUCTS, 8 * depth * slots**2):
            error = _error_matrix(held, exact, cycle, depth, meter)
        else:
            error = _leakiest_row(held, exact, leaks, cycle, depth, meter)[None]
    np.nan_to_num(error, copy=False, posinf=_MOST_ERROR, neginf=-_MOST_ERROR)
    return error[np.abs(error).sum(axis=1).argmax()].copy()


def _error_matrix(held: Floats, exact: Exact, cycle: list[int], depth: int, meter: Meter) -> Floats:
    slots = identity(held.shape[-1])
    turns, rest = divmod(depth, len(cycle))
    once = Product(tuple(map(str, cycle)))
    word = Product((Power(once, turns), *once.factors[:rest]))
    product = matrix_products(lambda atom: held[int(str(atom))], len(slots), meter).of(word).copy()
    points = replace(exact, signed=True).on_points
    ends = Action(tuple(map(str, range(len(held)))), points).evaluate(word, meter)[slots]
    product[ends % len(slots), slots] -= np.where(ends < len(slots), 1, -1)
    return product


def _leakiest_row(
    held: Floats, exact: Exact, leaks: Floats, cycle: list[int], depth: int, meter: Meter
) -> Floats:
    gathered = np.zeros(held.shape[-1])
    for step in meter.each(range(depth), _DOING):
        command = cycle[step % len(cycle)]
        gathered = np.bincount(exact.images[command], gathered, len(gathered)) + leaks[command]
    row = truth = (identity(len(gathered)) == gathered.argmax()) * 1.0
    for step in meter.each(reversed(range(depth)), _DOING):
        command = cycle[step % len(cycle)]
        row, truth = row @ held[command], truth[exact.images[command]] * exact.signs[command]
    return row - truth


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

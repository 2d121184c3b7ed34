"""How far a floating-point run can stray from the exact result, for every word and input.

Errors are fractions of `max(abs(x))`. docs/claims.md gives the argument for each bound.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import Images, identity
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.formats import OUTWARD, Format
from symverify.numerics.sums import exact_sums
from symverify.subjects.permutations.drift.cycle_means import heaviest_cycle, mean_bound
from symverify.subjects.permutations.nearest import Exact

NO_LIMIT = 10**15
HUGE = 1e300
_DOING = "bounding the drift"
_ENTRY_BYTES = 20  # a matrix in float64, one more, and a mask


@dataclass(frozen=True)
class DriftBound:
    """The least of three bounds on the error after `L` commands.

    - `scale * ((1 + step)^L - 1)`, where one command adds at most `step`.
    - `s / (1 - s)` for `s = L * rate + max(potentials)`: no slot meets the worst row every time.
    - `ceiling`, where rounding absorbs the leak.
    """

    step: float
    scale: float = 1.0
    rate: float = HUGE
    potentials: list[float] = field(default_factory=list)
    ceiling: float = HUGE

    def __call__(self, depth: int) -> float:
        spent = (depth * self.rate + max(self.potentials, default=0.0)) * OUTWARD
        along_paths = spent / (1 - spent) if spent < 0.99 else HUGE
        bound = min(self.scale * compounded(self.step, depth), along_paths, self.ceiling)
        return min(bound * OUTWARD, HUGE)


def compounded(step: float, depth: int) -> float:
    """At least `(1 + step)^depth - 1`, or `HUGE` for no bound."""
    exponent = depth * math.log1p(step)
    return math.expm1(exponent) * OUTWARD if exponent < 600 else HUGE


def deepest(holds: Callable[[int], bool]) -> int:
    """The greatest depth up to `NO_LIMIT` at which a monotone condition holds."""
    low, high = 0, NO_LIMIT + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def exact_bound(form: Format) -> DriftBound:
    """For 0/1 matrices, only cutting the operands changes anything, and only once."""
    once = 2.0 ** (1 - form.operand_bits) + form.underflow if form.operand_bits else 0.0
    return DriftBound(once, ceiling=once)


def held_blocks(matrices: Floats, form: Format, meter: Meter) -> Iterator[tuple[slice, Floats]]:
    """`matrices` as `form` holds them, a few at a time."""
    meter.reserve(_ENTRY_BYTES * matrices[0].size, _DOING)
    for block in meter.blocks(matrices, _DOING):
        yield block, form.rounded(matrices[block])


def permutation_bound(matrices: Floats, exact: Exact, form: Format, meter: Meter) -> DriftBound:
    """The bound for `matrices` held in `form`, near the signed permutations `exact`."""
    images, slots = exact.images, identity(exact.images.shape[1])
    main, small = np.empty((2, *images.shape))
    terms = np.empty(images.shape, np.intp)
    for block, held in held_blocks(matrices, form, meter):
        if not np.isfinite(held).all():
            return DriftBound(HUGE)
        commands = identity(len(held))[:, None]
        rows = held[commands, images[block]]  # row j receives slot j
        main[block] = rows[:, slots, slots] * exact.signs[block]
        rows[:, slots, slots] = 0
        small[block] = np.abs(rows, out=rows).sum(axis=2)
        terms[block] = np.count_nonzero(rows, axis=2)
    if (main == 1).all() and not terms.any():
        return exact_bound(form)

    ceiling, size = HUGE, np.abs(main)
    if form.operand_bits:
        rounding = general_rounding(form, terms + 1) * (size + small) + (terms + 1) * form.underflow
    else:
        underflow = np.minimum(small, terms * form.underflow)
        rest = (small + underflow) * (1 + form.growth(terms))
        product = np.where(main == 1, 0, form.unit * size + form.underflow)
        # Adding a small term to the main one errs by no more than that small term.
        additions = np.minimum(form.growth(terms) * (size + product + rest), rest)
        rounding = underflow + form.growth(terms) * (small + underflow) + product + additions
        reach = float(rest.max()) * (4 / form.unit + 2)
        if (main == 1).all() and reach < 0.5:
            ceiling = 2 * reach * OUTWARD
    weights = np.minimum((np.abs(main - 1) + small + rounding) * OUTWARD, 1e200)
    potentials = heaviest_cycle(images, weights, meter)[1]
    rate = mean_bound(images, weights, potentials) * OUTWARD
    return DriftBound(float(weights.max()), 1.0, rate, potentials.tolist(), ceiling)


def general_rounding(form: Format, terms: NDArray[np.intp] | int) -> Floats:
    """The relative error of a dot product of `terms` terms, in any order."""
    operands = (1 + 2.0 ** (1 - form.operand_bits)) ** 2 if form.operand_bits else 1.0
    return operands - 1 + operands * form.growth(terms)


def column_error(size: float, slots: int, form: Format) -> float:
    """The most that rounding adds to one command's result, in the 1-norm, where that is `size`."""
    return float(general_rounding(form, slots) * size + slots * slots * form.underflow) * OUTWARD


def _one_norm(matrices: Floats) -> float:
    return float(np.abs(matrices).sum(axis=-2).max())


def function_bound(matrices: Floats | None, exact: Exact, form: Format, meter: Meter) -> DriftBound:
    """The bound where slots may merge. Such operators never lengthen a vector in the 1-norm.

    With no `matrices`, the exact operators are run.
    """
    slots, size, leak = exact.images.shape[1], 1.0, 0.0
    if matrices is not None:
        size = 0.0
        for block, held in held_blocks(matrices, form, meter):
            size = max(size, _one_norm(held))
            for command, matrix in enumerate(held, block.start):
                exact.subtract_from(matrix, command)
            leak = max(leak, _one_norm(held))
    step = (leak + column_error(size, slots, form)) * OUTWARD
    return DriftBound(min(step, HUGE), scale=float(slots))


@dataclass(frozen=True)
class MassBound:
    """One command changes `sum(x)` by `change`, and adds `gain` to `sum(abs(x))`, as fractions of that."""

    change: float
    gain: float

    @classmethod
    def of(cls, matrices: Floats, form: Format, meter: Meter) -> "MassBound":
        change = gain = size = 0.0
        for _, held in held_blocks(matrices, form, meter):
            if not np.isfinite(held).all():
                return cls(HUGE, HUGE)
            excess = exact_sums(held, 1, meter).plus(-1)
            sizes = exact_sums(np.abs(held, out=held), 1, meter).plus(-1)
            change = max(change, float(abs(excess[excess.argmax()])))
            gain = max(gain, sizes.numerators.max() / sizes.denominator)
            size = max(size, _one_norm(held))
        error = column_error(size, matrices.shape[-1], form)
        return cls(change + error, gain + error)

    @classmethod
    def of_counts(cls, ones: Images, form: Format) -> "MassBound":
        """For 0/1 matrices with that many `ones` in each column."""
        error = column_error(float(ones.max()), ones.shape[-1], form)
        return cls(float(np.abs(ones - 1).max()) + error, float(ones.max() - 1) + error)

    def gained(self, depth: int) -> float:
        return compounded(self.gain, depth)

    def lost(self, depth: int) -> float:
        gained = self.gained(depth)
        return min(self.change / self.gain * gained * OUTWARD, HUGE) if gained < HUGE else HUGE

"""How far a floating-point run can stray from the exact result, for every word and input.

Errors are fractions of `max(abs(x))`. docs/claims.md gives the argument for each bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations import Images, identity
from symverify.arrays import Floats
from symverify.floats.cycle_means import heaviest_cycle, mean_bound
from symverify.floats.formats import OUTWARD, Format
from symverify.operators.sums import exact_sums

NO_LIMIT = 10**15
HUGE = 1e300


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


def permutation_bound(held: Floats, images: Images, signs: Images, form: Format) -> DriftBound:
    """The bound for matrices `held` in `form`, near the signed permutations `images`."""
    if not np.isfinite(held).all():
        return DriftBound(HUGE)
    rows = np.abs(np.take_along_axis(held, images[:, :, None], axis=1))  # row j receives slot j
    slots = identity(images.shape[1])
    main = np.take_along_axis(held, images[:, None], axis=1)[:, 0] * signs
    rows[:, slots, slots] = 0
    small, terms = rows.sum(axis=2), np.count_nonzero(rows, axis=2)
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
    potentials = heaviest_cycle(images, weights)[1]
    rate = mean_bound(images, weights, potentials) * OUTWARD
    return DriftBound(float(weights.max()), 1.0, rate, potentials.tolist(), ceiling)


def general_rounding(form: Format, terms: NDArray[np.intp] | int) -> Floats:
    """The relative error of a dot product of `terms` terms, in any order."""
    operands = (1 + 2.0 ** (1 - form.operand_bits)) ** 2 if form.operand_bits else 1.0
    return operands - 1 + operands * form.growth(terms)


def column_error(held: Floats, form: Format) -> float:
    """The most that rounding adds to one command's result, in the 1-norm."""
    slots = held.shape[-1]
    size = float(np.abs(held).sum(axis=1).max())
    return float(general_rounding(form, slots) * size + slots * slots * form.underflow) * OUTWARD


def function_bound(held: Floats, exact: Floats, form: Format) -> DriftBound:
    """The bound where slots may merge. Such operators never lengthen a vector in the 1-norm."""
    step = (float(np.abs(held - exact).sum(axis=1).max()) + column_error(held, form)) * OUTWARD
    return DriftBound(min(step, HUGE), scale=float(held.shape[-1]))


@dataclass(frozen=True)
class MassBound:
    """One command changes `sum(x)` by `change`, and adds `gain` to `sum(abs(x))`, as fractions of that."""

    change: float
    gain: float

    @classmethod
    def of(cls, held: Floats, form: Format) -> "MassBound":
        if not np.isfinite(held).all():
            return cls(HUGE, HUGE)
        excess, sizes = (exact_sums(terms, axis=1).plus(-1) for terms in (held, np.abs(held)))
        change = abs(excess[excess.argmax()])
        gain = sizes.numerators.max() / sizes.denominator
        error = column_error(held, form)
        return cls(float(change) + error, max(gain, 0) + error)

    def gained(self, depth: int) -> float:
        return compounded(self.gain, depth)

    def lost(self, depth: int) -> float:
        gained = self.gained(depth)
        return min(self.change / self.gain * gained * OUTWARD, HUGE) if gained < HUGE else HUGE

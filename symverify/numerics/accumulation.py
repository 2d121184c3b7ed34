"""How rounding and leaks add up over many matrix products.

docs/soundness/mixers.md gives the argument.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.formats import OUTWARD, Format
from symverify.numerics.sums import exact_sums

NO_LIMIT = 10**15
HUGE = 1e300
_DOING = "bounding the drift"
_ENTRY_BYTES = 20  # a matrix in float64, one more, and a mask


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


def held_blocks(matrices: Floats, form: Format, meter: Meter) -> Iterator[tuple[slice, Floats]]:
    """`matrices` as `form` holds them, a few at a time."""
    meter.reserve(_ENTRY_BYTES * matrices[0].size, _DOING)
    for block in meter.blocks(matrices, _DOING):
        yield block, form.rounded(matrices[block])


def general_rounding(form: Format, terms: NDArray[np.intp] | int) -> Floats:
    """The relative error of a dot product of `terms` terms, in any order."""
    operands = (1 + 2.0 ** (1 - form.operand_bits)) ** 2 if form.operand_bits else 1.0
    return operands - 1 + operands * form.growth(terms)


def column_error(size: float, slots: int, form: Format) -> float:
    """The most that rounding adds to one command's result, in the 1-norm, where that is `size`."""
    return float(general_rounding(form, slots) * size + slots * slots * form.underflow) * OUTWARD


def one_norm(matrices: Floats) -> float:
    return float(np.abs(matrices).sum(axis=-2).max())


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
            size = max(size, one_norm(held))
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

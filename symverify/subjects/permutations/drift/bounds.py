"""How far a floating-point run can stray from the exact result, for every word and input.

Errors are fractions of `max(abs(x))`. docs/soundness/drift.md argues for each bound.
"""

from dataclasses import dataclass, field

import numpy as np

from symverify.algebra.permutations.images import identity
from symverify.budget import Meter
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import (
    HUGE,
    column_error,
    compounded,
    general_rounding,
    held_blocks,
    one_norm,
)
from symverify.numerics.formats import OUTWARD, Format
from symverify.subjects.permutations.drift.cycle_means import heaviest_cycle, mean_bound
from symverify.subjects.permutations.nearest import Exact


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


def exact_bound(form: Format) -> DriftBound:
    """For 0/1 matrices, only cutting the operands changes anything, and only once."""
    once = 2.0 ** (1 - form.operand_bits) + form.underflow if form.operand_bits else 0.0
    return DriftBound(once, ceiling=once)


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


def function_bound(matrices: Floats | None, exact: Exact, form: Format, meter: Meter) -> DriftBound:
    """The bound where slots may merge. Such operators never lengthen a vector in the 1-norm.

    With no `matrices`, the exact operators are run.
    """
    slots, size, leak = exact.images.shape[1], 1.0, 0.0
    if matrices is not None:
        size = 0.0
        for block, held in held_blocks(matrices, form, meter):
            size = max(size, one_norm(held))
            for command, matrix in enumerate(held, block.start):
                exact.subtract_from(matrix, command)
            leak = max(leak, one_norm(held))
    step = (leak + column_error(size, slots, form)) * OUTWARD
    return DriftBound(min(step, HUGE), scale=float(slots))

"""Claims about matrices that mix slots rather than move them.

docs/soundness/mixers.md gives the argument.
"""

from collections.abc import Sequence

import numpy as np

from symverify.algebra.notation.cycles import slot_name
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, OutOfBudget, count
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import HUGE, MassBound, held_blocks
from symverify.numerics.formats import Format
from symverify.subjects.mixers.statements import (
    NegativeEntry,
    NonNegativeEntries,
    ProductBounds,
    ProductDrift,
    StrayProduct,
)

_REPLAYED_COMMANDS = 200_000
_CANDIDATES = 8
_DOING = "searching for a product that strays"
_ENTRY_BYTES = 32


def prove_non_negative(names: Sequence[str], matrices: Floats) -> Claim:
    """Comparing floats is exact, so the least entry decides."""
    question = NonNegativeEntries()
    index = int(matrices.min(axis=(1, 2)).argmin())
    row, column = map(int, np.unravel_index(matrices[index].argmin(), matrices.shape[1:]))
    if (least := float(matrices[index, row, column])) >= 0:
        return question.proved(f"The least entry is {least:.2g}.")
    detail = f"{names[index]} moves {least:.6g} of {slot_name(column)} to {slot_name(row)}."
    return question.refuted(detail, NegativeEntry(names[index], row, column, least))


def prove_products(
    names: Sequence[str],
    matrices: Floats | None,
    bound: MassBound | OutOfBudget,
    form: Format,
    depth: int,
    tolerance: float,
    meter: Meter,
) -> Claim:
    """Decide whether any `depth` commands keep the total, and the gain in the 1-norm, within `tolerance`.

    The bounds compound each command's worst column. The matrices with the worst columns, repeated
    in the Torch executor, may refute. Exact operators, which have no `matrices`, move a single 1
    without error. An error in place of `bound` says why there is none.
    """
    question = ProductDrift(depth, form.name, tolerance)
    if isinstance(bound, OutOfBudget):
        return question.unknown(bound)
    mass = bound.lost(depth)
    gain = bound.gained(depth)
    if max(mass, gain) <= tolerance:
        detail = f"As fractions of sum(abs(x)), they are at most {mass * 1.05:.2g} and {gain * 1.05:.2g}."
        return question.proved(detail, ProductBounds(mass, gain))
    try:
        found = None if matrices is None else _straying_run(matrices, form, depth, tolerance, meter)
    except OutOfBudget as reason:
        return question.unknown(reason, certificate=ProductBounds(mass, gain))
    if found is None:
        gap = f"the bound is {max(mass, gain):.2g}, and no product was seen to fail. Normalise more exactly."
        return question.unknown(Incomplete(gap), certificate=ProductBounds(mass, gain))
    index, slot, commands, change = found
    detail = (
        f"Repeating {names[index]} on 1 in {slot_name(slot)} changes that by {change:.4g} "
        f"in {count(commands, 'command')}."
    )
    return question.refuted(detail, StrayProduct(names[index], index, slot, commands, change))


def _straying_run(
    matrices: Floats, form: Format, depth: int, tolerance: float, meter: Meter
) -> tuple[int, int, int, float] | None:
    misses = np.empty(matrices.shape[:2])
    for block, held in held_blocks(matrices, form, meter):
        misses[block] = np.maximum(np.abs(held.sum(axis=1) - 1), np.abs(held).sum(axis=1) - 1)
    chosen = np.argsort(-misses.mean(axis=1), kind="stable")[:_CANDIDATES]
    chosen = np.append(chosen, misses.max(axis=1).argmax())
    slots = misses[chosen].argmax(axis=1)
    size = matrices.shape[1]
    meter.reserve(_ENTRY_BYTES * len(chosen) * size**2, _DOING)
    meter.tick(_DOING)
    from symverify.learned.torch_run import TorchRun

    executor = TorchRun(form.rounded(matrices[chosen]), form)
    states = (slots[:, None] == np.arange(size)) * 1.0
    for commands in range(1, min(depth, _REPLAYED_COMMANDS) + 1):
        meter.tick(_DOING)
        states = executor.step(slice(None), states)
        changes = np.maximum(np.abs(states.sum(axis=1) - 1), np.abs(states).sum(axis=1) - 1)
        if changes[worst := changes.argmax()] > tolerance + 2**-50 * size:
            return int(chosen[worst]), int(slots[worst]), commands, min(float(changes[worst]), HUGE)
    return None

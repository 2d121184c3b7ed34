"""Claims about matrices that mix slots rather than move them."""

from collections.abc import Sequence

import numpy as np

from symverify.arrays import Floats
from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.floats.drift import HUGE, MassBound
from symverify.floats.formats import Format
from symverify.proofs.claim import Claim, Question

_REPLAYED_COMMANDS = 200_000
_CANDIDATES = 8


def prove_non_negative(names: Sequence[str], matrices: Floats) -> Claim:
    """Comparing floats is exact, so the least entry decides."""
    question = Question("non-negativity", "stored", "no entry is negative")
    index, row, column = map(int, np.unravel_index(matrices.argmin(), matrices.shape))
    if (least := float(matrices[index, row, column])) >= 0:
        return question.proved(f"The least is {least:.2g}.")
    detail = f"{names[index]} has {least:.6g} at [{row}, {column}]."
    return question.refuted(detail, operator=names[index], row=row, column=column, value=least)


def prove_products(
    names: Sequence[str],
    held: Floats,
    bound: MassBound,
    form: Format,
    depth: int,
    tolerance: float,
    meter: Meter,
) -> Claim:
    """Decide whether any `depth` commands keep the total, and the gain in the 1-norm, within `tolerance`.

    The bounds compound each command's worst column. The matrices with the worst columns, repeated
    in the Torch executor, may refute.
    """
    statement = (
        f"after any {depth:,} commands in {form.name}, sum(x) has changed and sum(abs(x)) has grown "
        f"by at most {tolerance:g} * sum(abs(x))"
    )
    question = Question("drift", "executed", statement)
    mass = bound.lost(depth)
    gain = bound.gained(depth)
    if max(mass, gain) <= tolerance:
        detail = f"At most {mass * 1.05:.2g} of the mass is lost, and the gain is at most 1 + {gain * 1.05:.2g}."
        return question.proved(detail, mass=mass, gain=gain)
    try:
        found = _straying_run(held, form, depth, tolerance, meter)
    except OutOfBudget as reason:
        return question.unknown(reason, mass=mass, gain=gain)
    if found is None:
        gap = f"the bound is {max(mass, gain):.2g}, and no product was seen to fail. Normalise more exactly."
        return question.unknown(gap, mass=mass, gain=gain)
    index, slot, commands, change = found
    detail = f"Repeating {names[index]} on 1 in slot {slot} changes that by {change:.4g} in {commands:,} commands."
    return question.refuted(
        detail, operator=names[index], index=index, slot=slot, commands=commands, change=change
    )


def _straying_run(
    held: Floats, form: Format, depth: int, tolerance: float, meter: Meter
) -> tuple[int, int, int, float] | None:
    from symverify.floats.torch_run import TorchRun

    misses = np.maximum(np.abs(held.sum(axis=1) - 1), np.abs(held).sum(axis=1) - 1)
    chosen = np.argsort(-misses.mean(axis=1), kind="stable")[:_CANDIDATES]
    chosen = np.append(chosen, misses.max(axis=1).argmax())
    slots = misses[chosen].argmax(axis=1)
    executor = TorchRun(held[chosen], form)
    states = np.eye(held.shape[1])[slots]
    for commands in range(1, min(depth, _REPLAYED_COMMANDS) + 1):
        meter.tick("searching for a product that strays")
        states = executor.step(slice(None), states)
        changes = np.maximum(np.abs(states.sum(axis=1) - 1), np.abs(states).sum(axis=1) - 1)
        if changes[worst := changes.argmax()] > tolerance + 2**-50 * held.shape[1]:
            return int(chosen[worst]), int(slots[worst]), commands, min(float(changes[worst]), HUGE)
    return None

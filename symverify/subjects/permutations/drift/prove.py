"""The `drift` claim and the safe depth: how many commands the floats can be trusted for."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from symverify import limits
from symverify.algebra.words.word import from_path, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, OutOfBudget, Unsupported, count
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import HUGE, NO_LIMIT, MassBound, deepest
from symverify.numerics.formats import FORMATS, Format
from symverify.operators.execution import format_of
from symverify.operators.operator_set import OperatorSet, dense
from symverify.spelling import option
from symverify.subjects.permutations.drift import bounds as drift
from symverify.subjects.permutations.drift.record import Drift
from symverify.subjects.permutations.drift.worst_run import Run, worst_run
from symverify.subjects.permutations.nearest import Exact
from symverify.subjects.permutations.settings import ExactSettings
from symverify.subjects.permutations.statements import SlotDrift, StrayRun

_UNASKED_WORK = 2**26
_REPLAYED_COMMANDS = 2_000_000
_SEARCHED_SLOTS = 1_024
_ENTRIES_A_TICK = 2**26
_STEP_ENTRIES = 2**14  # that take as long as calling the executor does


def bound_drift(stored: OperatorSet, exact: Exact, options: ExactSettings, meter: Meter) -> Drift:
    """Bound the error of every run. Exact operators need no matrices for that."""
    form, tolerance, matrices = format_of(stored, options), options.tolerance, stored.matrices
    if not exact.invertible:
        bound = drift.function_bound(matrices, exact, form, meter)
    elif matrices is None:
        bound = drift.exact_bound(form)
    else:
        bound = drift.permutation_bound(matrices, exact, form, meter)
    depth = deepest(lambda depth: bound(depth) <= tolerance)
    mass = stored.slots * bound(depth)
    if matrices is not None:
        mass = min(mass, MassBound.of(matrices, form, meter).lost(depth))
    elif not exact.invertible:
        mass = min(mass, MassBound.of_counts(np.ones(stored.slots, np.intp), form).lost(depth))
    keeps_total = bool((exact.signs == 1).all())
    return Drift(form.name, tolerance, depth, mass if keeps_total else None, bound, None)


def with_worst_run(
    found: Drift, stored: OperatorSet, exact: Exact, asked: int | None, meter: Meter
) -> Drift:
    """`found`, with the run that comes closest to its bound, sought at least to the depth `asked`."""
    form, depth = FORMATS[found.dtype], found.safe_depth
    unasked = min(8 * depth + 64, _UNASKED_WORK // (stored.slots**2 + 64))
    most = max(unasked, min(asked or 0, _REPLAYED_COMMANDS))
    if depth == NO_LIMIT or stored.slots > _SEARCHED_SLOTS or most <= depth:
        return found
    held = _held(stored, exact, form, meter)
    if max(held.max(), -held.min()) >= 1e30:
        return found
    most = min(most, 1_000 * depth + 10_000)
    return replace(found, run=worst_run(held, exact, form, found.tolerance, depth + 1, most, meter))


def _held(stored: OperatorSet, exact: Exact, form: Format, meter: Meter) -> Floats:
    meter.tick("rounding the operators")
    meter.reserve(12 * exact.images.size * stored.slots, "rounding the operators")
    if exact.images.size * stored.slots > limits.ENTRIES:
        raise Unsupported(f"the matrices would have over {limits.ENTRIES:,} entries.")
    return form.rounded(dense(exact.images) if stored.matrices is None else stored.matrices)


def prove_drift(
    stored: OperatorSet,
    exact: Exact,
    found: Drift | OutOfBudget,
    options: ExactSettings,
    meter: Meter,
) -> Claim:
    """Decide whether every word of up to `options.depth` commands stays within the tolerance.

    The bound proves it. A run refutes it once the Torch executor has strayed on it too. An error
    in place of `found` says why there is no bound.
    """
    depth, form = options.depth or 0, format_of(stored, options)
    question = SlotDrift(depth, form.name, options.tolerance)
    if isinstance(found, OutOfBudget):
        return question.unknown(found)
    if found.bound(depth) <= options.tolerance:
        return question.proved(f"The error is at most {found.bound(depth):.3g} * max(abs(x)).")
    run = found.run
    proved = f"only runs of up to {count(found.safe_depth, 'command')} are proved"
    if run and run.broken_at and run.broken_at <= depth:
        most = min(depth, 2 * run.broken_at + 64)
        try:
            held = _held(stored, exact, form, meter)
            replayed = _replay(held, exact, run, form, options.tolerance, most, meter)
        except OutOfBudget as reason:
            return question.unknown(reason, f"{proved}, and {reason}")
        if replayed:
            word = spell(from_path(stored.names, run.cycle))
            return question.refuted(
                f"Repeating {word[:200]} errs by {replayed[1]:.4g} after {count(replayed[0], 'command')} "
                f"in the Torch executor. Up to {found.safe_depth:,} is proved.",
                StrayRun(replayed[0], min(replayed[1], HUGE)),
            )
    why = Incomplete(
        f"{proved}, and no run within {depth:,} was seen to fail. "
        f"Train to a smaller leak, use a wider {option('dtype')}, or deploy the exact operators."
    )
    return question.unknown(why)


def _replay(
    held: Floats, exact: Exact, run: Run, form: Format, tolerance: float, most: int, meter: Meter
) -> tuple[int, float] | None:
    """The first depth at which the Torch executor passes the tolerance on `run`, and its error."""
    meter.reserve((4 if form.operand_bits else 2) * held.nbytes, "replaying the worst run")
    from symverify.learned.torch_run import TorchRun

    executor = TorchRun(held, form)
    state = truth = np.array(run.state)
    size = np.abs(truth).max()
    between_ticks = 1 + _ENTRIES_A_TICK // (held[0].size + _STEP_ENTRIES)
    for depth, command in enumerate(islice(cycle(run.cycle), most), 1):
        if depth % between_ticks == 0:
            meter.tick(f"replaying the worst run ({count(depth, 'command')})")
        state = executor.step(command, state)
        truth = np.bincount(exact.images[command], exact.signs[command] * truth, len(truth))
        if (error := float(np.abs(state - truth).max() / size)) > tolerance:
            return depth, error
    return None

"""The `drift` claim and the safe depth: how many commands the floats can be trusted for."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from symverify.algebra.words import from_path, spell
from symverify.arrays import Floats
from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.floats import drift
from symverify.floats.drift import NO_LIMIT, DriftBound
from symverify.floats.formats import FORMATS, Format
from symverify.floats.worst_run import Run, worst_run
from symverify.operators.operator_set import OperatorSet, dense
from symverify.operators.snap import Exact
from symverify.proofs.claim import NO_SNAP, Claim, Question
from symverify.settings import ExactSettings, Executed

_UNASKED_WORK = 2**26
_REPLAYED_COMMANDS = 2_000_000
_SEARCHED_SLOTS = 1_024


@dataclass(frozen=True)
class Drift:
    """Every word of up to `safe_depth` commands stays within `tolerance`; `run` is the worst found.

    `mass` bounds the change in `sum(x)` over that depth, as a fraction of `sum(abs(x))`.
    """

    dtype: str
    tolerance: float
    safe_depth: int
    mass: float | None
    bound: DriftBound
    run: Run | None


def format_of(stored: OperatorSet, options: Executed) -> Format:
    return FORMATS[options.dtype or ("float32" if stored.dtype == "exact" else stored.dtype)]


def measure_drift(stored: OperatorSet, exact: Exact, options: ExactSettings, meter: Meter) -> Drift:
    """Bound the error of every run, then search for the run that comes closest."""
    form, tolerance = format_of(stored, options), options.tolerance
    if stored.matrices is None and exact.invertible:
        bound, held = drift.exact_bound(form), None
    else:
        held = form.rounded(dense(exact.images) if stored.matrices is None else stored.matrices)
        if exact.invertible:
            bound = drift.permutation_bound(held, exact.images, exact.signs, form)
        else:
            bound = drift.function_bound(held, exact.matrices, form)
    depth = drift.deepest(lambda depth: bound(depth) <= tolerance)
    mass = stored.slots * bound(depth)
    if held is not None:
        mass = min(mass, drift.MassBound.of(held, form).lost(depth))

    run = None
    searchable = depth < NO_LIMIT and stored.slots <= _SEARCHED_SLOTS
    asked = min(options.depth or 0, _REPLAYED_COMMANDS)
    most = max(min(8 * depth + 64, _UNASKED_WORK // (stored.slots**2 + 64)), asked)
    if searchable and most > depth:
        held = form.rounded(exact.matrices) if held is None else held
        with suppress(OutOfBudget):
            if np.abs(held).max() < 1e30:
                most = min(most, 1_000 * depth + 10_000)
                run = worst_run(held, exact.matrices, form, tolerance, depth + 1, most, meter)
    keeps_total = bool((exact.signs == 1).all())
    return Drift(form.name, tolerance, depth, mass if keeps_total else None, bound, run)


def prove_drift(
    stored: OperatorSet,
    exact: Exact | None,
    found: Drift | None,
    options: ExactSettings,
    meter: Meter,
) -> Claim:
    """Decide whether every word of up to `options.depth` commands stays within the tolerance.

    The bound proves it. A run refutes it once the Torch executor has strayed on it too.
    """
    depth, form = options.depth or 0, format_of(stored, options)
    question = Question(
        "drift",
        "executed",
        f"after any {depth:,} commands in {form.name}, every slot is within "
        f"{options.tolerance:g} * max(abs(x)) of the exact result",
    )
    if found is None or exact is None:
        return question.unknown(NO_SNAP)
    if found.bound(depth) <= options.tolerance:
        return question.proved(f"The error is at most {found.bound(depth):.3g}.")
    run = found.run
    with suppress(OutOfBudget):
        if run and run.broken_at and run.broken_at <= depth:
            matrices = exact.matrices if stored.matrices is None else stored.matrices
            most = min(depth, 2 * run.broken_at + 64)
            if replayed := _replay(
                form.rounded(matrices), exact, run, form, options.tolerance, most, meter
            ):
                word = spell(from_path(stored.names, run.cycle))
                return question.refuted(
                    f"Repeating {word[:200]} errs by {replayed[1]:.4g} after {replayed[0]:,} commands "
                    f"in the Torch executor. Up to {found.safe_depth:,} is proved.",
                    commands=replayed[0],
                    error=min(replayed[1], drift.HUGE),
                )
    return question.unknown(
        f"only {found.safe_depth:,} commands are proved, and no run within {depth:,} was seen to fail. "
        "Train to a smaller leak, use a wider --dtype, or deploy the exact operators."
    )


def _replay(
    held: Floats, exact: Exact, run: Run, form: Format, tolerance: float, most: int, meter: Meter
) -> tuple[int, float] | None:
    """The first depth at which the Torch executor passes the tolerance on `run`, and its error."""
    from symverify.floats.torch_run import TorchRun

    executor = TorchRun(held, form)
    state = truth = np.array(run.state)
    size = np.abs(truth).max()
    for depth, command in enumerate(islice(cycle(run.cycle), most), 1):
        if depth % 4_096 == 0:
            meter.tick(f"replaying the worst run ({depth:,} commands)")
        state = executor.step(command, state)
        truth = exact.matrices[command] @ truth
        if (error := float(np.abs(state - truth).max() / size)) > tolerance:
            return depth, error
    return None

"""The safe depth, a word that breaks it, and the `drift` claim that they decide."""

import numpy as np

from symverify.budget import Meter, skipped
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, InputError, OutOfBudget, count
from symverify.numerics.formats import Format
from symverify.operators.execution import format_of, require_one_product
from symverify.operators.operator_set import OperatorSet
from symverify.subjects.matrices.drift import bound_drift
from symverify.subjects.matrices.findings import DriftRecord, StrayRecord
from symverify.subjects.matrices.norms import Matrices, by_parts
from symverify.subjects.matrices.recording import stored_values
from symverify.subjects.matrices.settings import MatrixSettings
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.matrices.statements import StateDrift
from symverify.subjects.matrices.straying import straying_run

_USUAL_RUN = 20_000  # commands that are replayed
_LONGEST_RUN = 1_000_000  # if that many are asked for


def find_drift(
    stored: OperatorSet,
    matrices: Matrices,
    snapped: Snapped,
    options: MatrixSettings,
    meter: Meter,
    notes: list[str],
) -> DriftRecord | OutOfBudget:
    form, tolerance, run = format_of(stored, options), options.tolerance, None
    if not np.isfinite(held := by_parts(form.rounded, matrices)).all():
        raise InputError(f"the matrices overflow {form.name}.")
    try:
        require_one_product(stored)
        bound = bound_drift(held, snapped, form, tolerance, meter)
    except OutOfBudget as reason:
        notes.append(skipped("The safe depth", reason))
        return reason
    asked = options.depth if (options.depth or 0) > bound.safe_depth else 0
    try:
        longest = min(max(asked or 0, _USUAL_RUN), _LONGEST_RUN)
        lengths = range(bound.safe_depth + 1, longest + 1)
        run = straying_run(held, snapped, form, tolerance, lengths, meter)
    except OutOfBudget as reason:
        notes.append(skipped("The search for a word that strays", reason))
    record = None
    if run:
        cycle, state = [stored.names[letter] for letter in run.cycle], stored_values(run.state)
        record = StrayRecord(cycle=cycle, length=run.length, state=state, error=run.error)
    return DriftRecord(
        dtype=form.name,
        tolerance=tolerance,
        safe_depth=bound.safe_depth,
        block=bound.block,
        run=record,
    )


def prove_drift(drift: DriftRecord | OutOfBudget, options: MatrixSettings, form: Format) -> Claim:
    theorem = StateDrift(options.depth or 0, form.name, options.tolerance)
    if not isinstance(drift, DriftRecord):
        return theorem.unknown(drift)
    if theorem.depth <= drift.safe_depth:
        return theorem.proved()
    proved = f"Up to {count(drift.safe_depth, 'command')} is proved."
    if drift.run and drift.run.length <= theorem.depth:
        return theorem.refuted(
            f"A run of {count(drift.run.length, 'command')} errs by {drift.run.error:.3g} * |x|. {proved}"
        )
    return theorem.unknown(Incomplete(f"no run so short was seen to fail. {proved}"))

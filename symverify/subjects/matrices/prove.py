"""Matrices in any basis: the exact representation that they are near, and what follows from it."""

from collections import Counter
from typing import Any

import numpy as np

from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.claims.claim import no_snap
from symverify.errors import OutOfBudget
from symverify.operators.execution import format_of, in_torchs_precision
from symverify.operators.findings import OperatorRecord, described, recorded
from symverify.operators.operator_set import OperatorSet, dense
from symverify.solver.smt import Prover
from symverify.subjects.matrices.conservation import prove_forms
from symverify.subjects.matrices.depth import find_drift, prove_drift
from symverify.subjects.matrices.findings import DriftRecord, MatrixReport
from symverify.subjects.matrices.inputs import read_matrices
from symverify.subjects.matrices.norms import Matrices
from symverify.subjects.matrices.recording import record_of
from symverify.subjects.matrices.relations import prove_residuals, refute_relations
from symverify.subjects.matrices.rivals import rivals
from symverify.subjects.matrices.settings import MatrixSettings
from symverify.subjects.matrices.snap import other_group, prove_snap
from symverify.subjects.matrices.statements import Decomposes
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.specification import specify

_SNAP_SHARE = 0.7  # of the time that is left


def as_matrices(stored: OperatorSet) -> Matrices:
    values = dense(stored.values) if stored.matrices is None else stored.matrices
    return values.astype(complex if np.iscomplexobj(values) else float)


def verify(
    operators: Any, presentation: Any, options: MatrixSettings, meter: Meter
) -> MatrixReport:
    given, fit = read_matrices(operators, presentation, options, meter)
    stored, request = specify(given, presentation, options, meter)
    options, precision = in_torchs_precision(options, stored)
    prover, matrices, tolerance = Prover(meter), as_matrices(stored), options.snap_tolerance
    near = list(refute_relations(matrices, stored.names, request, tolerance, meter))
    snap = prove_snap(matrices, stored.names, request, tolerance, near, meter.share(_SNAP_SHARE))
    snapped, notes, fields = snap.snapped, list[str](), dict[str, Any]()
    action = Action(stored.names, snapped.images) if snapped else None
    algebra = prove_algebra(action, request, options, prover, as_monoid=False)
    claims = [snap.claim, *algebra.claims]
    drift: DriftRecord | OutOfBudget = no_snap()
    if snapped and snap.found:
        record = record_of(snap, snapped, stored.names, request, algebra.claims, meter)
        is_presented = bool(record.faithful) or snapped.source.is_whole
        notes += rivals(snap.found, record.distance, tolerance, is_presented=is_presented)
        sizes = Counter(snapped.split.kinds)
        parts = Decomposes(
            [part.degree for part in record.parts], [sizes[k] for k in sorted(sizes)]
        )
        claims += [parts.proved(), *prove_forms(matrices, snapped)]
        drift = find_drift(stored, matrices, snapped, options, meter, notes)
        rows = zip(stored.names, snapped.images.tolist(), snap.distances)
        fields = {
            "representation": record,
            "operators": [
                OperatorRecord(name=n, images=row, leak=d, margin=None) for n, row, d in rows
            ],
        }
    elif options.relations_only and not snap.is_finite:
        residuals = prove_residuals(matrices, stored.names, request, tolerance, meter)
        claims = [*residuals, *algebra.claims[len(near) :]]
    else:
        claims[1 : 1 + len(near)] = near
        notes += (
            other_group(matrices, stored.names, tolerance, meter) if request.presentation else []
        )
    if options.depth is not None:
        claims.append(prove_drift(drift, options, format_of(stored, options)))
    if isinstance(drift, DriftRecord):
        fields |= {"straying": drift, "safe_depth": drift.safe_depth}
    return MatrixReport.of(
        prover,
        claims,
        notes=algebra.notes + notes,
        group=algebra.group,
        fit=fit,
        names=list(stored.names),
        specification=request.record(),
        settings=recorded(options, [stored]) | precision,
        **described(stored),
        **fields,
    )

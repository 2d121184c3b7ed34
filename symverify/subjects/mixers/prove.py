"""Kinds that are not snapped: stochastic and doubly stochastic matrices."""

from typing import Any

import numpy as np

from symverify.budget import Meter, skipped
from symverify.errors import InputError, OutOfBudget
from symverify.io.arrays import Floats
from symverify.numerics.accumulation import MassBound, deepest
from symverify.operators.column_sums import prove_column_sums
from symverify.operators.execution import format_of, in_torchs_precision, require_one_product
from symverify.operators.findings import described, recorded
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators, require_used
from symverify.operators.statements import ColumnSums
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.mixers.findings import MixerReport, Mixing, Residuals
from symverify.subjects.mixers.products import prove_non_negative, prove_products
from symverify.subjects.mixers.settings import MixerSettings
from symverify.subjects.mixers.statements import RowSums

_WORST_SHOWN = 10


def verify(operators: Any, presentation: Any, options: MixerSettings, meter: Meter) -> MixerReport:
    if presentation is not None:
        raise InputError(
            f"{option('kind', options.kind)} has no exact operators, so it takes no presentation."
        )
    stored = read_operators(operators, options)
    require_used(options, [stored], [])
    options, precision = in_torchs_precision(options, stored)
    names, prover, form = stored.names, Prover(meter), format_of(stored, options)
    entries, by_column, by_row = _summands(stored)
    claims = [
        prove_non_negative(names, entries),
        prove_column_sums(ColumnSums(options.mass_tolerance), names, by_column, prover),
    ]
    if options.doubly:
        rows = RowSums(options.mass_tolerance)
        claims.append(prove_column_sums(rows, names, by_row, prover, rows=True))

    bound: MassBound | OutOfBudget
    findings: dict[str, Any]
    try:
        require_one_product(stored)
        if stored.matrices is None:
            bound = MassBound.of_counts(by_column[:, 0].astype(np.intp), form)
            transposed = MassBound.of_counts(by_row[:, :, 0].astype(np.intp), form)
        else:
            bound = MassBound.of(stored.matrices, form, meter)
            transposed = MassBound.of(stored.matrices.mT, form, meter)
        findings = _findings(stored, options, bound, transposed)
    except OutOfBudget as reason:
        bound, findings = reason, {"notes": [skipped("The safe depth", reason)]}
    if (depth := options.depth) is not None:
        tolerance = options.tolerance
        claims.append(prove_products(names, stored.matrices, bound, form, depth, tolerance, meter))
    settings = recorded(options, [stored]) | precision
    return MixerReport.of(prover, claims, settings=settings, **findings, **described(stored))


def _findings(
    stored: OperatorSet, options: MixerSettings, bound: MassBound, transposed: MassBound
) -> dict[str, Any]:
    safe_depth = deepest(lambda n: max(bound.lost(n), bound.gained(n)) <= options.tolerance)
    depth = safe_depth if options.depth is None else options.depth
    columns, rows, least = _residuals(stored)
    badness = np.maximum(np.maximum(columns, -least), rows if options.doubly else 0)
    worst = [
        Residuals(name=stored.names[i], index=i, columns=columns[i], rows=rows[i], least=least[i])
        for i in np.argsort(-badness, kind="stable")[:_WORST_SHOWN].tolist()
    ]
    mixing = Mixing(
        count=len(stored.names),
        columns=columns.max(),
        rows=rows.max(),
        depth=depth,
        mass=bound.lost(depth),
        gain=bound.gained(depth),
        max_norm_gain=transposed.gained(depth),
        worst=worst,
    )
    return {"mixing": mixing, "safe_depth": safe_depth}


def _summands(stored: OperatorSet) -> tuple[Floats, Floats, Floats]:
    """Stacks with the operators' least entries, with their column sums, and with their row sums.

    Matrices are all three. For image lists they have one entry, one row and one column.
    """
    if stored.matrices is not None:
        return stored.matrices, stored.matrices, stored.matrices
    count, slots = stored.values.shape
    arrivals = np.zeros((count, slots, 1))
    np.add.at(arrivals, (np.arange(count)[:, None], stored.values), 1)
    least = np.full((count, 1, 1), 1.0 if slots == 1 else 0.0)
    return least, np.ones((count, 1, slots)), arrivals


def _residuals(stored: OperatorSet) -> tuple[Floats, Floats, Floats]:
    entries, by_column, by_row = _summands(stored)
    columns, rows = (
        np.abs(stack.sum(axis, dtype=float) - 1).max(axis=1)
        for stack, axis in ((by_column, 1), (by_row, 2))
    )
    return columns, rows, entries.min(axis=(1, 2)).astype(float)


def fitting_kind(stored: OperatorSet, tolerance: float) -> str | None:
    """The kind here that `stored` seems to fit, as a hint."""
    if stored.matrices is None:
        return None
    columns, rows, least = _residuals(stored)
    if least.min() < 0 or columns.max() > tolerance:
        return None
    return "stochastic" if rows.max() > tolerance else "doubly-stochastic"

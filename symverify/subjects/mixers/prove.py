"""Kinds that are not snapped: stochastic and doubly stochastic matrices."""

from functools import partial

import numpy as np

from symverify.budget import skipped
from symverify.claims.claim import Claim
from symverify.errors import OutOfBudget
from symverify.io.arrays import Floats
from symverify.operators.operator_set import OperatorSet
from symverify.render.report import Mixing, Residuals
from symverify.settings import MixerSettings
from symverify.solver.smt import Prover
from symverify.subjects.mixers.products import prove_non_negative, prove_products
from symverify.subjects.permutations.conservation import prove_stored_conservation
from symverify.subjects.permutations.drift.bounds import MassBound, deepest
from symverify.subjects.permutations.drift.prove import format_of, require_one_product
from symverify.subjects.permutations.request import Findings, Request

_WORST_SHOWN = 10


def prove(stored: OperatorSet, _: Request, options: MixerSettings, prover: Prover) -> Findings:
    names, meter = stored.names, prover.meter
    form = format_of(stored, options)
    doubly = options.kind != "stochastic"
    entries, by_column, by_row = _summands(stored)
    conserves = partial(
        prove_stored_conservation, names, tolerance=options.mass_tolerance, prover=prover
    )
    claims = [prove_non_negative(names, entries), conserves(by_column)]
    if doubly:
        claims.append(conserves(by_row, rows=True))

    def products(bound: MassBound | str) -> list[Claim]:
        if options.depth is None:
            return []
        depth, tolerance = options.depth, options.tolerance
        return [prove_products(names, stored.matrices, bound, form, depth, tolerance, meter)]

    try:
        require_one_product(stored)
        if stored.matrices is None:
            bound = MassBound.of_counts(by_column[:, 0].astype(np.intp), form)
            transposed = MassBound.of_counts(by_row[:, :, 0].astype(np.intp), form)
        else:
            bound = MassBound.of(stored.matrices, form, meter)
            transposed = MassBound.of(stored.matrices.mT, form, meter)
    except OutOfBudget as reason:
        return Findings(
            claims=claims + products(str(reason)), notes=[skipped("The safe depth", reason)]
        )
    claims += products(bound)
    safe_depth = deepest(lambda n: max(bound.lost(n), bound.gained(n)) <= options.tolerance)
    depth = safe_depth if options.depth is None else options.depth

    columns, rows, least = _residuals(stored)
    badness = np.maximum(np.maximum(columns, -least), rows if doubly else 0)
    worst = [
        Residuals(name=names[i], index=i, columns=columns[i], rows=rows[i], least=least[i])
        for i in np.argsort(-badness, kind="stable")[:_WORST_SHOWN].tolist()
    ]
    mixing = Mixing(
        count=len(names),
        columns=columns.max(),
        rows=rows.max(),
        depth=depth,
        mass=bound.lost(depth),
        gain=bound.gained(depth),
        max_norm_gain=transposed.gained(depth),
        worst=worst,
    )
    return Findings(claims=claims, mixing=mixing, safe_depth=safe_depth)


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

"""Kinds that are not snapped: stochastic and doubly stochastic matrices."""

from functools import partial

import numpy as np

from symverify.arrays import Floats
from symverify.floats.drift import MassBound, deepest
from symverify.kinds.request import Findings, Request
from symverify.operators.operator_set import OperatorSet, dense
from symverify.proofs.conservation import prove_stored_conservation
from symverify.proofs.drift import format_of
from symverify.proofs.smt import Prover
from symverify.proofs.stochastic import prove_non_negative, prove_products
from symverify.reporting.report import Mixing, Residuals
from symverify.settings import MixerSettings

_WORST_SHOWN = 10


def prove(stored: OperatorSet, _: Request, options: MixerSettings, prover: Prover) -> Findings:
    names = stored.names
    form = format_of(stored, options)
    doubly = options.kind != "stochastic"
    matrices = dense(stored.values) if stored.matrices is None else stored.matrices
    conserves = partial(prove_stored_conservation, names, matrices, options.mass_tolerance, prover)
    claims = [prove_non_negative(names, matrices), conserves()]
    if doubly:
        claims.append(conserves(rows=True))
    held = form.rounded(matrices)
    bound = MassBound.of(held, form)
    depth = safe_depth = deepest(lambda n: max(bound.lost(n), bound.gained(n)) <= options.tolerance)
    if options.depth is not None:
        depth = options.depth
        claims.append(
            prove_products(names, held, bound, form, depth, options.tolerance, prover.meter)
        )

    columns, rows, least = _residuals(matrices)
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
        max_norm_gain=MassBound.of(held.mT, form).gained(depth),
        worst=worst,
    )
    return Findings(claims=claims, mixing=mixing, safe_depth=safe_depth)


def _residuals(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    columns, rows = (np.abs(matrices.sum(axis, dtype=float) - 1).max(axis=1) for axis in (1, 2))
    return columns, rows, matrices.min(axis=(1, 2)).astype(float)


def fitting_kind(stored: OperatorSet, tolerance: float) -> str | None:
    """The kind here that `stored` seems to fit, as a hint."""
    if stored.matrices is None:
        return None
    columns, rows, least = _residuals(stored.matrices)
    if least.min() < 0 or columns.max() > tolerance:
        return None
    return "stochastic" if rows.max() > tolerance else "doubly-stochastic"

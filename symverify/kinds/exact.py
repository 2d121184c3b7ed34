"""Kinds that snap to exact operators: permutations, signed permutations and functions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from symverify.algebra.action import Action
from symverify.algebra.words import Relation, spell
from symverify.exact import rounded_up
from symverify.floats.residuals import residuals
from symverify.kinds.algebraic import Request, prove_algebra
from symverify.kinds.stochastic import fitting_kind
from symverify.operators.operator_set import OperatorSet
from symverify.operators.snap import Exact, snap_all
from symverify.options import Options
from symverify.proofs import conservation, structure
from symverify.proofs.claim import Claim
from symverify.proofs.drift import measure_drift, prove_drift
from symverify.proofs.equations import Equations
from symverify.proofs.relations import prove_relation
from symverify.proofs.robustness import prove_robustness
from symverify.proofs.smt import Prover
from symverify.proofs.snapping import prove_snap
from symverify.reporting.report import OperatorRecord


def prove(
    stored: OperatorSet, request: Request, options: Options, prover: Prover
) -> dict[str, Any]:
    kind, meter = options.kind, prover.meter
    snaps = snap_all(stored, kind)
    claims = [prove_snap(stored, snaps, options.snap_tolerance, kind)]
    nearest = Exact.of(snaps)
    images = nearest.on_signed_slots if kind == "signed" else nearest.images
    exact, action = (
        (nearest, Action(stored.names, images)) if claims[0].verdict == "proved" else (None, None)
    )
    if stored.matrices is not None and kind != "signed":
        tolerance = options.mass_tolerance
        claims.append(
            conservation.prove_stored_conservation(stored.names, stored.matrices, tolerance, prover)
        )
    if exact and action:
        claims += _structure(Equations(action, prover), exact, stored, request, kind)

    drift = measure_drift(stored, exact, options, meter) if exact else None
    floating = []
    if options.depth is not None:
        floating.append(prove_drift(stored, exact, drift, options, meter))
    if options.command_noise is not None:
        floating.append(
            prove_robustness(stored, exact.images if exact else None, options.command_noise, meter)
        )

    found = prove_algebra(action, request, options, prover)
    if action and request.presentation and stored.matrices is not None:
        given = request.presentation
        gaps = residuals(
            stored.names, stored.matrices, given.definitions(stored.names), given.relations
        )
        for index, gap in enumerate(gaps):
            found["claims"][index].evidence["residual"] = gap
    if not action and (other := _fitting_kind(stored, options)):
        found["notes"].append(f"These operators would fit --as {other}.")
    records = [
        OperatorRecord(
            name=name, images=row.tolist(), leak=rounded_up(snap.leak), margin=snap.margin
        )
        for name, row, snap in zip(stored.names, images, snaps)
    ]
    found |= {"operators": records, "drift": drift, "safe_depth": drift and drift.safe_depth}
    return found | {"claims": claims + found["claims"] + floating}


def _structure(
    equations: Equations, exact: Exact, stored: OperatorSet, request: Request, kind: str
) -> Iterator[Claim]:
    if kind == "signed":
        yield conservation.prove_exact_length(exact, equations.prover)
    else:
        yield conservation.prove_exact_conservation(equations)
    if kind != "function":
        yield structure.prove_orthogonality(equations, stored.matrices)
    if 1 < len(stored.names) <= structure.COMMUTATION_OPERATORS:
        yield structure.prove_commutation(equations)
    if kind == "permutation" and not request.definitions:
        swaps = structure.derived_swaps(equations.action)
        extended = Equations(
            equations.action.extended({name: word for name, word, _ in swaps}), equations.prover
        )
        for name, word, images in swaps:
            relation = Relation(word, images)
            yield replace(
                prove_relation(extended, relation, "derivation"),
                statement=f"{spell(name)} = {relation}",
            )


def _fitting_kind(stored: OperatorSet, options: Options) -> str | None:
    for kind in ("permutation", "signed", "function"):
        tolerance = options.snap_tolerance
        if (
            kind != options.kind
            and prove_snap(stored, snap_all(stored, kind), tolerance, kind).verdict == "proved"
        ):
            return kind
    return fitting_kind(stored, options.mass_tolerance)

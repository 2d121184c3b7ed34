"""Kinds that snap to exact operators: permutations, signed permutations and functions."""

from collections.abc import Iterator
from dataclasses import replace

from symverify.algebra.words import Relation, spell
from symverify.exact import rounded_up
from symverify.floats.residuals import residuals
from symverify.kinds.algebraic import prove_algebra
from symverify.kinds.request import Findings, Request
from symverify.kinds.stochastic import fitting_kind
from symverify.operators.operator_set import OperatorSet
from symverify.operators.snap import Exact
from symverify.proofs import conservation, structure
from symverify.proofs.claim import Claim
from symverify.proofs.drift import measure_drift, prove_drift
from symverify.proofs.equations import Equations
from symverify.proofs.relations import prove_relation
from symverify.proofs.robustness import prove_robustness
from symverify.proofs.smt import Prover
from symverify.proofs.snapping import Snapping, prove_snap
from symverify.reporting.report import OperatorRecord
from symverify.settings import Conserving, ExactSettings, FunctionSettings


def prove(
    stored: OperatorSet, request: Request, options: ExactSettings, prover: Prover
) -> Findings:
    kind, meter = options.kind, prover.meter
    snapping = prove_snap(stored, kind, options.snap_tolerance)
    exact, action = snapping.exact, snapping.action
    claims = [snapping.claim]
    if stored.matrices is not None and isinstance(options, Conserving):
        tolerance = options.mass_tolerance
        claims.append(
            conservation.prove_stored_conservation(stored.names, stored.matrices, tolerance, prover)
        )
    if exact and action:
        claims += _structure(Equations(action, prover), exact, stored, request, kind)

    # These come before the algebra, whose searches may spend the whole budget.
    drift = measure_drift(stored, exact, options, meter) if exact else None
    floating = []
    if options.depth is not None:
        floating.append(prove_drift(stored, exact, drift, options, meter))
    if isinstance(options, FunctionSettings) and options.command_noise is not None:
        images = exact.images if exact else None
        floating.append(prove_robustness(stored, images, options.command_noise, meter))

    gaps = residuals(stored, request.presentation) if action and request.presentation else []
    found = prove_algebra(action, request, options, prover, gaps)
    found["claims"] = claims + found["claims"] + floating
    found["operators"] = _records(stored, snapping)
    if drift:
        found["drift"] = drift
        found["safe_depth"] = drift.safe_depth
    if not action and (other := _fitting_kind(stored, options)):
        found["notes"].append(f"These operators would fit --as {other}.")
    return found


def _records(stored: OperatorSet, snapping: Snapping) -> list[OperatorRecord]:
    rows = snapping.nearest.on_points.tolist()
    return [
        OperatorRecord(name=name, images=row, leak=rounded_up(snap.leak), margin=snap.margin)
        for name, row, snap in zip(stored.names, rows, snapping.snaps)
    ]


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


def _fitting_kind(stored: OperatorSet, options: ExactSettings) -> str | None:
    for kind in ("permutation", "signed", "function"):
        if kind != options.kind and prove_snap(stored, kind, options.snap_tolerance).exact:
            return kind
    conserving = options if isinstance(options, Conserving) else Conserving()
    return fitting_kind(stored, conserving.mass_tolerance)

"""Kinds that snap to exact operators: permutations, signed permutations and functions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from symverify.algebra.words.word import Relation, spell
from symverify.budget import Meter, skipped
from symverify.claims.claim import NO_SNAP, Claim
from symverify.errors import OutOfBudget
from symverify.exact import rounded_up
from symverify.operators.operator_set import OperatorSet
from symverify.render.report import OperatorRecord
from symverify.settings import Conserving, ExactSettings, FunctionSettings
from symverify.solver.smt import Prover
from symverify.subjects.mixers.prove import fitting_kind
from symverify.subjects.permutations import conservation, structure
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.drift.prove import (
    Drift,
    bound_drift,
    prove_drift,
    require_one_product,
    with_worst_run,
)
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.nearest import Exact
from symverify.subjects.permutations.relations import prove_relation
from symverify.subjects.permutations.request import Findings, Request
from symverify.subjects.permutations.residuals import residuals
from symverify.subjects.permutations.robustness.prove import prove_robustness
from symverify.subjects.permutations.snapping import Snapping, prove_snap

# Of the time that is left, so that some remains for the algebra.
_BOUND_SHARE = 0.5
_DRIFT_SHARE = 0.8


def prove(
    stored: OperatorSet, request: Request, options: ExactSettings, prover: Prover
) -> Findings:
    kind, meter = options.kind, prover.meter
    snapping = prove_snap(stored, kind, options.snap_tolerance, meter)
    exact, action = snapping.exact, snapping.action
    claims = [snapping.claim]
    if stored.matrices is not None and isinstance(options, Conserving):
        tolerance = options.mass_tolerance
        claims.append(
            conservation.prove_stored_conservation(stored.names, stored.matrices, tolerance, prover)
        )
    notes: list[str] = []
    drift: Drift | str = NO_SNAP
    if exact:
        try:
            require_one_product(stored)
            drift = bound_drift(stored, exact, options, meter.share(_BOUND_SHARE))
        except OutOfBudget as reason:
            drift = str(reason)
            notes.append(skipped("The safe depth", reason))
    if exact and action:
        claims += _structure(Equations(action, prover), exact, stored, request, kind)

    def searched(drift: Drift | str, meter: Meter) -> Drift | str:
        try:
            if exact and isinstance(drift, Drift):
                return with_worst_run(drift, stored, exact, options.depth, meter)
        except OutOfBudget as reason:
            notes.append(skipped("The search for a worst run", reason))
        return drift

    # Claims come before the algebra, whose searches may spend the whole budget, and figures after.
    floating = []
    needs_run = isinstance(drift, Drift) and (options.depth or 0) > drift.safe_depth
    if options.depth is not None:
        part = prover.meter.share(_DRIFT_SHARE)
        drift = searched(drift, part) if needs_run else drift
        floating.append(prove_drift(stored, exact, drift, options, part))
    if isinstance(options, FunctionSettings) and options.command_noise is not None:
        images = exact.images if exact else None
        floating.append(prove_robustness(stored, images, options.command_noise, meter))

    found = prove_algebra(action, request, options, prover)
    drift = drift if needs_run else searched(drift, prover.meter)
    if action and request.presentation:
        try:
            gaps = residuals(stored, request.presentation, prover.meter)
            found["claims"][: len(gaps)] = map(_with_residual, found["claims"], gaps)
        except OutOfBudget as reason:
            notes.append(skipped("Measuring the relations on the stored matrices", reason))
    found["notes"] += notes
    found["claims"] = claims + found["claims"] + floating
    found["operators"] = _records(stored, snapping)
    if isinstance(drift, Drift):
        found["drift"] = drift
        found["safe_depth"] = drift.safe_depth
    if not action and (other := _fitting_kind(stored, options, meter)):
        found["notes"].append(f"These operators would fit --as {other}.")
    return found


def _with_residual(claim: Claim, residual: float | None) -> Claim:
    return replace(claim, evidence=claim.evidence | {"residual": residual})


def _records(stored: OperatorSet, snapping: Snapping) -> list[OperatorRecord]:
    points = snapping.nearest.on_points
    numbers = np.arange(points.shape[1]).astype(object)  # each is made once, and the rows share it
    rows = (numbers[row].tolist() for row in points)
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


def _fitting_kind(stored: OperatorSet, options: ExactSettings, meter: Meter) -> str | None:
    with suppress(OutOfBudget):
        for kind in ("permutation", "signed", "function"):
            if (
                kind != options.kind
                and prove_snap(stored, kind, options.snap_tolerance, meter).exact
            ):
                return kind
    conserving = options if isinstance(options, Conserving) else Conserving()
    return fitting_kind(stored, conserving.mass_tolerance)

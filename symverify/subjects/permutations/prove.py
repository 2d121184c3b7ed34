"""Kinds that snap to exact operators: permutations, signed permutations and functions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from symverify.algebra.words.word import Relation
from symverify.budget import Meter, skipped
from symverify.claims.claim import Claim, no_snap
from symverify.errors import OutOfBudget
from symverify.operators.column_sums import prove_column_sums
from symverify.operators.execution import in_torchs_precision, require_one_product
from symverify.operators.findings import described, recorded
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.operators.statements import ColumnSums
from symverify.settings import Conserving
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.permutations import conservation, structure
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.drift.prove import (
    bound_drift,
    prove_drift,
    with_worst_run,
)
from symverify.subjects.permutations.drift.record import Drift
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.findings import PermutationReport
from symverify.subjects.permutations.nearest import Exact
from symverify.subjects.permutations.records import operator_records
from symverify.subjects.permutations.relations import prove_relation
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.residuals import residuals
from symverify.subjects.permutations.settings import (
    BY_KIND,
    ExactSettings,
    PermutationSettings,
    SignedSettings,
    UnsignedSettings,
)
from symverify.subjects.permutations.snapping import prove_snap
from symverify.subjects.permutations.specification import specify
from symverify.subjects.permutations.statements import Derives

# Of the time that is left, so that some remains for the algebra.
_BOUND_SHARE = 0.5
_DRIFT_SHARE = 0.8
_MEASURING_SHARE = 0.1


def verify(
    operators: Any, presentation: Any, options: ExactSettings, meter: Meter
) -> PermutationReport:
    stored, request = specify(read_operators(operators, options), presentation, options, meter)
    options, precision = in_torchs_precision(options, stored)
    prover, notes = Prover(meter), list[str]()
    snapping = prove_snap(stored, options.kind, options.snap_tolerance, meter)
    exact, action = snapping.exact, snapping.action
    claims = [snapping.claim]
    if stored.matrices is not None and isinstance(options, Conserving):
        sums = ColumnSums(options.mass_tolerance)
        claims.append(prove_column_sums(sums, stored.names, stored.matrices, prover))
    drift = _bounded(stored, exact, options, meter, notes) if exact else no_snap()
    if exact and action:
        claims += _structure(Equations(action, prover), exact, stored, request, options)

    def searched(drift: Drift | OutOfBudget, meter: Meter) -> Drift | OutOfBudget:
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
        floating.append(prove_drift(stored, snapping.nearest, drift, options, part))
    if isinstance(options, UnsignedSettings) and options.command_noise is not None:
        from symverify.subjects.permutations.robustness.prove import prove_robustness

        images = exact.images if exact else None
        floating.append(prove_robustness(stored, images, options.command_noise, meter))

    gaps = _measured(stored, request, prover.meter, notes) if action else []
    found = prove_algebra(
        action, request, options, prover, as_monoid=options.may_merge, residuals=gaps
    )
    drift = drift if needs_run else searched(drift, prover.meter)
    if not action and (other := _fitting_kind(stored, options, meter)):
        notes.append(f"These operators would fit {option('kind', other)}.")
    return PermutationReport.of(
        prover,
        claims + found.claims + floating,
        notes=found.notes + notes,
        group=found.group,
        monoid=found.monoid,
        operators=operator_records(stored, snapping),
        drift=drift if isinstance(drift, Drift) else None,
        safe_depth=drift.safe_depth if isinstance(drift, Drift) else None,
        specification=request.record(),
        settings=recorded(options, [stored]) | precision,
        **described(stored),
    )


def _bounded(
    stored: OperatorSet, exact: Exact, options: ExactSettings, meter: Meter, notes: list[str]
) -> Drift | OutOfBudget:
    try:
        require_one_product(stored)
        return bound_drift(stored, exact, options, meter.share(_BOUND_SHARE))
    except OutOfBudget as reason:
        notes.append(skipped("The safe depth", reason))
        return reason


def _measured(
    stored: OperatorSet, request: Request, meter: Meter, notes: list[str]
) -> list[float | None]:
    try:
        given = request.presentation
        return residuals(stored, given, meter.share(_MEASURING_SHARE)) if given else []
    except OutOfBudget as reason:
        notes.append(skipped("Measuring the relations on the stored matrices", reason))
        return []


def _structure(
    equations: Equations,
    exact: Exact,
    stored: OperatorSet,
    request: Request,
    options: ExactSettings,
) -> Iterator[Claim]:
    if isinstance(options, SignedSettings):
        yield conservation.prove_exact_length(exact, equations.prover)
    else:
        yield conservation.prove_exact_conservation(equations)
    if not options.may_merge:
        yield structure.prove_orthogonality(equations, stored.matrices)
    if 1 < len(stored.names) <= structure.COMMUTATION_OPERATORS:
        yield structure.prove_commutation(equations)
    if isinstance(options, PermutationSettings) and not request.definitions:
        swaps = structure.derived_swaps(equations.action)
        extended = Equations(
            equations.action.extended({name: word for name, word, _ in swaps}), equations.prover
        )
        for name, word, images in swaps:
            relation = Relation(word, images)
            yield prove_relation(Derives(str(relation), name), relation, extended)


def _fitting_kind(stored: OperatorSet, options: ExactSettings, meter: Meter) -> str | None:
    from symverify.subjects.mixers.prove import fitting_kind

    with suppress(OutOfBudget):
        for kind in BY_KIND:
            if (
                kind != options.kind
                and prove_snap(stored, kind, options.snap_tolerance, meter).exact
            ):
                return kind
    conserving = options if isinstance(options, Conserving) else Conserving()
    return fitting_kind(stored, conserving.mass_tolerance)

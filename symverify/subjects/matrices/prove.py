"""Matrices in any basis: the exact representation that they are near, and what follows from it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from symverify.algebra.cayley.trivial_words import short_relators
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Relation, spell
from symverify.budget import Meter, skipped
from symverify.claims.claim import Claim, no_snap, worst
from symverify.errors import Incomplete, InputError, OutOfBudget, count
from symverify.exact import brief, digits
from symverify.numerics.formats import Format
from symverify.operators.execution import format_of, in_torchs_precision, require_one_product
from symverify.operators.findings import OperatorRecord, described, recorded
from symverify.operators.operator_set import OperatorSet, dense
from symverify.operators.read import read_operators
from symverify.operators.stored import Stored
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.matrices import snapping
from symverify.subjects.matrices.conservation import prove_forms
from symverify.subjects.matrices.description import describe
from symverify.subjects.matrices.drift import bound_drift, in_format
from symverify.subjects.matrices.findings import (
    DriftRecord,
    KernelRecord,
    MatrixReport,
    Representation,
    RungRecord,
    StrayRecord,
)
from symverify.subjects.matrices.norms import Matrices, Near
from symverify.subjects.matrices.relations import prove_residuals, refute_relations
from symverify.subjects.matrices.settings import MatrixSettings
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.matrices.statements import Decomposes, NearRepresentation, StateDrift
from symverify.subjects.matrices.straying import straying_run
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.specification import specify

_SNAP_SHARE = 0.7  # of the time that is left
_HINT_SHARE = 0.1
_USUAL_RUN, _LONGEST_RUN = (
    20_000,
    1_000_000,
)  # commands that are replayed; the latter if they are asked for
_KERNEL_WORDS = 4
_ROOM = 1.006  # so that a distance still holds when it is printed to three digits
_FAR = 0.5  # of a matrix's own norm


@dataclass(frozen=True)
class Snap:
    """`distances` are proved, one for each matrix. The group `is_finite` if the presented one is."""

    claim: Claim
    snapped: Snapped | None = None
    distances: Sequence[float] = ()
    is_finite: bool = False


def as_matrices(stored: OperatorSet) -> Matrices:
    values = dense(stored.values) if stored.matrices is None else stored.matrices
    return values.astype(complex if np.iscomplexobj(values) else float)


def verify(
    operators: Any, presentation: Any, options: MatrixSettings, meter: Meter
) -> MatrixReport:
    stored, request = specify(read_operators(operators, options), presentation, options, meter)
    options, precision = in_torchs_precision(options, stored)
    prover, matrices, tolerance = Prover(meter), as_matrices(stored), options.snap_tolerance
    near = list(refute_relations(matrices, stored.names, request, tolerance, meter))
    snap = prove_snap(matrices, stored.names, request, tolerance, near, meter.share(_SNAP_SHARE))
    snapped, notes, fields = snap.snapped, list[str](), dict[str, Any]()
    action = Action(stored.names, snapped.images) if snapped else None
    algebra = prove_algebra(action, request, options, prover, as_monoid=False)
    claims = [snap.claim, *algebra.claims]
    drift: DriftRecord | OutOfBudget = no_snap()
    if snapped:
        record = _record(snap, snapped, stored.names, request, algebra.claims, meter)
        sizes = Counter(snapped.split.kinds)
        parts = Decomposes(
            [part.degree for part in record.parts], [sizes[k] for k in sorted(sizes)]
        )
        claims += [parts.proved(), *prove_forms(matrices, snapped)]
        drift = _drift(stored, matrices, snapped, options, meter, notes)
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
            _other_group(matrices, stored.names, tolerance, meter) if request.presentation else []
        )
    if options.depth is not None:
        claims.append(_prove_drift(drift, options, format_of(stored, options)))
    if isinstance(drift, DriftRecord):
        fields |= {"straying": drift, "safe_depth": drift.safe_depth}
    return MatrixReport.of(
        prover,
        claims,
        notes=algebra.notes + notes,
        group=algebra.group,
        specification=request.record(),
        settings=recorded(options, [stored]) | precision,
        **described(stored),
        **fields,
    )


def prove_snap(
    matrices: Matrices,
    names: Sequence[str],
    request: Request,
    tolerance: float,
    relations: Sequence[Claim],
    meter: Meter,
) -> Snap:
    """Averaging guesses exact matrices, and `stability` shows that some exist, within a known error.

    One of the `relations` that no matrices so near can satisfy refutes.
    """
    given = request.presentation
    theorem = NearRepresentation(tolerance, given is not None)
    is_finite = bool(given and given.order)
    if broken := next((claim for claim in relations if claim.verdict == "refuted"), None):
        witness: Any = broken.certificate
        detail = f"No matrices so near satisfy {witness.relation}."
        return Snap(
            theorem.refuted(detail, witness), is_finite=is_finite or _closes(request, meter)
        )
    try:
        found = snapping.search(matrices, names, given, tolerance, meter)
        is_finite |= bool(found and found.group.is_whole)
        if found is None or not found.distance < max(tolerance, _FAR * Near(matrices[0]).most):
            advice = "" if given else f" If you know the group, give {option('presentation')}."
            raise Incomplete(f"none were found. The group may be infinite, or too large.{advice}")
        snapped = snapping.prove_snapped(found, meter)
    except OutOfBudget as reason:
        return Snap(theorem.unknown(reason), is_finite=is_finite or _closes(request, meter))
    exact = map(snapped.in_users_basis, snapped.multiplied.generators)
    distances = [(Near(matrix) - own).most for matrix, own in zip(matrices, exact)]
    if not (distance := max(distances)) < np.inf:
        return Snap(
            theorem.unknown(Incomplete("the basis is too nearly singular.")), is_finite=is_finite
        )
    if distance > tolerance:
        why = Incomplete(
            f"the nearest that were found, for a group of order {brief(snapped.multiplied.ladder.order)}, "
            f"are {distance:.3g} away. {option('snap_tolerance', f'{1.05 * distance:.2g}')} would do."
        )
        return Snap(theorem.unknown(why), is_finite=is_finite)
    distances = [min(_ROOM * own, tolerance) for own in distances]
    claim = theorem.proved(f"The furthest is within {max(distances):.3g}, in the spectral norm.")
    return Snap(claim, snapped, distances, is_finite)


def _closes(request: Request, meter: Meter) -> bool:
    with suppress(OutOfBudget):
        return bool(request.presentation and snapping.is_seen_finite(request.presentation, meter))
    return False


def _other_group(
    matrices: Matrices, names: Sequence[str], tolerance: float, meter: Meter
) -> list[str]:
    snap = prove_snap(matrices, names, Request(), tolerance, [], meter.share(_HINT_SHARE))
    if snap.snapped is None:
        return []
    order = brief(snap.snapped.multiplied.ladder.order)
    return [f"With no presentation, they snap to a group of order {order}."]


def _record(
    snap: Snap,
    snapped: Snapped,
    names: tuple[str, ...],
    request: Request,
    algebra: Sequence[Claim],
    meter: Meter,
) -> Representation:
    classes, parts = describe(snapped, names, meter)
    source, order = snapped.source, snapped.multiplied.ladder.order
    verdict = worst(claim for claim in algebra if claim.kind == "presents")
    faithful = {"proved": True, "refuted": False}.get(verdict)
    kernel = None
    if request.presentation and source.is_whole:
        faithful, words = source.order == order, list[str]()
        with suppress(OutOfBudget):
            whole = Action(names, source.images)
            trivial = () if faithful else short_relators(Action(names, snapped.images), meter)
            apart = (spell(word) for word in trivial if not whole.satisfies([Relation(word)]))
            words = list(islice(apart, _KERNEL_WORDS))
        kernel = KernelRecord(order=digits(source.order // order), words=words)
    elif faithful is not None:
        said = (claim.evidence.get("word") for claim in algebra if claim.kind == "presents")
        kernel = KernelRecord(order="1" if faithful else None, words=list(filter(None, said)))
    return Representation(
        distance=max(snap.distances),
        degrees=sorted(span.stop - span.start for span in snapped.fine.spans),
        parts=parts,
        classes=classes,
        faithful=faithful,
        kernel=kernel,
        blocks=[span.stop - span.start for span in snapped.blocks],
        basis=_stored(snapped.basis),
        unitary=_stored(snapped.multiplied.generators),
        error=snapped.stable.error,
        fine=None if snapped.fine.spans == snapped.blocks else _stored(snapped.fine.basis),
        fine_blocks=[span.stop - span.start for span in snapped.fine.spans],
        rungs=[
            RungRecord(base=rung.base, letters=[list(letter.word) for letter in rung.letters])
            for rung in snapped.multiplied.ladder.rungs
        ],
    )


def _stored(values: Matrices) -> Stored:
    return Stored.of(values, "float64")


def _drift(
    stored: OperatorSet,
    matrices: Matrices,
    snapped: Snapped,
    options: MatrixSettings,
    meter: Meter,
    notes: list[str],
) -> DriftRecord | OutOfBudget:
    form, tolerance, run = format_of(stored, options), options.tolerance, None
    if not np.isfinite(held := in_format(matrices, form)).all():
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
        run = straying_run(held, snapped, form, tolerance, longest, meter)
    except OutOfBudget as reason:
        notes.append(skipped("The search for a word that strays", reason))
    record = None
    if run:
        cycle, state = [stored.names[letter] for letter in run.cycle], _stored(run.state)
        record = StrayRecord(cycle=cycle, length=run.length, state=state, error=run.error)
    return DriftRecord(
        dtype=form.name,
        tolerance=tolerance,
        safe_depth=bound.safe_depth,
        block=bound.block,
        run=record,
    )


def _prove_drift(drift: DriftRecord | OutOfBudget, options: MatrixSettings, form: Format) -> Claim:
    theorem = StateDrift(options.depth or 0, form.name, options.tolerance)
    if not isinstance(drift, DriftRecord):
        return theorem.unknown(drift)
    if theorem.depth <= drift.safe_depth:
        return theorem.proved()
    proved = f"Up to {count(drift.safe_depth, 'command')} is proved."
    if drift.run and drift.run.length <= theorem.depth:
        return theorem.refuted(
            f"A word of {drift.run.length:,} strays by {drift.run.error:.3g}. {proved}"
        )
    return theorem.unknown(Incomplete(f"no word so short was found that strays. {proved}"))

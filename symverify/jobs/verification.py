"""The main job: read, snap, prove, report."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.group import Group
from symverify.algebra.naming import name_group
from symverify.algebra.permutations import orbits
from symverify.algebra.presentation import Presentation
from symverify.algebra.words import Relation, spell
from symverify.budget import Meter, Progress
from symverify.errors import OutOfBudget
from symverify.exact import digits, rounded_up
from symverify.files import PathLike
from symverify.floats.residuals import residuals
from symverify.jobs.specification import Request, read_request
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.operators.snap import Exact, snap_all
from symverify.options import Options
from symverify.proofs import structure
from symverify.proofs.claim import Claim, worst
from symverify.proofs.conservation import prove_exact_conservation, prove_stored_conservation
from symverify.proofs.drift import measure_drift, prove_drift
from symverify.proofs.equations import Equations
from symverify.proofs.hints import relation_hints
from symverify.proofs.intervals import prove_action_intervals
from symverify.proofs.order import prove_order
from symverify.proofs.presents import prove_presents
from symverify.proofs.relations import prove_relation
from symverify.proofs.robustness import prove_robustness
from symverify.proofs.smt import Prover
from symverify.proofs.snapping import prove_snap
from symverify.reporting.report import GroupRecord, OperatorRecord, Report
from symverify.reporting.stored import Stored
from symverify.version import __version__

_version = cache(version)
_CONVENTIONS = {
    "matrices": "y = M @ x, after transposing any that were read with the row orientation",
    "images": "0-based; the content of slot j moves to slot images[j]",
    "words": "a*b does a, then b; a @ b is b*a; cycles are 1-based",
}
_IN_SPECIFICATION = ("names", "bind", "define", "claims", "intended")


def verify(
    operators: Any,
    presentation: Presentation | PathLike | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Prove what `operators` do, and that they generate `presentation` if one is given.

    `operators` is a path or a list of paths, a Torch module, a tensor or array, or a mapping from
    names to matrices, image lists or cycles. `presentation` is a library name, a file or text.
    `options` are the fields of `Options`.

    >>> verify({"AB": "(1,2)", "BC": "(2,3)"}, "S3").verdict
    'proved'
    """
    started, settings = time.perf_counter(), Options.of(options)
    stored = read_operators(operators, settings)
    request = read_request(stored, presentation, settings)
    if settings.command_noise is not None and stored.module is not None:
        from symverify.tracing.plain_stack import plain_stack

        commands, transposed = tuple(range(len(stored.names))), settings.orientation == "row"
        stored = replace(stored, network=plain_stack(stored.module, commands, transposed))
    stored = stored.only(list(request.binding.values()) or stored.names)
    prover = Prover(Meter(settings.budget, progress))
    found = _prove_permutations(stored, request, settings, prover)
    return build_report(
        prover,
        started,
        title=stored.title,
        slots=stored.slots,
        specification=request.record(),
        inputs=list(stored.sources),
        stored=Stored.of(stored.values, stored.dtype),
        conventions=_CONVENTIONS,
        settings={k: v for k, v in vars(settings).items() if k not in _IN_SPECIFICATION},
        **found,
    )


def build_report(prover: Prover, started: float, claims: list[Claim], **fields: Any) -> Report:
    """A report on `claims`, stamped with the versions in use and the time since `started`."""
    import z3

    versions = {
        "symverify": __version__,
        "python": sys.version.split()[0],
        "numpy": np.__version__,
        "torch": _version("torch"),
        "z3": z3.get_version_string(),
    }
    times = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.perf_counter() - started, 3),
    }
    report = Report(verdict=worst(claims), claims=claims, versions=versions, times=times, **fields)
    report._obligations = prover.discharged
    return report


def _prove_permutations(
    stored: OperatorSet, request: Request, options: Options, prover: Prover
) -> dict[str, Any]:
    snaps = snap_all(stored)
    claims = [prove_snap(stored, snaps, options.snap_tolerance)]
    action = equations = group = None
    if stored.matrices is not None:
        claims.append(
            prove_stored_conservation(stored.names, stored.matrices, options.mass_tolerance, prover)
        )
    if claims[0].verdict == "proved":
        action = Action(stored.names, np.array([snap.images for snap in snaps]))
        claims += _structure(Equations(action, prover), stored, request)
        equations = Equations(action.extended(request.definitions), prover)

    given = request.presentation
    relations = [prove_relation(equations, r) for r in given.relations] if given else []
    if given and action and stored.matrices is not None:
        defined = given.definitions(stored.names)
        gaps = residuals(stored.names, stored.matrices, defined, given.relations)
        relations = [
            replace(c, evidence=c.evidence | {"residual": g}) for c, g in zip(relations, gaps)
        ]
    claims += relations + [prove_relation(equations, r, "equation") for r in request.claims]
    if action:
        order, group = prove_order(action, prover.meter)
        claims += [order] if group or not options.relations_only else []
    record = _describe(action, group, prover.meter) if action and group else None
    if options.interval_system:
        claims += prove_action_intervals(action, group.order if group else None, prover.meter)
    exact = Exact(action.images, np.ones_like(action.images)) if action else None
    drift = measure_drift(stored, exact, options, prover.meter) if exact else None
    floating = []
    if options.depth is not None:
        floating.append(prove_drift(stored, exact, drift, options, prover.meter))
    if options.command_noise is not None:
        images = action.images if action else None
        floating.append(prove_robustness(stored, images, options.command_noise, prover.meter))
    if given and not options.relations_only:
        extended, size = equations.action if equations else None, group.order if group else None
        claims.append(prove_presents(given, extended, relations, size, prover.meter))

    notes = []
    if action and request.written and worst(relations) == "refuted":
        bound = tuple(request.binding.values())
        if len(bound) == len(request.written.generators):
            in_order = Action(bound, np.array([action[name] for name in bound]))
            notes = relation_hints(request.written, in_order, options.orientation)
    records = [
        OperatorRecord(
            name=name, images=s.images.tolist(), leak=rounded_up(s.leak), margin=s.margin
        )
        for name, s in zip(stored.names, snaps)
    ]
    return {
        "claims": claims + floating,
        "drift": drift,
        "safe_depth": drift and drift.safe_depth,
        "group": record,
        "operators": records,
        "notes": notes,
    }


def _structure(equations: Equations, stored: OperatorSet, request: Request) -> Iterator[Claim]:
    yield prove_exact_conservation(equations)
    yield structure.prove_orthogonality(equations, stored.matrices)
    if 1 < len(stored.names) <= structure.COMMUTATION_OPERATORS:
        yield structure.prove_commutation(equations)
    if not request.definitions and (swaps := structure.derived_swaps(equations.action)):
        extended = equations.action.extended({name: word for name, word, _ in swaps})
        for name, word, images in swaps:
            relation = Relation(word, images)
            claim = prove_relation(Equations(extended, equations.prover), relation, "derivation")
            yield replace(claim, statement=f"{spell(name)} = {relation}")


def _describe(action: Action, group: Group, meter: Meter) -> GroupRecord:
    name = None
    with suppress(OutOfBudget):
        name = name_group(action, group, meter)
    slots = [orbit.tolist() for orbit in orbits(action.images)]
    return GroupRecord(order=digits(group.order), name=name, orbits=slots)

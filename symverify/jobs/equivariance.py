"""Proving that a learned linear map is equivariant."""

import time
from typing import Any

import numpy as np

from symverify import limits
from symverify.algebra.action import Action
from symverify.algebra.presentation import Presentation, bind
from symverify.arrays import as_array
from symverify.budget import Meter, Progress
from symverify.errors import InputError, blaming
from symverify.jobs.snapped import snapped
from symverify.jobs.verification import build_report
from symverify.operators.checkpoints import select
from symverify.operators.read import paths_in, read_file
from symverify.options import Options
from symverify.proofs.equivariance import prove_equivariant
from symverify.proofs.smt import Prover
from symverify.reporting.report import Report


def prove_equivariance(
    weights: Any,
    source: Any,
    target: Any = None,
    *,
    key: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Prove `W @ source(g) = target(g) @ W`, entry by entry within `tolerance`, for the whole group.

    `weights` is a matrix, a file that holds one (under `key`), or an `nn.Linear` without a bias.
    `source` and `target` are operators as `verify` takes them, permutations or signed ones, and
    `target` is `source` unless it is given.

    >>> prove_equivariance([[2.0, 1.0], [1.0, 2.0]], ["(1,2)"]).verdict
    'proved'
    """
    started, settings, inputs = time.perf_counter(), Options.of(options), []
    paths = paths_in(weights)
    with blaming(paths[0] if paths else "the map"):
        if paths:
            weights, file = read_file(paths[0])
            inputs.append(file)
        if getattr(weights, "bias", None) is not None:
            raise InputError(
                "a layer with a bias is not linear. Pass its weight to prove that part."
            )
        weights = select(weights, key) if key else getattr(weights, "weight", weights)
        if isinstance(weights, dict):
            if len(weights) != 1:
                raise InputError("it holds several items. Choose the matrix with --key.")
            (weights,) = weights.values()
        matrix = as_array(weights).values.astype(float)
        matrix = matrix.T if settings.orientation == "row" else matrix
        if not (np.abs(matrix) <= limits.MAGNITUDE).all():
            raise InputError("it has an entry that is NaN, infinite or past 1e100.")
    before, after = (
        snapped(given, settings, signed=True)
        for given in (source, source if target is None else target)
    )
    if matrix.shape != (after.stored.slots, before.stored.slots):
        raise InputError(
            f"the map has shape {matrix.shape}, but the target has {after.stored.slots} slots "
            f"and the source {before.stored.slots}."
        )
    names = before.action.names
    binding = bind(
        Presentation(names, (), "the source"), after.action.names, {}, after.stored.title
    )
    aligned = Action(names, np.array([after.action[name] for name in binding.values()]))
    if settings.kind == "signed":
        matrix = np.kron([[1, -1], [-1, 1]], matrix)
    prover = Prover(Meter(settings.budget, progress))
    claim = prove_equivariant(matrix, before.action, aligned, settings.tolerance, prover.meter)
    return build_report(
        prover,
        started,
        [claim],
        title=inputs[0].name if inputs else "the map",
        subject="map",
        inputs=list(dict.fromkeys([*inputs, *before.stored.sources, *after.stored.sources])),
        settings={"kind": settings.kind, "tolerance": settings.tolerance, "binding": binding},
    )

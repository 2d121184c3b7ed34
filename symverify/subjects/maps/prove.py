"""Proving that a learned linear map is equivariant."""

from typing import Any

import numpy as np

from symverify.algebra.presentations.presentation import Presentation, bind
from symverify.algebra.words.action import Action
from symverify.budget import Progress
from symverify.errors import InputError, blaming, count
from symverify.io.arrays import Floats, as_array, require_in_range
from symverify.io.checkpoints import select
from symverify.io.conventions import require_orientation
from symverify.io.files import Source
from symverify.models.inputs import read_input
from symverify.operators.findings import recorded
from symverify.operators.read import paths_in, read_operators, require_used
from symverify.operators.stored import Stored
from symverify.settings import TEXT
from symverify.signatures import Operators
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.maps.findings import ActionRecord, MapReport, MatrixRecord
from symverify.subjects.maps.settings import MapSettings
from symverify.subjects.maps.spread import prove_equivariant
from symverify.subjects.permutations.records import operator_records
from symverify.subjects.permutations.snapped import Snapped, snap


def prove_map(
    weights: Any,
    source: Operators,
    target: "Operators | None",
    options: dict[str, Any],
    progress: Progress | None,
) -> MapReport:
    """Prove `W @ source(g) = target(g) @ W`. The option `key` is for the file of `weights`."""
    key = TEXT.checked("key", options["key"]) if "key" in options else None
    settings = MapSettings.of(options | {"key": None}, "a matrix's equivariance")
    prover = Prover(settings.meter(progress))
    matrix, inputs = _read_map(weights, key, settings)
    matrix = matrix.T if settings.orientation == "row" else matrix
    given = [source] if target is None else [source, target]
    actions = [read_operators(operators, settings) for operators in given]
    require_used(settings, actions, [matrix])
    before = snap(actions[0], settings, prover.meter)
    after = before if target is None else snap(actions[1], settings, prover.meter)
    if matrix.shape != (after.stored.slots, before.stored.slots):
        raise InputError(
            f"the map has shape {matrix.shape}, but the target has {count(after.stored.slots, 'slot')} "
            f"and the source {before.stored.slots}."
        )
    generators = before.action.names
    binding = bind(
        Presentation(generators, (), "the source"), after.action.names, {}, after.stored.title
    )
    aligned = Action(generators, after.action.select(binding.values()).images)
    on_points = np.kron([[1, -1], [-1, 1]], matrix) if settings.kind == "signed" else matrix
    claim = prove_equivariant(on_points, before.action, aligned, settings.tolerance, prover.meter)
    files = list(dict.fromkeys([*inputs, *before.stored.sources, *after.stored.sources]))
    return MapReport.of(
        prover,
        [claim],
        title=inputs[0].name if inputs else "the map",
        inputs=files,
        weights=MatrixRecord.of(matrix, list(map(files.index, inputs))),
        source=_action_record(before, files),
        target=None if target is None else _action_record(after, files),
        settings=recorded(settings, actions) | {"binding": binding} | ({"key": key} if key else {}),
    )


def _action_record(action: Snapped, files: list[Source]) -> ActionRecord:
    stored = action.stored
    return ActionRecord(
        slots=stored.slots,
        stored=Stored.of(stored.values, stored.dtype),
        operators=operator_records(stored, action.snapping),
        potentials=action.snapping.claim.evidence.get("potentials", {}),
        inputs=list(map(files.index, stored.sources)),
        read_with=sorted(stored.used),
    )


def _read_map(given: Any, key: str | None, settings: MapSettings) -> tuple[Floats, list[Source]]:
    paths, sources = paths_in(given), []
    with blaming(paths[0] if paths else "the map"):
        if paths:
            given, read = read_input(paths[0], with_config=False)
            sources = list(read)
            require_orientation(given, settings.orientation)
        if len(paths) > 1:
            raise InputError("a map is one matrix, in one file.")
        if hasattr(given, "named_parameters"):
            from symverify.subjects.maps.linear_layers import matrix_of

            if key or settings.orientation == "row":
                raise InputError(
                    f"{option('key')} and {option('orientation')} would have no effect on a layer."
                )
            given = matrix_of(given, settings.meter())
        given = select(given, key) if key else given
        if isinstance(given, dict):
            if len(given) != 1:
                raise InputError(f"it holds several items. Choose the matrix with {option('key')}.")
            (given,) = given.values()
        values = as_array(given).values
        require_in_range(values, lambda value, *index: f"it has {value} at {list(index)}")
    return values.astype(float), sources

"""Proving that a whole module is equivariant, or naming the line that breaks it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from symverify.budget import Meter, Progress
from symverify.checker.symmetry import snap_distance
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, InputError, OutOfBudget
from symverify.exact import rounded_up
from symverify.graph.capture.real_calls import mode_of
from symverify.graph.stepping.constants import as_roots, equalised, has_near_constants
from symverify.models.named import load_named
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.symmetries.conditions import theorem_of
from symverify.subjects.symmetries.explanations import parts_of
from symverify.subjects.symmetries.failures import not_proved
from symverify.subjects.symmetries.findings import StepGraph, SymmetryReport
from symverify.subjects.symmetries.groups import read_group
from symverify.subjects.symmetries.question import (
    Question,
    Walked,
    ask,
    graphs_of,
    is_tied_on_examples,
    walk,
)
from symverify.subjects.symmetries.settings import NamedSymmetrySettings, SymmetrySettings
from symverify.subjects.symmetries.statements import ConstantsSnap, ModuleCommutes
from symverify.subjects.symmetries.witnesses import (
    all_elements,
    fails_plainly,
    measured_defect,
)


def prove_named(
    checkpoint: Path | None, settings: NamedSymmetrySettings, progress: Progress | None = None
) -> SymmetryReport:
    """For the model that `settings` name, in evaluation mode."""
    meter = settings.meter(progress)
    named = load_named(settings.model, checkpoint, settings.key, settings.inputs)
    if named.examples is None:
        raise InputError(
            f"{settings.model} gives no example inputs. Return them with the module, or give "
            f"their shapes with {option('inputs')}."
        )
    if settings.stored_weights and checkpoint is None:
        named.used["weights_from"] = "the model as it was built"
    return prove_symmetry(
        named.module, named.examples, settings, meter, named.used, inputs=named.sources
    )


def prove_symmetry(
    module: nn.Module,
    examples: tuple[Any, ...],
    settings: SymmetrySettings,
    meter: Meter,
    used: Mapping[str, Any],
    **fields: Any,
) -> SymmetryReport:
    """Each step of each captured graph is given an action of the group, from its operands'.

    If the outputs' are those that were stated, that is the proof. Otherwise only a real run refutes.
    """
    if settings.group is None or settings.acts is None:
        raise InputError(f"a module's symmetry needs both {option('group')} and {option('acts')}.")
    parts = read_group(settings.group, meter)
    question = ask(module, examples, parts, settings.acts, settings.stored_weights)
    walked, obstacle = _walked(question, meter)
    theorem = theorem_of(question, walked)
    if obstacle or any(one.is_lost for one in walked):
        plain = replace(theorem, without_ties=False, snapped=False)
        claim, findings = not_proved(plain, question, walked, obstacle, meter)
        claims = [claim]
    else:
        claims, findings = _proved(theorem, walked), {"graphs": list(map(_stored, walked))}
    shown = next((own for own in walked if own.is_lost), walked[0] if walked else None)
    recorded = {
        "group": theorem.group,
        "acts": theorem.acts,
        "stored_weights": theorem.stored_weights,
        "shapes": [list(shape) for shape in question.shapes[: question.count]],
        "mode": mode_of(module),
    }
    return SymmetryReport.of(
        Prover(meter),
        claims,
        title=theorem.module,
        settings=recorded | dict(used),
        defect=measured_defect(question, all_elements(question))
        if meter.seconds_left > 0
        else None,
        parts=parts_of(shown.walks, shown.steps.builder) if shown else [],
        **findings,
        **fields,
    )


def _walked(question: Question, meter: Meter) -> tuple[list[Walked], OutOfBudget | None]:
    """With the constants as they are, or else snapped if that is enough. Also what is in the way.

    A module may magnify what snapping removes, and then the snapped graph says nothing about it.
    """
    try:
        graphs = graphs_of(question, meter)
        walked = [walk(question, graph, meter) for graph in graphs]
        lost = {own.part.family for one in walked for own in one.walks if own.lost}
        if "rigid" in lost or (lost and any(map(has_near_constants, graphs))):
            snap = as_roots if "rigid" in lost else equalised
            snapped = [walk(question, x, meter, snap=snap) for x in graphs]
            if not any(one.is_lost for one in snapped) and fails_plainly(question):
                return walked, Incomplete(
                    "it holds with its constants snapped, but the examples show a defect far "
                    "beyond their rounding"
                )
            walked = max(walked, snapped, key=_reach)
    except OutOfBudget as reason:
        return [], reason
    if not any(one.is_lost for one in walked) and any(map(is_tied_on_examples, walked)):
        return walked, Incomplete(
            "it holds only where no ranked entries are tied, and the examples have ties"
        )
    return walked, None


def _reach(walked: list[Walked]) -> float:
    """How far the proof gets."""
    stops = (own.lost.at for one in walked for own in one.walks if own.lost)
    return min(stops, default=math.inf)


def _proved(theorem: ModuleCommutes, walked: list[Walked]) -> list[Claim]:
    distance = max(snap_distance(one.steps.builder.steps) for one in walked)
    claim = theorem.proved("Each operation of the captured forward commutes with the group.")
    return [ConstantsSnap(rounded_up(distance)).proved(), claim] if distance else [claim]


def _stored(walked: Walked) -> StepGraph:
    steps = walked.steps
    return StepGraph(steps=steps.builder.document(), outputs=steps.outputs, counts=steps.counts)

"""Reading operators for the jobs that need them exact."""

from dataclasses import dataclass
from typing import Any

from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Refuted
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators, require_used
from symverify.subjects.permutations import snapping as snaps
from symverify.subjects.permutations.settings import Snapping


@dataclass(frozen=True)
class Snapped:
    stored: OperatorSet
    action: Action
    snapping: snaps.Snapping


def snapped(operators: Any, settings: Snapping, meter: Meter, *targets: Any) -> Snapped:
    """Read and snap a job's only `operators`. `targets` are the permutations that it also reads."""
    stored = read_operators(operators, settings)
    require_used(settings, [stored], targets)
    return snap(stored, settings, meter)


def snap(stored: OperatorSet, settings: Snapping, meter: Meter) -> Snapped:
    """Raises `Refuted` or `OutOfBudget` unless the snap is proved."""
    snapping = snaps.prove_snap(stored, settings.kind, settings.snap_tolerance, meter)
    if snapping.action is None:
        claim = snapping.claim
        failure = Refuted if claim.verdict == "refuted" else claim.why_unknown
        raise failure(f"{stored.title} does not snap. {claim.detail}")
    return Snapped(stored, snapping.action, snapping)

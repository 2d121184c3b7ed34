"""Reading operators for the jobs that need them exact."""

from dataclasses import dataclass
from typing import Any

from symverify.algebra.action import Action
from symverify.errors import InputError, OutOfBudget, Refuted
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.options import Options
from symverify.proofs.snapping import prove_snap


@dataclass(frozen=True)
class Snapped:
    stored: OperatorSet
    action: Action


def snapped(operators: Any, options: Options, *, signed: bool = False) -> Snapped:
    """Read and snap `operators`. Raises `Refuted` or `OutOfBudget` unless the snap is proved."""
    if options.kind != "permutation" and not (signed and options.kind == "signed"):
        raise InputError(f"this job does not take --as {options.kind}.")
    stored = read_operators(operators, options)
    snapping = prove_snap(stored, options.kind, options.snap_tolerance)
    if snapping.action is None:
        failure = Refuted if snapping.claim.verdict == "refuted" else OutOfBudget
        raise failure(f"{stored.title} does not snap. {snapping.claim.detail}")
    return Snapped(stored, snapping.action)

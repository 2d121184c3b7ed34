"""Reading operators for the jobs that need them exact."""

from dataclasses import dataclass
from typing import Any

from symverify.algebra.action import Action
from symverify.errors import InputError, Refuted
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.operators.snap import Exact, snap_all
from symverify.options import Options
from symverify.proofs.snapping import prove_snap


@dataclass(frozen=True)
class Snapped:
    stored: OperatorSet
    action: Action


def snapped(operators: Any, options: Options, *, signed: bool = False) -> Snapped:
    """Read and snap `operators`. Raises `Refuted` unless the snap is proved."""
    if options.kind != "permutation" and not (signed and options.kind == "signed"):
        raise InputError(f"this job does not take --as {options.kind}.")
    stored = read_operators(operators, options)
    snaps = snap_all(stored, options.kind)
    claim = prove_snap(stored, snaps, options.snap_tolerance, options.kind)
    if claim.verdict != "proved":
        raise Refuted(f"{stored.title} does not snap. {claim.detail}")
    exact = Exact.of(snaps)
    return Snapped(
        stored,
        Action(stored.names, exact.on_signed_slots if options.kind == "signed" else exact.images),
    )

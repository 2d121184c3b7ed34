"""Reading operators for the jobs that need them exact."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symverify.algebra.action import Action
from symverify.errors import InputError, Refuted
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.operators.snap import snap_all
from symverify.options import Options
from symverify.proofs.snapping import prove_snap


@dataclass(frozen=True)
class Snapped:
    stored: OperatorSet
    action: Action


def snapped(operators: Any, options: Options) -> Snapped:
    """Read and snap `operators`. Raises `Refuted` unless the snap is proved."""
    if options.kind != "permutation":
        raise InputError(f"this job is for permutations, not --as {options.kind}.")
    stored = read_operators(operators, options)
    snaps = snap_all(stored)
    claim = prove_snap(stored, snaps, options.snap_tolerance)
    if claim.verdict != "proved":
        raise Refuted(f"{stored.title} does not snap to permutations. {claim.detail}")
    return Snapped(stored, Action(stored.names, np.array([snap.images for snap in snaps])))

"""The kind whose exact operators are those of the machine that a network follows."""

import numpy as np

from symverify.algebra.words.action import Action
from symverify.errors import InputError
from symverify.operators.operator_set import OperatorSet
from symverify.operators.stored import Stored
from symverify.render.report import OperatorRecord
from symverify.settings import RecurrentSettings
from symverify.solver.smt import Prover
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.drift.prove import format_of
from symverify.subjects.permutations.request import Findings, Request
from symverify.subjects.sequences.machine import Recurrence
from symverify.subjects.sequences.tracking import prove_machine, prove_tracking


def prove(
    stored: OperatorSet, request: Request, options: RecurrentSettings, prover: Prover
) -> Findings:
    if stored.matrices is None or not stored.ends:
        raise InputError(
            "--as recurrent needs one input that holds `transitions`, `start` and `readout`."
        )
    form = format_of(stored, options)
    held = [
        form.rounded(part)
        for part in (stored.matrices, stored.ends["start"], stored.ends["readout"])
    ]
    if not all(np.isfinite(part).all() for part in held):
        raise InputError(f"the network's weights overflow {form.name}.")
    claim, machine, tracking = prove_machine(Recurrence(*held), form, prover.meter)
    action = Action(stored.names, machine.moves) if machine else None
    found = prove_algebra(action, request, options, prover)
    found["claims"].insert(0, claim)
    found["claims"].append(prove_tracking(tracking, form, options.depth))
    if machine and tracking:
        rows = zip(stored.names, machine.moves.tolist())
        found["operators"] = [
            OperatorRecord(name=name, images=row, leak=0, margin=None) for name, row in rows
        ]
        found["safe_depth"] = tracking.safe_depth
    found["tracking"] = tracking
    found["stored_ends"] = {name: Stored.of(end, stored.dtype) for name, end in stored.ends.items()}
    return found

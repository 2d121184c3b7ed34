"""The kind whose exact operators are those of the machine that a network follows."""

from typing import Any

import numpy as np

from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.operators.execution import format_of, in_torchs_precision
from symverify.operators.findings import OperatorRecord, described, recorded
from symverify.operators.stored import Stored
from symverify.solver.smt import Prover
from symverify.subjects.permutations.algebraic import prove_algebra
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.specification import specify
from symverify.subjects.sequences.findings import SequenceReport
from symverify.subjects.sequences.machine import Recurrence
from symverify.subjects.sequences.reader import read_recurrence
from symverify.subjects.sequences.settings import RecurrentSettings
from symverify.subjects.sequences.tracking import prove_machine, prove_tracking


def verify(
    operators: Any, presentation: Any, options: RecurrentSettings, meter: Meter
) -> SequenceReport:
    transitions, ends = read_recurrence(operators, options)
    stored, request = specify(transitions, presentation, options, meter)
    options, precision = in_torchs_precision(options, stored)
    prover = Prover(meter)
    form = format_of(stored, options)
    held = [form.rounded(part) for part in (stored.values, ends["start"], ends["readout"])]
    if not all(np.isfinite(part).all() for part in held):
        raise InputError(f"the network's weights overflow {form.name}.")
    claim, machine, tracking = prove_machine(Recurrence(*held), form, prover.meter)
    action = Action(stored.names, machine.moves) if machine else None
    as_monoid = _is_about_a_monoid(action, request)
    found = prove_algebra(action, request, options, prover, as_monoid=as_monoid)
    proved = tracking if machine else None
    rows = zip(stored.names, machine.moves.tolist()) if machine else ()
    return SequenceReport.of(
        prover,
        [claim, *found.claims, prove_tracking(proved, form, options.depth)],
        notes=found.notes,
        group=found.group,
        monoid=found.monoid,
        operators=[
            OperatorRecord(name=name, images=row, leak=0, margin=None) for name, row in rows
        ],
        safe_depth=proved.safe_depth if proved else None,
        tracking=tracking,
        stored_ends={name: Stored.of(end, stored.dtype) for name, end in ends.items()},
        specification=request.record(),
        settings=recorded(options, [stored]) | precision,
        **described(stored),
    )


def _is_about_a_monoid(action: Action | None, request: Request) -> bool:
    """A machine that fails to merge its states must not turn a presented monoid into a group."""
    if action is None:
        return False
    given = request.presentation
    return not action.invertible or bool(given and given.complete and not given.implies_inverses())

"""The tables in a report on a sequence model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from symverify.algebra.notation.cycles import slot_name
from symverify.errors import count
from symverify.render.page import Table

if TYPE_CHECKING:
    from symverify.subjects.sequences.findings import Failure, Tracking

_STATES = 60
_TOKENS = 12
_PLACES = 24


def tracking_tables(tracking: "Tracking") -> Iterator[Table]:
    if not tracking.moves:
        return
    if tracking.failing_word and tracking.failure:
        yield _along_word(tracking, tracking.failing_word, tracking.failure)
    yield _transitions(tracking)


def _along_word(tracking: "Tracking", word: list[int], failure: "Failure") -> Table:
    """The last steps up to the first wrong output."""
    states, rows = tracking.machine.states_along(np.array([word]))[0], []
    for index in range(max(0, failure.place - _PLACES), failure.place):
        state = int(states[index])
        expected = tracking.outputs[state]
        rows.append(
            (
                f"{index + 1:,}",
                tracking.names[word[index]],
                slot_name(state, len(tracking.outputs)),
                str(expected),
                str(failure.actual if index + 1 == failure.place else expected),
                f"{failure.margins[index]:.3g}",
                f"{failure.typical_margins[index]:.3g}",
            )
        )
    header = ("place", "token", "state", "expected", "actual", "margin", "typical margin")
    note = "The JSON report has the whole word." if len(rows) < len(word) else ""
    return Table("The failing word", header, rows, note, marked=len(rows) - 1)


def _transitions(tracking: "Tracking") -> Table:
    states, tokens = len(tracking.outputs), len(tracking.moves)
    rows = [
        (
            slot_name(state, states),
            str(output),
            *(slot_name(targets[state], states) for targets in tracking.moves[:_TOKENS]),
        )
        for state, output in enumerate(tracking.outputs[:_STATES])
    ]
    note = f"It starts in state {slot_name(0, states)}. Under each token is the next state."
    if states > _STATES or tokens > _TOKENS:
        note += f" The JSON report has all {count(states, 'state')} and {count(tokens, 'token')}."
    title = "The given machine, minimised" if tracking.is_given else "The extracted machine"
    return Table(title, ("state", "output", *tracking.names[:_TOKENS]), rows, note)

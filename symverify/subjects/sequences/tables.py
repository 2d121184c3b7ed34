"""The tables in a report on a sequence model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from symverify.errors import count
from symverify.render.page import Table
from symverify.subjects.sequences.wording import state_name

if TYPE_CHECKING:
    from symverify.subjects.sequences.findings import Failure, Tracking

_STATES = 60
_TOKENS = 12
_PLACES = 24
_MARGINS = (
    "The margin is the right label's logit less the largest other one, so below 0 the output is "
    "wrong. The typical margin is that of random words at the same place."
)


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
                state_name(state),
                str(expected),
                str(failure.actual if index + 1 == failure.place else expected),
                f"{failure.margins[index]:.3g}",
                f"{failure.typical_margins[index]:.3g}",
            )
        )
    header = ("place", "token", "state", "expected", "actual", "margin", "typical margin")
    note = _MARGINS + " The JSON report has the whole word." * (len(rows) < len(word))
    return Table("The failing word", header, rows, note, marked=len(rows) - 1)


def _transitions(tracking: "Tracking") -> Table:
    states, tokens = len(tracking.outputs), len(tracking.moves)
    rows = [
        (
            state_name(state),
            str(output),
            *(state_name(targets[state]) for targets in tracking.moves[:_TOKENS]),
        )
        for state, output in enumerate(tracking.outputs[:_STATES])
    ]
    note = f"It starts in state {state_name(0)}. Under each token is the next state."
    if states > _STATES or tokens > _TOKENS:
        note += f" The JSON report has all {count(states, 'state')} and {count(tokens, 'token')}."
    title = "The given machine, minimised" if tracking.is_given else "The extracted machine"
    return Table(title, ("state", "output", *tracking.names[:_TOKENS]), rows, note)

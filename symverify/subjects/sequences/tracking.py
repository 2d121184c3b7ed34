"""The `machine` and `drift` claims of a recurrent network: for how long it follows its machine."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from symverify.budget import Meter
from symverify.claims.claim import Claim, Question
from symverify.errors import OutOfBudget, count
from symverify.numerics.formats import Format
from symverify.subjects.sequences.cones import safe_depths
from symverify.subjects.sequences.failure import failing_word, first_failure
from symverify.subjects.sequences.machine import Machine, Recurrence, extract

_SHARE = 0.7  # of the time that is left, so that some remains for what follows


@dataclass(frozen=True)
class Tracking:
    """The machine's `outputs` by state, from state 0, and the shortest failing word that was found."""

    dtype: str
    outputs: list[int]
    safe_depth: int
    failing_word: list[int] | None


def prove_machine(
    network: Recurrence, form: Format, meter: Meter
) -> tuple[Claim, Machine | None, Tracking | None]:
    """Extract a machine, and prove that the network follows it far enough to take every transition.

    Cones enclose every hidden state that a word of each length can reach, in any order of
    summation. While no cone touches a wrong output, every word gives the machine's.
    """
    question = Question("machine", "executed", "the outputs follow a finite machine")
    try:
        machine = extract(network, meter)
    except OutOfBudget as reason:
        return question.unknown(reason), None, None
    depth, word = 0, None
    with suppress(OutOfBudget, np.linalg.LinAlgError), np.errstate(all="ignore"):
        for proved in safe_depths(network, machine, form, meter.share(_SHARE)):
            depth = proved
    with suppress(OutOfBudget), np.errstate(all="ignore"):
        word = failing_word(network, machine, form, 16 * depth + 256, meter.share(_SHARE))
    word = word and word[: first_failure(network, machine, form, word)]
    if word and len(word) <= depth:
        return question.unknown("the bound and the search for a failure disagree."), None, None
    tracking = Tracking(form.name, machine.outputs.tolist(), depth, word)
    states = len(machine.outputs)
    if depth < machine.radius:
        short = f"only {depth} commands are proved, and it takes {machine.radius} to use all of it."
        return question.unknown(f"one of {states:,} states fits, but {short}"), None, tracking
    detail = f"It has {states:,} states, and every word of up to {depth:,} commands in {form.name} gives its output."
    return question.proved(detail), machine, tracking


def prove_tracking(tracking: Tracking | None, form: Format, depth: int | None) -> Claim:
    """Decide whether the network follows its machine for `depth` commands, or else for ever."""
    span = "number of" if depth is None else f"{depth:,}"
    statement = f"after any {span} commands in {form.name}, the network's output is the machine's"
    question = Question("drift", "executed", statement)
    if tracking is None:
        return question.unknown("no machine was found.")
    if depth is not None and depth <= tracking.safe_depth:
        return question.proved()
    proved = count(tracking.safe_depth, "command")
    advice = " To ask about a limited length, give --depth." if depth is None else ""
    if (word := tracking.failing_word) and (depth is None or len(word) <= depth):
        detail = f"A word of {len(word):,} commands gives another output. Up to {proved} is proved."
        return question.refuted(detail + advice, word=word)
    return question.unknown(f"only up to {proved} is proved, and no failure was found.{advice}")

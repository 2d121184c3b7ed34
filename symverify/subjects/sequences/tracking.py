"""The `machine` and `drift` claims of a recurrent network: for how long it follows its machine."""

from contextlib import suppress

import numpy as np

from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, Inconsistent, NoPremise, OutOfBudget, count
from symverify.numerics.formats import Format
from symverify.spelling import option
from symverify.subjects.sequences.depth import enclosure, stages
from symverify.subjects.sequences.failure import failing_word, first_failure
from symverify.subjects.sequences.findings import Tracking
from symverify.subjects.sequences.machine import Machine, Recurrence, extract
from symverify.subjects.sequences.statements import FailingWord, FollowsMachine, Tracks

_SHARE = 0.7  # of the time that is left, so that some remains for what follows


def prove_machine(
    network: Recurrence, form: Format, meter: Meter
) -> tuple[Claim, Machine | None, Tracking | None]:
    """Extract a machine, and prove that the network follows it far enough to take every transition.

    Cones enclose every hidden state that a word of each length can reach, in any order of
    summation. While no cone touches a wrong output, every word gives the machine's.
    """
    question = FollowsMachine()
    try:
        machine = extract(network, meter)
    except OutOfBudget as reason:
        return question.unknown(reason), None, None
    proved, word = [], None
    with suppress(OutOfBudget, np.linalg.LinAlgError), np.errstate(all="ignore"):
        for stage in stages(network, machine, form, meter.share(_SHARE)):
            proved.append(stage)
    depth = sum(stage.steps * stage.rounds for stage in proved)
    with suppress(OutOfBudget), np.errstate(all="ignore"):
        word = failing_word(network, machine, form, 16 * depth + 256, meter.share(_SHARE))
        word = word and word[: first_failure(network, machine, form, word)]
    if word and len(word) <= depth:
        raise Inconsistent(f"{depth:,} commands were proved, yet a word of {len(word):,} fails.")
    tracking = Tracking(form.name, machine.outputs.tolist(), depth, word)
    states = len(machine.outputs)
    if depth < machine.radius:
        short = f"only {depth} commands are proved, and it takes {machine.radius} to use all of it."
        why = Incomplete(f"one of {states:,} states fits, but {short}")
        return question.unknown(why), None, tracking
    detail = f"It has {states:,} states, and every word of up to {depth:,} commands in {form.name} gives its output."
    return question.proved(detail, enclosure(proved)), machine, tracking


def prove_tracking(tracking: Tracking | None, form: Format, depth: int | None) -> Claim:
    """Decide whether the network follows its machine for `depth` commands, or else for ever."""
    question = Tracks(depth, form.name)
    if tracking is None:
        return question.unknown(NoPremise("no machine was proved."))
    if depth is not None and depth <= tracking.safe_depth:
        return question.proved()
    proved = count(tracking.safe_depth, "command")
    advice = f" To ask about a limited length, give {option('depth')}." if depth is None else ""
    if (word := tracking.failing_word) and (depth is None or len(word) <= depth):
        detail = f"A word of {len(word):,} commands gives another output. Up to {proved} is proved."
        return question.refuted(detail + advice, FailingWord(word))
    return question.unknown(
        Incomplete(f"only up to {proved} is proved, and no failure was found.{advice}")
    )

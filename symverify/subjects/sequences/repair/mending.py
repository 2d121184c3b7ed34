"""Repairing a recurrent network: by training where that works, and else by encoding its machine."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from symverify.budget import Meter
from symverify.errors import Incomplete, InputError, OutOfBudget, Refuted, count
from symverify.operators.holding import Held
from symverify.spelling import option
from symverify.subjects.sequences.findings import SequenceReport
from symverify.subjects.sequences.repair.encoding import encode, why_not_encoded
from symverify.subjects.sequences.repair.training import fine_tune
from symverify.subjects.sequences.settings import RecurrentSettings
from symverify.subjects.sequences.soon import is_soon_proved

_TRAINING_SHARE = 0.3  # of the time that is left, if the machine can be encoded instead
_ONLY_TRAINING_SHARE = 0.75
_CHECKING_SHARE = 0.05


def mend(
    held: Held, before: SequenceReport, presentation: Any, options: RecurrentSettings, meter: Meter
) -> Iterator[str]:
    """Yields each time that the module has been changed into one that seems to be proved."""
    if (module := held.module) is None:
        raise InputError(
            "three arrays cannot be proved at every length. symverify export writes their machine."
        )
    tracking = before.tracking
    lasting = [
        claim for claim in before.claims if claim.verdict != "proved" and claim.kind != "drift"
    ]
    if not tracking or not (tracking.is_given or (presentation is not None and not lasting)):
        raise Refuted(f"nothing says what the outputs should be. Give {option('machine')}.")
    if refuted := [claim for claim in lasting if claim.verdict == "refuted"]:
        raise Refuted(f"the machine itself is not as specified. Not true: {refuted[0].statement}.")
    machine, first = tracking.machine, deepcopy(module.state_dict())
    plain = replace(
        options,
        model=None,
        key=None,
        machine=_as_mapping(before),
        names=(),
        bind={},
        define=(),
        claims=(),
        relations_only=False,
    )

    def is_done() -> bool:
        return is_soon_proved(module, plain, meter.share(_CHECKING_SHARE))

    lacking = why_not_encoded(module, machine)
    fits = lacking is None
    with suppress(OutOfBudget):
        part = meter.share(_TRAINING_SHARE if fits else _ONLY_TRAINING_SHARE)
        for steps in fine_tune(
            module, machine, before.settings["threshold"], options.depth, part, is_brief=fits
        ):
            if is_done():
                yield f"fine-tuned the network for {count(steps, 'step')}, on failing words and towards an invariant"
    if lacking:
        raise Incomplete(
            f"training did not reach a proof. Raise {option('max_seconds')}. To write the machine in "
            f"directly takes {lacking}."
        )
    module.load_state_dict(first)
    encode(module, machine, before.settings["threshold"], meter)
    yield "training did not reach a proof, so the machine was written directly into the recurrent layers"


def _as_mapping(report: SequenceReport) -> dict[str, Any]:
    tracking: Any = report.tracking
    return {"start": 0, "next": list(map(list, zip(*tracking.moves))), "output": tracking.outputs}

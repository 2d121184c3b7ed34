"""The words on which a sequence model fails."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from symverify.budget import Progress
from symverify.errors import InputError
from symverify.settings import Dtype, number
from symverify.signatures import GivenMachine, Operators, job, settings_among
from symverify.subjects.sequences.settings import RecurrentSettings

if TYPE_CHECKING:
    from symverify.subjects.sequences.examples import FailingWords

_AMOUNT = number("a whole number from 1 to 100,000", 1, 10**5, whole=True)


@job
def failing_words(
    operators: Operators,
    machine: GivenMachine,
    *,
    count: int = 256,
    longest: int = 256,
    dtype: Dtype | None = None,
    model: str | None = None,
    key: str | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> FailingWords:
    """Up to `count` words of at most `longest` tokens on which a sequence model is not the machine.

    The result is a data set of tokens and the right labels. Each word has failed in a real run, but
    an empty result proves nothing: that takes `verify`.
    """
    settings = RecurrentSettings.of(settings_among(locals(), "count", "longest"), "failing_words")
    from symverify.subjects.sequences.examples import find_failing_words
    from symverify.subjects.sequences.reader import read_question

    count, longest = _AMOUNT.checked("count", count), _AMOUNT.checked("longest", longest)
    meter = settings.meter(progress)
    with read_question(operators, None, settings, meter) as question:
        if question.machine is None:
            raise InputError("failing_words needs the machine that the model should follow.")
        return find_failing_words(question.network, question.machine, count, longest, meter)

"""A quick answer to whether a sequence model would be proved, for use while it is being trained."""

from contextlib import suppress
from typing import Any

from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.depths import prove_depth
from symverify.subjects.sequences.invariant import MOST_WORK, find_invariant
from symverify.subjects.sequences.reader import read_question
from symverify.subjects.sequences.searches import FIRST_SAMPLES, Search
from symverify.subjects.sequences.settings import RecurrentSettings
from symverify.subjects.sequences.tracking import cell_of

_INVARIANT_WORK = MOST_WORK // 128
_BEAM_LENGTH, _BEAM_WORK = 64, 2**23


def is_soon_proved(source: Any, options: RecurrentSettings, meter: Meter) -> bool:
    """False as soon as a word fails or a small invariant does not close. Only `verify` then says proved.

    With no machine there is no quick way, and the answer is that it may be.
    """
    plain = RecurrentSettings.of({name: getattr(options, name) for name in _NEEDED}, "")
    with read_question(source, None, plain, meter) as question, suppress(OutOfBudget):
        if question.machine is None:
            return True
        search, depth = Search(question.network, question.machine), options.depth
        search.sample(FIRST_SAMPLES, meter)
        if search.word and (depth is None or len(search.word) <= depth):
            return False
        if isinstance(cell := cell_of(question.network, meter), Cell):
            search.sweep(cell, min(depth or _BEAM_LENGTH, _BEAM_LENGTH), _BEAM_WORK, meter)
            if depth is not None:
                return (
                    search.bound(depth) == depth <= prove_depth(cell, search, depth, meter).length
                )
            return not search.word and bool(
                find_invariant(cell, search.machine, meter, _INVARIANT_WORK)
            )
    return False


_NEEDED = ("machine", "model", "key", "names", "dtype")

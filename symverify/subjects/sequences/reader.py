"""Reading a recurrent network: a transition for each token, a start and a readout."""

from dataclasses import replace
from typing import Any

from symverify.errors import InputError, blaming
from symverify.io.arrays import Array, Floats, as_array, require_in_range
from symverify.io.checkpoints import select
from symverify.io.contents import require_only
from symverify.models.inputs import read_input
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import paths_in, renamed, under_key
from symverify.operators.shapes import common_dtype, interpret
from symverify.settings import Reading
from symverify.spelling import option
from symverify.subjects import ITEMS_BY_KIND

_ITEMS = ITEMS_BY_KIND["recurrent"]


def read_recurrence(source: Any, options: Reading) -> tuple[OperatorSet, dict[str, Floats]]:
    """The transitions, and the `start` and `readout`, in a file, a mapping or a module's weights."""
    paths = paths_in(source)
    if len(paths) > 1:
        raise InputError(
            f"{option('kind', 'recurrent')} needs one input that holds `transitions`, `start` and "
            "`readout`."
        )
    if paths:
        with blaming(paths[0]):
            content, sources = read_input(paths[0], with_config=False)
            transitions, ends = _from_value(content, options)
        transitions = replace(transitions, sources=sources)
    else:
        transitions, ends = _from_value(source, options)
    return renamed(transitions, options), ends


def _from_value(value: Any, options: Reading) -> tuple[OperatorSet, dict[str, Floats]]:
    value = under_key(value, options.key, options) if options.key else value
    tree = value.state_dict() if hasattr(value, "state_dict") else value
    reader = option("kind", "recurrent")
    with blaming(f"{reader} needs transitions, start and readout"):
        arrays = [as_array(select(tree, key)) for key in _ITEMS]
    moves, start, readout = (array.values.astype(float) for array in arrays)
    found = interpret(Array(moves, common_dtype({array.dtype for array in arrays})), options)
    units = found.slots
    if start.size != units or readout.ndim != 2 or readout.shape[1] != units or len(readout) < 2:
        raise InputError(
            f"with {units} hidden units, start has shape ({units},) and readout (labels, {units}), "
            f"not {start.shape} and {readout.shape}."
        )
    require_in_range(start.ravel(), "start has {} at entry {}".format)
    require_in_range(readout, "readout has {} at row {}, column {}".format)
    require_only(tree, _ITEMS, reader)
    found = found.using(key=options.key) if options.key else found
    return found, {"start": start.ravel(), "readout": readout}

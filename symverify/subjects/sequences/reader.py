"""Reading a sequence model: a module, its checkpoint, or the three arrays of a linear network."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from symverify.budget import Meter
from symverify.errors import InputError, blaming, count, listing
from symverify.io.arrays import Array, Floats, as_array, require_in_range
from symverify.io.checkpoints import select
from symverify.io.contents import require_only, weight_names
from symverify.io.files import Source
from symverify.models.inputs import read_input
from symverify.numerics.formats import FORMATS
from symverify.operators.execution import format_of, in_torchs_precision
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import paths_in, renamed, under_key
from symverify.operators.shapes import common_dtype, interpret
from symverify.operators.stored import Stored
from symverify.spelling import option
from symverify.subjects import ITEMS_BY_KIND
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.specification import specify
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.machine_files import read_machine
from symverify.subjects.sequences.networks import Network, Recurrence, linear_network
from symverify.subjects.sequences.settings import RecurrentSettings

if TYPE_CHECKING:
    from torch import nn

_ITEMS = ITEMS_BY_KIND["recurrent"]


@dataclass(frozen=True)
class Question:
    """`tokens` has their names and the settings that reading used. `fields` go into the report."""

    network: Network
    machine: Machine | None
    tokens: OperatorSet
    request: Request
    options: RecurrentSettings
    module: "nn.Module | None" = None
    fields: dict[str, Any] = field(default_factory=dict)


@contextmanager
def read_question(
    source: Any, presentation: Any, options: RecurrentSettings, meter: Meter
) -> Iterator[Question]:
    """A module is in evaluation mode for as long as this lasts."""
    paths, sources = paths_in(source), tuple[Source, ...]()
    if len(paths) > 1:
        raise InputError(
            f"{option('kind', 'recurrent')} takes one model, not {count(len(paths), 'file')}."
        )
    with blaming(paths[0]) if paths else nullcontext():
        if paths:
            source, sources = read_input(paths[0], with_config=bool(options.model))
        module, used = _module_in(source, options)
        arrays = None if module is not None else _arrays_in(source, options)
    if arrays:
        yield _of_arrays(
            replace(arrays[0], sources=sources), arrays[1], presentation, options, meter
        )
    elif module is not None:
        with _of_module(module, sources, used, presentation, options, meter) as question:
            yield question


def _module_in(value: Any, options: RecurrentSettings) -> tuple["nn.Module | None", dict[str, Any]]:
    """None for three arrays, alone or as the weights of a module that has no forward."""
    first = value[0] if isinstance(value, tuple | list) and value else value
    if hasattr(first, "named_parameters"):
        from symverify.graph.sequences.wrappers import has_forward, has_step

        return first if has_forward(first) or has_step(first) else None, {}
    if not options.model:
        return None, {}
    from symverify.models.building import build_model

    built = build_model(
        options.model, under_key(value, options.key, options) if options.key else value
    )
    return built.module, built.used | ({"key": options.key} if options.key else {})


def _arrays_in(value: Any, options: RecurrentSettings) -> tuple[OperatorSet, dict[str, Floats]]:
    value = under_key(value, options.key, options) if options.key else value
    tree = value.state_dict() if hasattr(value, "state_dict") else value
    reader = option("kind", "recurrent")
    if isinstance(tree, dict) and _ITEMS[0] not in tree and (weights := weight_names(tree)):
        raise InputError(
            f"it holds weights ({listing(weights, 2)}), which do not say what the network is. "
            f"Add {option('model')} FILE.py:NAME."
        )
    with blaming(f"{reader} needs {option('model')}, or else transitions, start and readout"):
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


def _of_arrays(
    stored: OperatorSet,
    ends: dict[str, Floats],
    presentation: Any,
    options: RecurrentSettings,
    meter: Meter,
) -> Question:
    machine, names, sources = _given_machine(options, len(stored.names), meter)
    title = stored.title
    stored = replace(stored, sources=(*stored.sources, *sources))
    stored, request = _specified(stored, names, machine, presentation, options, meter)
    options, precision = in_torchs_precision(options, stored)
    form = format_of(stored, options)
    held = [form.rounded(part) for part in (stored.values, ends["start"], ends["readout"])]
    if not all(np.isfinite(part).all() for part in held):
        raise InputError(f"the network's weights overflow {form.name}.")
    network = linear_network(Recurrence(*held), form)
    _require_labels(network, machine)
    fields = {
        "title": title,
        "slots": stored.slots,
        "stored": Stored.of(stored.values, stored.dtype),
        "stored_ends": {name: Stored.of(end, stored.dtype) for name, end in ends.items()},
    }
    return Question(network, machine, stored.using(**precision), request, options, fields=fields)


@contextmanager
def _of_module(
    module: "nn.Module",
    sources: tuple[Source, ...],
    used: dict[str, Any],
    presentation: Any,
    options: RecurrentSettings,
    meter: Meter,
) -> Iterator[Question]:
    from symverify.subjects.sequences.torch_networks import deployed, format_of_module, probe

    own, name = format_of_module(module), type(module).__name__
    options, precision = in_torchs_precision(options, _placeholder(1, own), module)
    form = FORMATS[options.dtype or own]
    with deployed(module, own if precision else form.storage) as module:
        with blaming(name):
            probed = probe(module, form)
        known = len(options.names) or probed.vocabulary
        machine, names, read = _given_machine(options, known, meter)
        with blaming(name):
            network, threshold = probed.network(len(machine.moves) if machine else known)
        _require_labels(network, machine)
        used |= precision | {"step": f"{name}.step" if probed.by_steps else f"one step of {name}"}
        used |= {"vocabulary": probed.vocabulary or 0, "threshold": threshold}
        used |= {"labels": network.labels}
        tokens = replace(_placeholder(network.tokens, own), sources=(*sources, *read), used=used)
        tokens, request = _specified(tokens, names, machine, presentation, options, meter)
        if request.left_out:
            raise InputError(_ALL_TOKENS.format(listing(request.left_out)))
        title = replace(tokens, sources=sources).title if sources else name
        fields = {"slots": 0, "title": title}
        yield Question(network, machine, tokens, request, options, module, fields)


_ALL_TOKENS = "the presentation leaves out the tokens {}. Bind every token to a generator."


def _placeholder(tokens: int, dtype: str) -> OperatorSet:
    """A module's tokens have names, and no matrices."""
    names = tuple(f"t{token}" for token in range(tokens))
    return OperatorSet(names, images=np.zeros((tokens, 1), np.intp), dtype=dtype)


def _given_machine(
    options: RecurrentSettings, tokens: int | None, meter: Meter
) -> tuple[Machine | None, tuple[str, ...] | None, tuple[Source, ...]]:
    if options.machine is None:
        return None, None, ()
    return read_machine(options.machine, options.names, tokens, meter)


def _specified(
    tokens: OperatorSet,
    names: tuple[str, ...] | None,
    machine: Machine | None,
    presentation: Any,
    options: RecurrentSettings,
    meter: Meter,
) -> tuple[OperatorSet, Request]:
    if machine and len(machine.moves) != len(tokens.names):
        raise InputError(
            f"the machine has {count(len(machine.moves), 'token')}, and the network {len(tokens.names):,}."
        )
    tokens = renamed(replace(tokens, names=names or tokens.names), options)
    tokens, request = specify(tokens, presentation, options, meter)
    if machine and request.left_out:
        raise InputError(_ALL_TOKENS.format(listing(request.left_out)))
    return tokens, request


def _require_labels(network: Network, machine: Machine | None) -> None:
    if machine and (label := machine.outputs.max()) >= network.labels:
        raise InputError(
            f"the machine gives the output {label:,}, and the network has "
            f"only {count(network.labels, 'label')}, from 0."
        )

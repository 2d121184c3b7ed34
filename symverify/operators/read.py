"""Reading operators from files and from Python objects."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from symverify.algebra.action import Action
from symverify.arrays import read_npy, read_npz, read_safetensors
from symverify.errors import InputError, blaming, listing
from symverify.files import as_text, read_bytes
from symverify.operators.checkpoints import (
    find_weights,
    read_checkpoint,
    select,
    without_bookkeeping,
)
from symverify.operators.operator_set import OperatorSet, Source, default_names
from symverify.operators.shapes import interpret, joined, recurrence
from symverify.operators.text_formats import TEXT_READERS
from symverify.settings import Reading, flag


def _safetensors(data: bytes) -> Any:
    arrays, metadata = read_safetensors(data)
    if "symverify" not in metadata:
        return arrays
    from symverify.learned.executor_files import executor_from
    from symverify.learned.model import model_from

    return (executor_from if "images" in arrays else model_from)(arrays, metadata)


def _decoded(read: Callable[[str], Any], data: bytes) -> Any:
    return read(as_text(data))


_READERS: dict[str, Callable[[bytes], Any]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".safetensors": _safetensors,
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".bin"), read_checkpoint),
    **{extension: partial(_decoded, read) for extension, read in TEXT_READERS.items()},
}


_APPLIES = {
    "orientation": "is for matrices and plain image lists",
    "controller": "is for bare weights",
    "model": "is for bare weights",
    "constraint": "follows --logits or --controller",
    "logits": "is for matrices that are not yet operators",
    "key": "is for a file that holds several items",
    "axis": "is for a stack of matrices",
}


def paths_in(source: Any) -> list[Path]:
    """The files that `source` names; none if it holds operators itself."""
    items = source if isinstance(source, list | tuple) else [source]
    named = all(
        isinstance(item, os.PathLike)
        or (isinstance(item, str) and (not item.startswith("(") or Path(item[:255]).exists()))
        for item in items
    )
    return [Path(item) for item in items] if named else []


def read_operators(source: Any, options: Reading) -> OperatorSet:
    """Read a path or several, a module, a tensor, an array, a mapping or a list of operators."""
    if paths := paths_in(source):
        parts = [_from_file(path, options, several=len(paths) > 1) for path in paths]
        operators = joined(parts)
    else:
        operators = _from_value(source, options, None)
    if not options.names:
        return operators
    with blaming("--names"):
        return replace(operators, names=tuple(options.names)).using(names=list(options.names))


def require_used(settings: Reading, read: Sequence[OperatorSet], others: Sequence[Any]) -> None:
    """Refuse a setting that nothing took. The orientation also applies to lists in `others`."""
    unused = settings.asked.difference(*(operators.used for operators in read))
    if any(map(_holds_a_list, others)):
        unused.discard("orientation")
    if unused:
        reasons = (f"{flag(name)} {_APPLIES[name]}" for name in sorted(unused))
        raise InputError(
            f"{listing(map(flag, sorted(unused)))} would have no effect on {read[0].title}: "
            f"{'; '.join(reasons)}."
        )


def _holds_a_list(given: Any) -> bool:
    if isinstance(given, str):
        return bool(re.search(r"\[\s*[0-9]|^[\s0-9,;]+$", given))
    return not hasattr(given, "array_form")


def read_file(path: Path) -> tuple[Any, Source]:
    """The content of a file, in the format that its extension names."""
    data = read_bytes(path)
    if path.suffix.lower() not in _READERS:
        known = listing(filter(None, _READERS), len(_READERS))
        raise InputError(f"cannot tell the format from {path.suffix!r}. Use one of {known}.")
    source = Source(path.as_posix(), hashlib.sha256(data).hexdigest())
    return _READERS[path.suffix.lower()](data), source


def _from_file(path: Path, options: Reading, several: bool) -> OperatorSet:
    with blaming(path):
        content, source = read_file(path)
        operators = _from_value(content, options, path.stem if several else None)
        names = operators.names
        if several and names == default_names(len(names)):
            names = tuple(path.stem + name.replace("op", "_") * (len(names) > 1) for name in names)
        return replace(operators, names=names, sources=(source,))


def _from_value(value: Any, options: Reading, lone_name: str | None) -> OperatorSet:
    if isinstance(value, Action):
        return OperatorSet(value.names, images=value.images)
    if options.key:
        chosen = select(value, options.key)
        return _from_value(chosen, replace(options, key=None), lone_name).using(key=options.key)
    if options.kind == "recurrent":
        return recurrence(value, options)
    if isinstance(value, Mapping):
        if {"transitions", "start", "readout"} <= value.keys():
            raise InputError("it holds a recurrent network. Add --as recurrent.")
        weights = find_weights(value, any_names=bool(options.model))
        if weights is not None:
            return _from_weights(weights, options)
        value = without_bookkeeping(value)
    if hasattr(value, "named_parameters"):
        from symverify.operators.networks import from_module

        return from_module(value, None, options)
    if options.controller or options.model:
        raise InputError("--controller and --model are for a network's weights, and it holds none.")
    return interpret(value, options, lone_name)


def _from_weights(weights: Mapping[str, Any], options: Reading) -> OperatorSet:
    if not (options.controller or options.model):
        raise InputError(
            f"it holds weights ({listing(weights, 2)}), which do not say what the network is.\n"
            "Add --controller mlp for a Linear/ReLU stack with a column softmax, --model "
            "FILE.py:NAME for your own class, or --key to pick a tensor of operators."
        )
    from symverify.operators import models, networks

    if options.model:
        module = models.load_class(options.model, weights)
        return networks.from_module(module, None, options).using(model=options.model)
    return networks.from_stack(weights, options)

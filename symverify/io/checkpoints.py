"""Torch checkpoints: reading them safely, and finding things inside."""

import io
import re
import threading
import warnings
import zipfile
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import PosixPath
from typing import Any

import numpy as np

from symverify import limits
from symverify.errors import InputError, did_you_mean, listing, reading
from symverify.io.arrays import natural_key, require_all_read, require_one_archive
from symverify.io.bookkeeping import is_bookkeeping, is_tensor
from symverify.spelling import option

Place = tuple[Any, ...]  # the keys that lead to an item, exactly as they were saved

_WRAPPERS = re.compile(r"(?:^|(?<=\.))(?:module|_orig_mod)\.")
# Lightning's class for hyperparameters, which is read as the plain mapping that it is.
_ATTRIBUTE_DICTS = [
    f"{module}.AttributeDict"
    for module in (
        "lightning.fabric.utilities.data",
        "lightning_fabric.utilities.data",
        "lightning.pytorch.utilities.parsing",
        "pytorch_lightning.utilities.parsing",
    )
]
# Torch's list of safe globals is process-wide, and leaving `safe_globals` removes what it was given.
_LOADING = threading.Lock()


def read_checkpoint(data: bytes) -> Any:
    """Tensors, plain containers and NumPy numbers. Nothing else in the file is ever run."""
    import torch

    multiarray = np._core.multiarray  # type: ignore[attr-defined]
    allowed: list[Any] = [
        np.dtype,
        np.ndarray,
        *{type(np.dtype(code)) for code in "?bBhHiIlLqQefdFD"},
    ]
    allowed += [Namespace, PosixPath]  # a training script's arguments
    allowed += [(OrderedDict, name) for name in _ATTRIBUTE_DICTS]
    for function in (multiarray.scalar, multiarray._reconstruct):
        allowed += [function, (function, f"numpy.core.multiarray.{function.__name__}")]
    with _LOADING, reading("a Torch checkpoint"), warnings.catch_warnings(action="ignore"):
        present = torch.serialization.get_safe_globals()
        missing = [entry for entry in allowed if entry not in present]
        stream, is_archive = io.BytesIO(data), data.startswith(b"PK")
        if is_archive:
            require_one_archive(zipfile.ZipFile(io.BytesIO(data)))
        try:
            with torch.serialization.safe_globals(missing):
                content = torch.load(stream, map_location="cpu", weights_only=True)
        except Exception as error:
            if refused := re.search(r"GLOBAL (\S+)", str(error)):
                raise InputError(
                    f"it holds a pickled {refused[1]}, and only weights are ever loaded. "
                    "Save model.state_dict() instead."
                ) from None
            if "weights_only" in str(error):
                raise InputError("this is damaged, or not a checkpoint of plain weights.") from None
            raise
    require_all_read(0 if is_archive else len(data) - stream.tell())
    return content


def items_in(tree: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every item of nested mappings, each before its own items."""
    limits.require(len(place), limits.NESTING, "levels of nesting")
    if isinstance(tree, Mapping):
        for key, value in tree.items():
            yield (*place, key), value
            yield from items_in(value, (*place, key))


def leaves_in(tree: Any, place: Place = (), keep_all: bool = False) -> Iterator[tuple[Place, Any]]:
    """The tensors and plain values in `tree`, without the state of training unless `keep_all`."""
    limits.require(len(place), limits.NESTING, "levels of nesting")
    if place and not keep_all and is_bookkeeping(place, tree):
        return
    tree = vars(tree) if isinstance(tree, Namespace) else tree
    if is_extra_state(place) or not (isinstance(tree, Mapping) or _holds_items(tree)):
        yield place, tree
        return
    for key, value in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from leaves_in(value, (*place, key), keep_all)


def _holds_items(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(
        is_tensor(item) or isinstance(item, Mapping) for item in value
    )


def is_extra_state(place: Place) -> bool:
    """Whether a module's `get_extra_state` gave the item, which may then be of any type."""
    return bool(place) and str(place[-1]).rpartition(".")[2] == "_extra_state"


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def plain_names(places: Iterable[Place]) -> dict[str, Place]:
    """Dotted names, without what wrappers add unless that alone tells two items apart."""
    places = list(places)
    names = {dotted(tuple(_WRAPPERS.sub("", str(key)) for key in place)): place for place in places}
    if len(names) < len(places):
        names = {dotted(place): place for place in places}
    if len(names) < len(places):
        twice = next(place for place in places if names[dotted(place)] != place)
        raise InputError(f"two of its items are called {dotted(twice)}.")
    return names


def select(tree: Any, key: str) -> Any:
    """The item whose dotted path is `key` or alone ends with it, or else a mapping of several.

    Those are the items below `key`, or the ones that it matches as a glob, in natural order.
    """
    items = dict(items_in(tree))
    names = plain_names(items)
    written = {dotted(place): place for place in items}
    for known, wanted in ((written, key), (names, _WRAPPERS.sub("", key))):
        if wanted in known:
            return items[known[wanted]]
    found = [name for name in names if name.endswith(f".{wanted}")]
    if len(found) == 1:
        return items[names[found[0]]]
    if found:
        raise InputError(f"{option('key', key)} could mean {listing(found)}. Give the whole path.")
    leaves = {name: place for name, place in names.items() if not isinstance(items[place], Mapping)}
    for paths in ({name: name for name in leaves}, {n: dotted(p) for n, p in leaves.items()}):
        if below := [name for name, path in paths.items() if f".{key}." in f".{path}"]:
            return {name: items[leaves[name]] for name in below}
    if matched := _matching(tree, leaves, wanted):
        return {name: items[place] for name, place in matched.items()}
    raise InputError(f"it has no {key!r} among {listing(names)}.{did_you_mean(key, names)}")


def is_glob(key: str) -> bool:
    return bool(re.search(r"[*?\[]", key))


def _matching(tree: Any, leaves: Mapping[str, Place], pattern: str) -> dict[str, Place]:
    """Items of one mapping keep their names in it, and others take their whole paths."""
    wanted = {place for place, _ in leaves_in(tree)}
    names = [
        name
        for name in sorted(leaves, key=natural_key)
        if leaves[name] in wanted
        and (fnmatchcase(name, pattern) or fnmatchcase(name, f"*.{pattern}"))
    ]
    if len({leaves[name][:-1] for name in names}) > 1:
        return {name: leaves[name] for name in names}
    short = plain_names(leaves[name][-1:] for name in names)
    return dict(zip(short, map(leaves.__getitem__, names)))

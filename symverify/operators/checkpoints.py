"""Torch checkpoints: reading them safely, and finding things inside."""

import io
import re
import threading
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import PosixPath
from typing import Any

import numpy as np

from symverify import limits
from symverify.arrays import require_unpacked_size
from symverify.errors import InputError, did_you_mean, listing, reading

_WRAPPERS = re.compile(r"(?:^|(?<=\.))(?:module|_orig_mod)\.")
_OPTIMISER = re.compile(r"optim|scheduler|scaler|rng|callbacks|loops", re.I)
# Torch's list of safe globals is process-wide, and leaving `safe_globals` removes what it was given.
_LOADING = threading.Lock()


def read_checkpoint(data: bytes) -> Any:
    """Tensors, plain containers and NumPy numbers. Nothing else in the file is ever run."""
    import torch

    multiarray = np._core.multiarray  # type: ignore[attr-defined]
    allowed: list[Any] = [
        np.dtype,
        np.ndarray,
        *{type(np.dtype(code)) for code in "?bBhHiIlLqQefd"},
    ]
    allowed += [Namespace, PosixPath]  # a training script's arguments
    for function in (multiarray.scalar, multiarray._reconstruct):
        allowed += [function, (function, f"numpy.core.multiarray.{function.__name__}")]
    with _LOADING, reading("a Torch checkpoint"), warnings.catch_warnings(action="ignore"):
        present = torch.serialization.get_safe_globals()
        missing = [entry for entry in allowed if entry not in present]
        if data.startswith(b"PK"):
            require_unpacked_size(zipfile.ZipFile(io.BytesIO(data)))
        try:
            with torch.serialization.safe_globals(missing):
                return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        except Exception as error:
            if refused := re.search(r"GLOBAL (\S+)", str(error)):
                raise InputError(
                    f"it holds a pickled {refused[1]}, and only weights are ever loaded. "
                    "Save model.state_dict() instead."
                ) from None
            if "weights_only" in str(error):
                raise InputError("this is damaged, or not a checkpoint of plain weights.") from None
            raise


def _leaves(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    limits.require(len(path), limits.NESTING, "levels of nesting")
    yield path, tree
    if isinstance(tree, Mapping):
        for key, value in tree.items():
            yield from _leaves(value, (*path, _WRAPPERS.sub("", str(key))))


def without_bookkeeping(tree: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """`tree` without single numbers and optimiser state, and unwrapped if one mapping is left."""
    kept = {
        key: value
        for key, value in tree.items()
        if not (isinstance(value, int | float | Namespace) or getattr(value, "ndim", None) == 0)
        and not (isinstance(value, Mapping) and _OPTIMISER.search(str(key)))
    }
    only = next(iter(kept.values())) if len(kept) == 1 else None
    return without_bookkeeping(only) if isinstance(only, Mapping) else kept


def select(tree: Any, key: str) -> Any:
    """The item whose dotted path is `key`, or else the only one whose path ends with it."""
    items = {".".join(path): value for path, value in _leaves(tree) if path}
    key = _WRAPPERS.sub("", key)
    found = [key] if key in items else [path for path in items if path.endswith(f".{key}")]
    if len(found) == 1:
        return items[found[0]]
    if found:
        raise InputError(f"--key {key} could mean {listing(found)}. Give the whole path.")
    below = {path: value for path, value in items.items() if f".{key}." in f".{path}"}
    if below:
        return below
    raise InputError(f"it has no {key!r} among {listing(items)}.{did_you_mean(key, items)}")


def find_weights(tree: Any, *, any_names: bool) -> dict[str, Any] | None:
    """The one `state_dict` in `tree`, without the prefixes that wrappers add."""
    found = {
        ".".join(path): {_WRAPPERS.sub("", str(key)): value for key, value in node.items()}
        for path, node in _leaves(tree)
        if isinstance(node, Mapping)
        and node
        and not any(map(_OPTIMISER.search, path))
        and all(hasattr(value, "shape") or hasattr(value, "dtype") for value in node.values())
        and (any_names or any(re.search(r"(^|\.)(weight|bias)$", str(key)) for key in node))
    }
    if len(found) > 1:
        raise InputError(f"it holds several sets of weights ({listing(found)}). Choose with --key.")
    return next(iter(found.values()), None)

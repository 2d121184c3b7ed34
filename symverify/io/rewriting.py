"""A file's content in a form that can be changed in place, and written again in the same layout."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from symverify.errors import InputError, listing
from symverify.io import shards
from symverify.io.arrays import Unordered
from symverify.io.files import read_bytes
from symverify.io.formats import Saved, read_values

FORMATS = {
    ".npy": "npy",
    ".npz": "npz",
    ".safetensors": "safetensors",
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".bin"), "torch"),
}


@dataclass(frozen=True)
class Opened:
    """`beside` is what was read from other files, such as a `config.json`, and is not written back."""

    content: Any
    metadata: dict[str, str]
    beside: dict[str, Any]


def format_named(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: only {listing(FORMATS)} files can be written again.")
    return FORMATS[path.suffix.lower()]


def open_for_changes(path: Path, like: Path, *, with_config: bool) -> Opened:
    """It is to be written to `like`, which must name the same format."""
    file = shards.weights_file(path) if path.is_dir() else path
    if shards.is_index(file):
        raise InputError(
            f"{path}: a checkpoint in shards cannot be written again. Save it as one file."
        )
    if format_named(file) != format_named(like):
        raise InputError(
            f"{like}: the result has the input's layout, so its name must end in {file.suffix}."
        )
    content, sources = read_values(path, with_config=with_config)
    beside = {name: content.pop(name) for name in (Path(own.name).name for own in sources[1:])}
    if format_named(file) != "safetensors":
        return Opened(with_arrays(content, _writable), {}, beside)
    from safetensors.torch import load

    data = read_bytes(file)
    tensors, header = load(data), json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    names = content.arrays if isinstance(content, Saved) else content
    return Opened(
        Unordered({n: tensors[n].clone() for n in names}), header.get("__metadata__") or {}, beside
    )


def _writable(array: Any) -> Any:
    return array.copy() if isinstance(array, np.ndarray) and not array.flags.writeable else array


def encoded(content: Any, path: Path, metadata: Mapping[str, str]) -> bytes:
    stream, form = io.BytesIO(), format_named(path)
    if form == "torch":
        import torch

        torch.save(content, stream)
        return stream.getvalue()
    if (form == "npy") == isinstance(content, Mapping):
        raise InputError(
            f"{path}: a {path.suffix} file holds {'one array' if form == 'npy' else 'named arrays'}."
        )
    if form == "safetensors":
        import torch
        from safetensors.torch import save

        tensors = {
            n: torch.as_tensor(x).detach().cpu().contiguous().clone() for n, x in content.items()
        }
        return save(tensors, dict(metadata) or None)
    arrays = with_arrays(content, lambda x: x.detach().cpu().numpy() if hasattr(x, "detach") else x)
    if form == "npy":
        np.save(stream, arrays, allow_pickle=False)
    else:
        np.savez(stream, **arrays)
    return stream.getvalue()


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "detach")


def arrays_in(content: Any) -> Iterator[Any]:
    """In the order in which `with_arrays` meets them."""
    if _is_array(content):
        yield content
    elif isinstance(content, Mapping | list | tuple):
        for item in content.values() if isinstance(content, Mapping) else content:
            yield from arrays_in(item)


def with_arrays(content: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of the containers, each of its own type, with `change` applied to each array or tensor."""
    if _is_array(content):
        return change(content)
    if isinstance(content, dict):
        found = copy(content)
        found.update({key: with_arrays(item, change) for key, item in content.items()})
        return found
    if type(content) in (list, tuple):
        return type(content)(with_arrays(item, change) for item in content)
    return content

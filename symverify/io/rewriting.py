"""A file's content in a form that can be changed in place, and written again in the same layout."""

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from symverify.errors import InputError, listing
from symverify.io import shards
from symverify.io.arrays import Unordered, read_safetensors
from symverify.io.files import as_json, as_text, read_bytes
from symverify.io.formats import read_values

FORMATS = {
    ".json": "json",
    ".npy": "npy",
    ".npz": "npz",
    ".safetensors": "safetensors",
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".bin"), "torch"),
}


@dataclass(frozen=True)
class Opened:
    """`beside` is what was read from other files, such as a `config.json`, and is not changed."""

    content: Any
    metadata: dict[str, str]
    beside: dict[str, Any]


@dataclass(frozen=True)
class Originals:
    """The `files` that a repair changes, and the `config` that says what network they are for."""

    files: tuple[Path, ...]
    config: Path | None

    @property
    def needs_folder(self) -> bool:
        return bool(self.files[1:] or self.config)


def format_named(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"{path}: only {listing(FORMATS, len(FORMATS))} files can be written again. "
            "symverify export writes exact operators."
        )
    return FORMATS[path.suffix.lower()]


def originals_of(paths: Sequence[Path], *, is_network: bool) -> Originals:
    """Refuses what cannot be written again."""
    files = tuple(shards.weights_file(path) if path.is_dir() else path for path in paths)
    for path, file in zip(paths, files):
        if shards.is_index(file):
            raise InputError(
                f"{path}: a checkpoint in shards cannot be written again. Save it as one file."
            )
        format_named(file)
    if is_network and files[1:]:
        raise InputError("networks are repaired one at a time. Give one file.")
    if len({file.name for file in files}) < len(files):
        raise InputError("two of the files have one name, so they cannot go in one folder.")
    config = shards.config_beside(files[0], files[0] != paths[0]) if is_network else None
    return Originals(files, config)


def open_for_changes(file: Path, config: Path | None) -> Opened:
    beside = (
        {config.name: shards.json_object(read_bytes(config), "a JSON object")} if config else {}
    )
    if format_named(file) == "json":
        return Opened(separated(as_json(as_text(read_bytes(file)))), {}, beside)
    if format_named(file) != "safetensors":
        content, _ = read_values(file, with_config=False)
        return Opened(with_arrays(content, _separate), {}, beside)
    from safetensors.torch import load

    data = read_bytes(file)
    tensors, (names, metadata) = load(data), read_safetensors(data)
    return Opened(Unordered({name: tensors[name].clone() for name in names}), metadata, beside)


def _separate(array: Any) -> Any:
    """An object of its own, so that a change to one item never reaches another that it equalled.

    Tensors still share their memory until they are given new values, and so stay tied in the file.
    """
    return array.copy() if isinstance(array, np.ndarray) else copy(array)


def separated(value: Any) -> Any:
    """A copy that shares nothing with `value`. Matrices that are lists of floats become arrays."""
    if _is_array(value):
        return value.copy() if isinstance(value, np.ndarray) else value.detach().clone()
    if isinstance(value, dict):
        found = copy(value)
        found.update({key: separated(item) for key, item in value.items()})
        return found
    if isinstance(value, Mapping):
        return separated(dict(value))
    if type(value) not in (list, tuple):
        return value
    return np.array(value, float) if _is_matrix(value) else type(value)(map(separated, value))


def _is_matrix(rows: Sequence[Any]) -> bool:
    if any(type(row) is not list for row in rows) or len(set(map(len, rows))) != 1:
        return False
    return {type(x) for row in rows for x in row} - {int} == {float}


def _in_numpy(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array
    if str(array.dtype) == "torch.bfloat16":
        raise InputError("NumPy has no bfloat16. Write a .pt or .safetensors file.")
    return array.detach().cpu().numpy()


def encoded(content: Any, path: Path, metadata: Mapping[str, str]) -> bytes:
    stream, form = io.BytesIO(), format_named(path)
    if form == "torch":
        import torch

        torch.save(content, stream)
        return stream.getvalue()
    if form == "json":
        return json.dumps(with_arrays(content, lambda x: x.tolist())).encode() + b"\n"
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
    arrays = with_arrays(content, _in_numpy)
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

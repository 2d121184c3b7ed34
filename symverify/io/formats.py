"""From bytes to values: one file, or all the files of a checkpoint."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from symverify.errors import InputError, blaming, listing
from symverify.io import shards
from symverify.io.arrays import Unordered, natural_key, read_npy, read_npz, read_safetensors
from symverify.io.checkpoints import read_checkpoint
from symverify.io.conventions import require_no_conventions
from symverify.io.files import Source, as_text, read_bytes
from symverify.io.text_formats import TEXT_READERS

TextReaders = Mapping[str, Callable[[str], Any]]


@dataclass(frozen=True)
class Saved:
    """What a file of `train`'s or `export`'s holds."""

    arrays: dict[str, Any]
    metadata: dict[str, str]


def _safetensors(data: bytes) -> Any:
    arrays, metadata = read_safetensors(data)
    require_no_conventions(metadata, are_settings=True)
    return Saved(arrays, metadata) if "symverify" in metadata else arrays


def _decoded(read: Callable[[str], Any], data: bytes) -> Any:
    return read(as_text(data))


_READERS: dict[str, Callable[[bytes], Any]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".safetensors": _safetensors,
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".bin"), read_checkpoint),
    **{extension: partial(_decoded, read) for extension, read in TEXT_READERS.items()},
}


def read_values(
    path: Path, *, with_config: bool = True, text: TextReaders | None = None
) -> tuple[Any, tuple[Source, ...]]:
    """The content of a file, a folder or an index of shards, and every file that was read.

    A `config.json` that belongs to the weights joins them under that name. `text` has readers
    to use in place of the usual ones, by extension.
    """
    file = shards.weights_file(path) if path.is_dir() else path
    with nullcontext() if file == path else blaming(file.name):
        if shards.is_index(file):
            content, sources = _sharded(file)
        else:
            content, source = read_file(file, text)
            sources = [source]
    config = shards.config_beside(file, file != path) if with_config else None
    if config and isinstance(content, dict):
        with blaming(config.name):
            data, source = _bytes_of(config)
            content[config.name] = shards.json_object(data, "a JSON object")
        sources.append(source)
    return content, tuple(sources)


def read_file(path: Path, text: TextReaders | None = None) -> tuple[Any, Source]:
    """The content of one whole file, in the format that its extension names."""
    if shards.is_index(path):
        raise InputError("this is an index of shards, and one file is needed here.")
    shards.require_whole(path)
    if text and (read := text.get(path.suffix.lower())):
        data, source = _bytes_of(path)
        return _decoded(read, data), source
    return _parsed(path)


def _bytes_of(path: Path) -> tuple[bytes, Source]:
    data = read_bytes(path)
    return data, Source(path.as_posix(), hashlib.sha256(data).hexdigest())


def _parsed(path: Path) -> tuple[Any, Source]:
    data, source = _bytes_of(path)
    if path.suffix.lower() not in _READERS:
        known = listing(filter(None, _READERS), len(_READERS))
        raise InputError(f"cannot tell the format from {path.suffix!r}. Use one of {known}.")
    return _READERS[path.suffix.lower()](data), source


def _sharded(index: Path) -> tuple[Unordered, list[Source]]:
    """The tensors of all the shards. Each must hold just those that the index says."""
    data, source = _bytes_of(index)
    homes = shards.weight_map(data)
    shards.require_all_shards(set(homes.values()))
    tensors: dict[str, Any] = {}
    sources = [source]
    for name in sorted(set(homes.values())):
        with blaming(name):
            held, source = _parsed(index.with_name(name))
            if not isinstance(held, Mapping):
                raise InputError("a shard holds named tensors, and this does not.")
            if missing := [key for key, home in homes.items() if home == name and key not in held]:
                raise InputError(f"it lacks {listing(missing)}, which the index puts there.")
            if extra := [key for key in held if homes.get(key) != name]:
                raise InputError(f"it holds {listing(extra)}, which the index does not put there.")
        tensors |= held
        sources.append(source)
    return Unordered((key, tensors[key]) for key in sorted(tensors, key=natural_key)), sources

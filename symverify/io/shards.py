"""Which files make up a checkpoint that is a folder, or an index with its shards."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from symverify.errors import InputError, listing
from symverify.io.files import as_json, as_text, read_bytes

CONFIG_FILE = "config.json"
WEIGHT_EXTENSIONS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt")
_ARRAY_EXTENSIONS = (*WEIGHT_EXTENSIONS, ".npy", ".npz")
_INDEX = ".index.json"
_SHARD = re.compile(r"(.*)-[0-9]+-of-0*([0-9]+)(\.\w+)")
# The names that Hugging Face's libraries and accelerate give to a model's weights.
_STANDARD = re.compile(
    r"(?:(?:diffusion_)?pytorch_)?model(?:_[0-9]+|\.\w+)?\.(?:safetensors|bin)(?:\.index\.json)?"
)
_TRAINING_STATE = re.compile(
    r"(?:optimizer|scheduler|scaler|sampler|rng_state|random_states|training_args|dl_state_dict)"
    r"(?:_[0-9]+)?\.\w+"
)
_DESCRIPTIONS = re.compile(
    r"(?:(?:generation_|tokenizer_|preprocessor_)?config|trainer_state|tokenizer|vocab"
    r"|special_tokens_map|added_tokens)\.json|merges\.txt|vocab\.txt|README\.md"
)


def is_index(path: Path) -> bool:
    return path.name.lower().endswith(_INDEX)


def is_checkpoint_folder(path: Path) -> bool:
    """Whether `path` is a folder that a library saved one model in."""
    return path.is_dir() and any(
        _STANDARD.fullmatch(_unnumbered(file.name)) or file.name == "trainer_state.json"
        for file in _files(path)
    )


def is_checkpoint(path: Path) -> bool:
    return path.is_file() or is_checkpoint_folder(path)


def _unnumbered(name: str) -> str:
    return _SHARD.sub(r"\1\3", name)


def checkpoints_among(paths: Iterable[Path]) -> list[Path]:
    """Each checkpoint that `paths` touch, once: an index for its shards, a file for its folder."""
    found: dict[Path, None] = {}
    for path in paths:
        is_companion = _TRAINING_STATE.fullmatch(path.name) or _DESCRIPTIONS.fullmatch(path.name)
        if is_companion and is_checkpoint_folder(path.parent):
            continue
        if is_checkpoint_folder(path) or not path.is_dir():
            found[_index_of(path) or path] = None
    covered = {path.parent for path in found if _STANDARD.fullmatch(path.name)}
    return [path for path in found if path not in covered]


def folders_passed_over(paths: Iterable[Path], checkpoints: Sequence[Path]) -> list[Path]:
    """The folders among `paths` that hold weights or arrays, and yet no part of the `checkpoints`."""
    reached = {place for path in checkpoints for place in (path, *path.parents)}
    return [
        folder
        for folder in dict.fromkeys(paths)
        if folder.is_dir()
        and folder not in reached
        and any(file.suffix.lower() in _ARRAY_EXTENSIONS for file in folder.rglob("*"))
    ]


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*") if not file.is_dir())


def weights_file(folder: Path) -> Path:
    """The one file of weights in `folder`, or the one index."""
    files = [file for file in _files(folder) if not _TRAINING_STATE.fullmatch(file.name)]
    indexes = list(filter(is_index, files))
    shards = {shard for index in indexes for shard in shards_of(index)}
    weights = [f for f in files if f.suffix.lower() in WEIGHT_EXTENSIONS and f not in shards]
    found = [*indexes, *weights]
    if not found:
        raise InputError("this is a folder with no weights in it, such as model.safetensors.")
    if len(found) > 1:
        require_whole(found[-1])
        names = listing(file.name for file in found)
        raise InputError(f"this folder holds several files of weights ({names}). Name one.")
    return found[0]


def config_beside(file: Path, in_folder: bool) -> Path | None:
    """The `config.json` that was saved with `file`, or is in the folder that the user named."""
    config = file.with_name(CONFIG_FILE)
    return config if (in_folder or _STANDARD.fullmatch(file.name)) and config.is_file() else None


def json_object(data: bytes, what: str) -> dict[str, Any]:
    if not isinstance(found := as_json(as_text(data)), dict):
        raise InputError(f"this is not {what}.")
    return found


def weight_map(data: bytes) -> dict[str, str]:
    """The name of the shard that holds each tensor. Every shard is beside its index."""
    shards = json_object(data, "an index of shards").get("weight_map")
    if not (isinstance(shards, dict) and shards):
        raise InputError("an index of shards has a weight_map, and this has none.")
    for name in shards.values():
        if not (
            isinstance(name, str)
            and name.isprintable()
            and PurePosixPath(name).name == PureWindowsPath(name).name == name
            and name.lower().endswith(WEIGHT_EXTENSIONS)
        ):
            raise InputError(
                f"{str(name)[:200]!r} is no file of weights in the index's own folder."
            )
    return shards


def shards_of(index: Path) -> list[Path]:
    """The shards that `index` names; none if it is damaged, which reading it will report."""
    with suppress(InputError):
        return [index.with_name(name) for name in sorted({*weight_map(read_bytes(index)).values()})]
    return []


def require_whole(file: Path) -> None:
    """Refuse a file that is one of several shards."""
    named = _SHARD.fullmatch(file.name)
    if named and named[2] != "1":
        raise InputError(
            f"{file.name} is one shard of {named[2]}. Give their index, {named[1]}{named[3]}{_INDEX}."
        )
    if index := _index_of(file):
        raise InputError(f"{file.name} is only one shard. Give their index, {index.name}.")


def _index_of(file: Path) -> Path | None:
    """The index that has `file` as one of several shards."""
    if file.suffix.lower() in WEIGHT_EXTENSIONS and file.is_file():
        folder = file.parent.resolve()
        for name in _indexes_in(folder, folder.stat().st_mtime_ns):
            if file in (shards := shards_of(index := file.with_name(name))) and len(shards) > 1:
                return index
    return None


@lru_cache(maxsize=1)
def _indexes_in(folder: Path, _modified: int) -> list[str]:
    """A sweep may put thousands of checkpoints in one folder, so it is not listed for each."""
    return sorted(index.name for index in folder.glob(f"*{_INDEX}"))


def require_all_shards(names: set[str]) -> None:
    """Refuse numbered shards of which the index names only some."""
    for name in sorted(names):
        if (named := _SHARD.fullmatch(name)) and int(named[2]) > len(names):
            raise InputError(f"{name} is one shard of {named[2]}, but it lists {len(names)}.")


def files_of(path: Path) -> list[Path]:
    """`path` and every other file that belongs to its checkpoint. No output may replace one."""
    with suppress(OSError, ValueError):  # the text of a presentation need not be a possible path
        if path.is_dir():
            return [path, *_files(path)]
        shards = shards_of(path) if is_index(path) else []
        return [path, *shards, *filter(None, [config_beside(path, False)])]
    return [path]

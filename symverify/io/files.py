"""Reading and writing users' files."""

import json
import os
import re
import secrets
import shutil
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from symverify import limits
from symverify.errors import InputError, listing

PathLike = str | os.PathLike[str]
T = TypeVar("T")

_SNIFFED_BYTES = 4096
_NEVER_INPUT = {
    rb"version https://(git-lfs|hawser)\.github\.com/spec/": (
        "a Git LFS pointer, not the file itself. Fetch the file with `git lfs pull`"
    ),
    rb"(/annex/objects/|(\.\./)*\.git/annex/objects/)": (
        "a git-annex pointer, not the file itself. Fetch the file with `git annex get`"
    ),
    rb"(?i)\s*(<!--[^>]*>\s*)?<(!doctype html|(html|head|body)>|html \w+=)": (
        "an HTML page. If it is a download, fetch the raw file instead of the page about it"
    ),
    rb"(?s)PK\x03\x04.*(\[Content_Types\]\.xml|xl/work|docProps/|vnd\.oasis\.opendocument)": (
        "an Excel workbook or another office document. Save the sheet as CSV"
    ),
    rb"\xd0\xcf\x11\xe0\xa1\xb1": "an Excel workbook or another office document. Save it as CSV",
    rb"\x1f\x8b\x08[\x00-\x1f](?!\x00{4}\{)": "compressed with gzip. Unpack it first",
    rb"BZh[1-9]1AY": "compressed with bzip2. Unpack it first",
    rb"\xfd7zXZ\x00": "compressed with xz. Unpack it first",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a": "a 7z or RAR archive. Unpack it first",
    rb"%PDF-[0-9]": "a PDF document",
    rb"\{\\rtf1": "a Rich Text document. Save it as plain text",
    rb"\x89PNG\r\n|\xff\xd8\xff[\xdb\xe0-\xef]": "an image",
    rb"\x89HDF\r\n|MATLAB [57]\.[0-9] MAT": "an HDF5 or MATLAB file. Save its arrays as .npz",
    rb"PAR1\x15": "a Parquet file. Save it as CSV",
    rb"GGUF[\x01-\x09]\x00": "a GGUF model. Save its tensors as safetensors",
}
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive, as .npz and .pt files are. Unpack it, or correct its extension",
    rb"\x93NUMPY": "a NumPy array. Give it the extension .npy",
    rb"(?s).{4}\x00{4}\{\"": "a safetensors file. Give it the extension .safetensors",
    rb"\x80[\x02-\x05]": "a pickle. If Torch saved it, give it the extension .pt",
}


@dataclass(frozen=True)
class Source:
    """A file that was read."""

    name: str
    sha256: str


def read_bytes(path: Path) -> bytes:
    """The content of a file that is neither empty nor past the size limit."""
    try:
        if path.is_char_device():
            raise InputError("this is a device, not a file.")
        limits.require(path.stat().st_size, limits.FILE_BYTES, "bytes")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from None
    if not data:
        raise InputError("the file is empty.")
    _refuse(data, _NEVER_INPUT)
    return data


def _refuse(data: bytes, formats: Mapping[bytes, str]) -> None:
    """Say what the file is, if it starts as one of `formats` does."""
    start = data[:_SNIFFED_BYTES].removeprefix(BOM_UTF8)
    for signature, what in formats.items():
        if re.match(signature, start):
            raise InputError(f"this is {what}.")


def as_text(data: bytes) -> str:
    _refuse(data, _NOT_TEXT)
    limits.require(len(data), limits.TEXT_BYTES, "bytes of text")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8 text. Save the file as UTF-8.") from None


def as_json(text: str) -> Any:
    """A name may not repeat, since all but one of its values would go unread."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise InputError(f"a name appears twice among {listing(name for name, _ in pairs)}.")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=unique)
    except RecursionError:
        raise InputError("the JSON nests too deeply.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"this is cut off or not JSON ({error}).") from None


def require_writable(path: PathLike, inputs: tuple[PathLike, ...] = ()) -> None:
    """Refuse, before any long work, a destination that is a folder or one of the job's inputs."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"{path}: cannot write it: it is a folder.")
    if any(target == Path(os.path.realpath(source)) for source in inputs):
        raise InputError(f"{path}: writing it would overwrite an input. Choose another name.")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace `path` with `content` whole, or leave it as it was."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            Path(path).write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}.") from None


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".symverify-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def by_extension(path: PathLike, choices: Mapping[str, T], what: str) -> T:
    """The first of `choices` with whose key the name of `path` ends."""
    for extension, choice in choices.items():
        if Path(path).name.lower().endswith(extension):
            return choice
    raise InputError(f"{path}: {what}'s name ends in one of {listing(choices, len(choices))}.")

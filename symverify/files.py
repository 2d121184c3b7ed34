"""Reading and writing users' files."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from symverify import limits
from symverify.errors import InputError, listing

PathLike = str | os.PathLike[str]
T = TypeVar("T")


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
    return data


def as_text(data: bytes) -> str:
    limits.require(len(data), limits.TEXT_BYTES, "bytes of text")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8 text. Save the file as UTF-8.") from None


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

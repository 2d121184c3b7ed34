"""Copies of tensors' entries, by which a write is noticed and undone, in bounded memory.

They are real copies, since NumPy or compiled code can write where Torch does not see it.
"""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import torch
from torch import Tensor

from symverify.graph.nodes import raw_bytes

MOST_BYTES_IN_MEMORY = 2**25
_PIECE_ENTRIES = 2**18


@dataclass(frozen=True)
class _InMemory:
    tensor: Tensor
    content: Tensor

    def differs(self) -> bool:
        if torch.equal(self.tensor, self.content):
            return False
        return raw_bytes(self.tensor) != raw_bytes(self.content)  # NaN is not equal to itself

    def put_back(self) -> None:
        self.tensor.copy_(self.content)


@dataclass(frozen=True)
class _InFile:
    tensor: Tensor
    file: IO[bytes]
    start: int

    def differs(self) -> bool:
        return any(_bytes_of(piece) != content for piece, content in self._read())

    def put_back(self) -> None:
        for piece, content in self._read():
            piece.copy_(_over(content, piece))

    def _read(self) -> Iterator[tuple[Tensor, bytearray]]:
        self.file.seek(self.start)
        for piece in _pieces(self.tensor):
            yield piece, bytearray(self.file.read(piece.nbytes))


Copy = _InMemory | _InFile


class Copies:
    """The first are kept in memory. The rest go to a temporary file with no name, if it has room."""

    def __init__(self) -> None:
        self._held = self._filed = 0
        self._file: IO[bytes] | None = None

    def of(self, tensor: Tensor) -> Copy:
        if tensor.nbytes and self._held + tensor.nbytes > MOST_BYTES_IN_MEMORY:
            with suppress(OSError):
                return self._in_file(tensor)
        self._held += tensor.nbytes
        return _InMemory(tensor, tensor.clone())

    def _in_file(self, tensor: Tensor) -> _InFile:
        """The file has no buffer, so a write that fails leaves the earlier copies readable."""
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(self._filed)
        for piece in _pieces(tensor):
            if self._file.write(_bytes_of(piece)) != piece.nbytes:
                raise OSError("the temporary file is full")
        self._filed += tensor.nbytes
        return _InFile(tensor, self._file, start)


def _pieces(tensor: Tensor) -> Sequence[Tensor]:
    """Views of at most `_PIECE_ENTRIES`, which hold each entry once."""
    if tensor.numel() <= _PIECE_ENTRIES:
        return [tensor]
    axis = next(axis for axis, size in enumerate(tensor.shape) if size > 1)
    return [piece for half in tensor.chunk(2, axis) for piece in _pieces(half)]


def _bytes_of(piece: Tensor) -> bytearray:
    content = bytearray(piece.nbytes)
    _over(content, piece).copy_(piece)
    return content


def _over(content: bytearray, like: Tensor) -> Tensor:
    return torch.frombuffer(content, dtype=like.dtype).view(like.shape)

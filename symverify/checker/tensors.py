"""Arrays in NumPy's and safetensors' files, and in nested lists."""

import ast
import io
import json
import math
import re
import struct
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .ledger import Json, Skipped
from .subject import COMPLEX, MOST_ENTRIES, paired

_FLOAT_NAMES = {
    "e": "float16", "f": "float32", "d": "float64", "bfloat16": "bfloat16",
    "F": f"{COMPLEX}float32", "D": f"{COMPLEX}float64",
}  # fmt: skip
_NUMPY_CODES = {
    "f2": "e", "f4": "f", "f8": "d", "b1": "?", "i1": "b", "i2": "h", "i4": "i", "i8": "q",
    "u1": "B", "u2": "H", "u4": "I", "u8": "Q", "c8": "F", "c16": "D",
}  # fmt: skip
_SAFETENSORS_CODES = {
    "F16": "e", "F32": "f", "F64": "d", "BF16": "bfloat16", "BOOL": "?", "I8": "b", "I16": "h",
    "I32": "i", "I64": "q", "U8": "B", "U16": "H", "U32": "I", "U64": "Q", "C64": "F",
}  # fmt: skip


@dataclass(frozen=True)
class Tensor:
    """`code` is `struct`'s, `bfloat16`, or F or D if complex. `values` gives the entries by rows."""

    shape: tuple[int, ...]
    code: str
    values: Callable[[], Sequence[float]]

    @property
    def whole(self) -> bool:
        return self.code not in (*_FLOAT_NAMES, "?")

    @property
    def dtype(self) -> str:
        """The format in which it runs."""
        return _FLOAT_NAMES.get(self.code, "float32")

    def with_axes(self, order: Sequence[int]) -> "Tensor":
        def values() -> list[float]:
            places = [0]
            for axis in order:
                stride = math.prod(self.shape[axis + 1 :])
                places = [place + i * stride for place in places for i in range(self.shape[axis])]
            return list(map(self.values().__getitem__, places))

        return Tensor(tuple(self.shape[axis] for axis in order), self.code, values)


def nested_tensor(value: Any) -> Tensor:
    """Lists of numbers, of any depth. A tensor stays as it is."""
    if isinstance(value, Tensor):
        return value
    shape, items = [], [value]
    while items and isinstance(items[0], list):
        shape.append(len(items[0]))
        if not all(isinstance(item, list) and len(item) == shape[-1] for item in items):
            raise Skipped("its rows differ in length")
        items = [entry for item in items for entry in item]
    types = set(map(type, items))
    if not types <= {bool, int, float}:
        raise Skipped("it holds other things than numbers")
    return Tensor(tuple(shape), "d" if float in types else "q" if int in types else "?", items.copy)


def npy_tensor(data: bytes) -> Tensor:
    if not data.startswith(b"\x93NUMPY"):
        raise Skipped("it is no .npy file")
    first = 10 if data[6] == 1 else 12
    start = first + int.from_bytes(data[8:first], "little")
    header = ast.literal_eval(data[first:start].decode("latin-1"))
    order = ">" if header["descr"][0] == ">" else "<"
    code, shape = _NUMPY_CODES[header["descr"][1:]], header["shape"]
    tensor = Tensor(shape, code, partial(_unpacked, memoryview(data)[start:], order, code, shape))
    if header["fortran_order"]:
        return Tensor(shape[::-1], code, tensor.values).with_axes(range(len(shape))[::-1])
    return tensor


def npz_tensors(data: bytes) -> dict[str, Tensor]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    if sum(member.file_size for member in members) > 8 * MOST_ENTRIES:
        raise Skipped("it is too large")
    names = (member.filename.removesuffix(".npy") for member in members)
    return unique_keys(list(zip(names, (npy_tensor(archive.read(m)) for m in members))))


def safetensors_tensors(data: bytes) -> tuple[dict[str, Tensor], Json]:
    """The tensors in natural order, with `s2` before `s10`, and the metadata."""

    def natural(name: str) -> list[Any]:
        parts = re.split("([0-9]{1,18})", name)
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start].decode(), object_pairs_hook=unique_keys)
    metadata, tensors = entries.pop("__metadata__", None) or {}, {}
    for name in sorted(entries, key=natural):
        code, shape = _SAFETENSORS_CODES[entries[name]["dtype"]], tuple(entries[name]["shape"])
        first, last = entries[name]["data_offsets"]
        raw = memoryview(data)[start:][first:last]
        tensors[name] = Tensor(shape, code, partial(_unpacked, raw, "<", code, shape))
    return tensors, metadata


def unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    """Refuse a repeated key, since readers differ on which of its values counts."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


def _unpacked(raw: memoryview, order: str, code: str, shape: Sequence[int]) -> Sequence[float]:
    if (count := math.prod(shape)) > MOST_ENTRIES:
        raise Skipped("it is too large")
    if code in ("F", "D"):
        return paired(struct.unpack(f"{order}{2 * count}{code.lower()}", raw))
    if code != "bfloat16":
        return struct.unpack(f"{order}{count}{code}", raw)
    widened = bytearray(2 * len(raw))  # a bfloat16 is the upper half of a float32
    widened[2::4], widened[3::4] = bytes(raw[::2]), bytes(raw[1::2])
    return struct.unpack(f"<{count}f", widened)

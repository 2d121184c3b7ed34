"""Reading NumPy's and safetensors' files without running anything in them."""

import io
import json
import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from symverify import limits
from symverify.errors import InputError, blaming, reading
from symverify.io.labels import slot_order
from symverify.spelling import option

Floats = NDArray[np.floating[Any]]

_SAFETENSORS_TYPES = {
    "F64": "<f8", "F32": "<f4", "F16": "<f2", "BOOL": "?", "C64": "<c8",
    "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1",
    "U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Array:
    """Values with the name of the format they were stored in; bfloat16 is held as float32."""

    values: NDArray[Any]
    dtype: str


class Unordered(dict[str, Any]):
    """Tensors from a format that does not keep the order in which they were saved."""


def as_array(value: Any, *, may_be_complex: bool = False) -> Array:
    """A tensor, an array or nested lists of numbers, with every value unchanged.

    The format of complex numbers is that of their parts.
    """
    if isinstance(value, Array):
        return value if may_be_complex else Array(_real(value.values), value.dtype)
    if hasattr(value, "detach"):
        limits.require(value.numel(), limits.ENTRIES, "entries")
        with reading("a tensor of values"):
            tensor = value.detach().cpu().to_dense().resolve_conj().resolve_neg()
            dtype = str(value.dtype).removeprefix("torch.")
            if may_be_complex and tensor.is_complex():
                return as_array(tensor.numpy(), may_be_complex=True)
            narrow = tensor.is_floating_point() and tensor.element_size() < 4
            return Array(_real((tensor.float() if narrow else tensor).numpy()), dtype)
    _require_bare(value)
    try:
        values = np.asarray(value)
    except (ValueError, RuntimeError):
        raise InputError("the rows differ in length or depth.") from None
    if may_be_complex and values.dtype.kind == "c":
        return Array(values, _real(values.real).dtype.name)
    return Array(_real(values), values.dtype.name)


def _require_bare(value: Any) -> None:
    """`np.asarray` drops a mask, and the labels of a pandas table."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise InputError("some of its entries are masked. Fill them in first.")
    if hasattr(value, "to_numpy") and hasattr(value, "axes"):
        axes = [list(map(str, labels)) for labels in value.axes]
        orders = list(map(slot_order, axes))
        is_shared = len(axes) == 2 and axes[0] == axes[1]
        if not all(order == sorted(order) if order else is_shared for order in orders):
            raise InputError(
                "its labels may name operators or reorder slots, and are not read here. "
                "Save it as CSV to go by them, or pass to_numpy() to go by position."
            )


def _real(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "c":
        raise InputError(
            f"expected real numbers, but found {values.dtype}. "
            f"For complex matrices, use {option('kind', 'matrix')}."
        )
    if values.dtype.kind not in "biuf" or values.dtype.itemsize > 8:
        what = {"U": "text", "S": "text", "O": "other things"}.get(values.dtype.kind, values.dtype)
        raise InputError(f"expected real numbers of at most 64 bits, but found {what}.")
    return values


def require_in_range(values: NDArray[Any], describe: Callable[..., str]) -> None:
    """Refuse entries that are not finite or are huge. `describe` gets one's value and indices."""
    values = np.abs(values) if values.dtype.kind == "c" else values
    limit = limits.MAGNITUDE if values.dtype.kind == "f" else limits.WHOLE_NUMBER
    if values.size and not max(float(values.max()), -float(values.min())) <= limit:
        index = np.argwhere(~(np.abs(values.astype(float)) <= limit))[0].tolist()
        value = float(values[tuple(index)])
        shown = "NaN" if math.isnan(value) else "infinity" if math.isinf(value) else f"{value:g}"
        raise InputError(
            f"{describe(shown, *index)}. Entries must be finite and at most {limit:.8g} in size."
        )


def natural_key(name: str) -> list[Any]:
    """Sorts `s2` before `s10`."""
    parts = re.split("([0-9]{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def read_npy(data: bytes) -> NDArray[Any]:
    with reading("a .npy file"):
        return _read_array(io.BytesIO(data), len(data))


def read_npz(data: bytes) -> dict[str, NDArray[Any]]:
    arrays = {}
    with reading("a .npz file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_one_archive(archive)
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if name in arrays:
                raise InputError(f"the name {name!r} appears twice.")
            with archive.open(member) as stream, blaming(name):
                arrays[name] = _read_array(stream, member.file_size)
    return arrays


def require_all_read(unread_bytes: int) -> None:
    """NumPy and Torch can save several times to one open file, and then load only one of those."""
    if unread_bytes:
        raise InputError(
            f"{unread_bytes:,} of its bytes would go unread, as when one open file is saved to "
            "several times. Save everything in one call."
        )


def require_one_archive(archive: zipfile.ZipFile) -> None:
    """Nothing may come before it in its file, and it must unpack to within the limit."""
    require_all_read(min((member.header_offset for member in archive.infolist()), default=0))
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.require(unpacked, limits.FILE_BYTES, "unpacked bytes")


def _read_array(stream: IO[bytes], size: int) -> NDArray[Any]:
    form = np.lib.format
    old = form.read_magic(stream) == (1, 0)
    shape, _, dtype = (form.read_array_header_1_0 if old else form.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded. Save plain arrays.")
    limits.require(math.prod(shape), limits.ENTRIES, "entries")
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"it is cut off: {size:,} bytes cannot hold an array of shape {shape}.")
    require_all_read(max(0, size - stream.tell() - math.prod(shape) * dtype.itemsize))
    stream.seek(0)
    return form.read_array(stream, allow_pickle=False)


def read_safetensors(data: bytes) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors in natural order, since the format keeps none, and the metadata."""
    import safetensors

    with reading("a safetensors file"):
        entries = dict(safetensors.deserialize(data))
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    arrays = Unordered()
    for name in sorted(entries, key=natural_key):
        code, raw, shape = (entries[name][field] for field in ("dtype", "data", "shape"))
        if code == "BF16":
            widened = (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
            arrays[name] = Array(widened.reshape(shape), "bfloat16")
        elif code in _SAFETENSORS_TYPES:
            values = np.frombuffer(raw, _SAFETENSORS_TYPES[code]).reshape(shape)
            arrays[name] = as_array(values, may_be_complex=True)
        else:
            raise InputError(f"{name} has the type {code}, which is not supported.")
    return arrays, header.get("__metadata__") or {}

"""Writing named matrices as NumPy or safetensors files."""

import io
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.errors import InputError
from symverify.io.files import PathLike, by_extension

Named = Mapping[str, NDArray[Any]]


def _array_bytes(values: NDArray[Any], dtype: str) -> bytes:
    if dtype == "bfloat16":
        raise InputError("NumPy has no bfloat16. Write a .safetensors file.")
    held = np.result_type(dtype, np.complex64) if np.iscomplexobj(values) else dtype
    np.save(stream := io.BytesIO(), np.ascontiguousarray(values, held))
    return stream.getvalue()


def _npy(matrices: Named, dtype: str) -> bytes:
    return _array_bytes(np.array(list(matrices.values())), dtype)


def _npz(matrices: Named, dtype: str) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, values in matrices.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), _array_bytes(values, dtype))
    return stream.getvalue()


def _safetensors(matrices: Named, dtype: str) -> bytes:
    import torch
    from safetensors.torch import save

    is_complex = any(map(np.iscomplexobj, matrices.values()))
    if is_complex and dtype == "float64":
        raise InputError("safetensors has no complex128. Write a .npz file.")
    held = torch.complex64 if is_complex else getattr(torch, dtype)
    return save({name: torch.tensor(x).to(held).contiguous() for name, x in matrices.items()})


WRITERS = {".npy": _npy, ".npz": _npz, ".safetensors": _safetensors}


def matrix_writer_for(path: PathLike) -> Callable[[Named, str], bytes]:
    """The writer takes the format of the entries, or of their parts if they are complex."""
    return by_extension(path, WRITERS, "a matrix export")

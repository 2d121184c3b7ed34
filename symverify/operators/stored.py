"""The operators that a report is about, bit for bit."""

import base64
import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COMPLEX = "complex "


@dataclass(frozen=True)
class Stored:
    """Little-endian values, row by row, acting on columns.

    They are int32 image lists if `dtype` is `exact`, float64 if it is that, and else float32.
    Complex ones have one more axis, of 2 parts, and `complex ` before their format.
    `sha256` is of the text `"{dtype} {shape} "` followed by those bytes.
    """

    dtype: str
    shape: list[int]
    sha256: str
    base64: str

    @classmethod
    def of(cls, values: NDArray[Any], dtype: str) -> "Stored":
        if np.iscomplexobj(values):
            values, dtype = np.stack([values.real, values.imag], -1), _COMPLEX + dtype
        data = _encoded(values, dtype)
        return cls(
            dtype, list(data.shape), digest_of(data, dtype), base64.b64encode(data.data).decode()
        )

    @property
    def values(self) -> NDArray[Any]:
        data = base64.b64decode(self.base64)
        found = np.frombuffer(data, _encoding(self.dtype)).reshape(self.shape)
        return found[..., 0] + 1j * found[..., 1] if self.dtype.startswith(_COMPLEX) else found

    def matrix(self, index: int) -> NDArray[Any]:
        """One matrix of a stack, decoded without the rest. Three of any size fill whole base64 groups."""
        first = index - index % 3
        count = min(3, self.shape[0] - first)
        group = 4 * math.prod(self.shape[1:]) * np.dtype(_encoding(self.dtype)).itemsize
        text = self.base64[first // 3 * group : (first // 3 + 1) * group]
        matrix: NDArray[Any] = replace(self, shape=[count, *self.shape[1:]], base64=text).values[
            index - first
        ]
        return matrix


def digest_of(values: NDArray[Any], dtype: str) -> str:
    """The `sha256` that `values` have when stored."""
    digest = hashlib.sha256(f"{dtype} {list(values.shape)} ".encode())
    digest.update(_encoded(values, dtype).data)
    return digest.hexdigest()


def _encoded(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    return values.astype(_encoding(dtype), order="C", copy=False)


def _encoding(dtype: str) -> str:
    return {"exact": "<i4", "float64": "<f8"}.get(dtype.removeprefix(_COMPLEX), "<f4")

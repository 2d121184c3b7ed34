"""Embedding one number at a time, in NumPy: Torch's overhead would dwarf the work."""

import math
from typing import Any

import numpy as np

from symverify.subjects.embeddings.geometry import Space


class _Vector(np.ndarray):
    """Projecting on an axis gives a plain Python value."""

    def __getitem__(self, index: Any) -> Any:
        return self.item(index[-1]) if type(index) is tuple else np.asarray(self)[index]


def single_space(dim: int, kind: type = float) -> Space:
    """Vectors of Python floats, or of any objects that have arithmetic."""

    def vector(first: int, *coordinates: Any) -> Any:
        values: Any = np.zeros(dim, kind)
        values[first : first + len(coordinates)] = coordinates
        return values.view(_Vector)

    return Space(vector, lambda condition, a, b: a if condition else b, math.log, math.exp)

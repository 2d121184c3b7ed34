"""The embeddings as Torch modules: batched, differentiable and with no parameters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.subjects.embeddings.geometry import (
    DIMENSION,
    Linear,
    Logarithmic,
    Space,
    require_shape,
)

_LAZY_ZEROS: dict[torch.dtype, Any] = {torch.float64: np.float64, torch.float32: np.float32}


class _Embedding(nn.Module):
    """Follows `.to(...)` for its format and device, which start as float64 on the CPU."""

    one: Tensor

    def __init__(self, dim: int = DIMENSION, scale: float = 1.0) -> None:
        super().__init__()
        require_shape(dim, scale)
        self.dim, self.scale = dim, scale
        self.register_buffer("one", torch.ones((), dtype=torch.float64), persistent=False)

    @property
    def _space(self) -> Space:
        def where(condition: Any, a: Any, b: Any) -> Tensor:
            return torch.where(condition, self._tensor(a), self._tensor(b))

        return Space(self._vector, where, torch.log, torch.exp)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=self.one.dtype, device=self.one.device)

    def _vector(self, first: int, *coordinates: Tensor) -> Tensor:
        """Laid out axis by axis, so that writing and projecting touch contiguous memory."""
        values = torch.stack(torch.broadcast_tensors(*coordinates))
        shape = (self.dim, *values.shape[1:])
        untouched = (
            values.is_cpu and values.dtype in _LAZY_ZEROS and not torch.compiler.is_compiling()
        )
        # NumPy's zeros take no memory until they are written; Torch's are written at once.
        vectors = (
            torch.from_numpy(np.zeros(shape, _LAZY_ZEROS[values.dtype]))
            if untouched
            else values.new_zeros(shape)
        )
        vectors[first : first + len(values)] = values
        return vectors.movedim(0, -1)


class LinearEmbedding(_Embedding):
    """Maps numbers `(...)` to vectors `(..., dim)` that add and subtract as the numbers do."""

    def forward(self, numbers: Any) -> Tensor:
        return Linear(self._space, self.scale).encode(self._tensor(numbers))

    def decode(self, vectors: Tensor) -> Tensor:
        return Linear(self._space, self.scale).decode(vectors)

    def add(self, left: Tensor, right: Tensor) -> Tensor:
        return Linear(self._space, self.scale).add(left, right)

    def subtract(self, left: Tensor, right: Tensor) -> Tensor:
        return Linear(self._space, self.scale).subtract(left, right)


class LogEmbedding(_Embedding):
    """Maps numbers `(...)` to vectors `(..., dim)` of log magnitude, sign and a mask for zero.

    An undefined result, such as a division by zero, decodes to NaN.
    """

    @property
    def _geometry(self) -> Logarithmic:
        return Logarithmic(self._space, self.scale)

    def forward(self, numbers: Any) -> Tensor:
        return self._geometry.encode(self._tensor(numbers))

    def decode(self, vectors: Tensor) -> Tensor:
        return self._geometry.decode(vectors)

    def multiply(self, left: Tensor, right: Tensor) -> Tensor:
        return self._geometry.multiply(left, right)

    def divide(self, left: Tensor, right: Tensor) -> Tensor:
        return self._geometry.divide(left, right)

    def power(self, base: Tensor, exponent: Any) -> Tensor:
        return self._geometry.power(base, self._tensor(exponent))

    def root(self, base: Tensor, degree: Any) -> Tensor:
        return self._geometry.root(base, self._tensor(degree))

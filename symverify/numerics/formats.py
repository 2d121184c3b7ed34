"""The floating-point formats in which an executor may run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.budget import BLOCK_ENTRIES

# Multiplying by this covers the rounding of the float64 arithmetic that computes a bound, whose
# sums have non-negative terms and at most 2^16 of them.
OUTWARD = 1 + 1e-9


@dataclass(frozen=True)
class Format:
    """`bits` of precision, normal from `2^least`. Bounds assume `max(abs(x)) >= 2^scale`.

    With `operand_bits`, operands are cut to that many bits first and sums may truncate.
    """

    name: str
    bits: int
    least: int
    largest: float
    scale: int
    operand_bits: int = 0

    @property
    def unit(self) -> float:
        """The largest relative error of one operation."""
        return 2.0 ** (2 - self.bits if self.operand_bits else -self.bits)

    @property
    def underflow(self) -> float:
        """The most that underflow adds to one product, as a fraction of `max(abs(x))`."""
        return 2.0 ** (self.least - self.scale - (-1 if self.operand_bits else self.bits))

    @property
    def storage(self) -> str:
        return "float32" if self.operand_bits else self.name

    def growth(self, operations: Any) -> Any:
        """`(1 + unit)^operations - 1`."""
        return np.expm1(np.minimum(operations * np.log1p(self.unit), 200)) * OUTWARD

    def rounded(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """`values` as a tensor of this format holds them."""
        if self.bits == 53 or (self.bits == 24 and values.dtype == np.float32):
            return values.astype(np.float64)
        if values.size <= BLOCK_ENTRIES:
            return self._narrowed(values.astype(np.float64))
        result = values.astype(np.float64, order="C")
        for part in np.array_split(result.reshape(-1), 1 + result.size // BLOCK_ENTRIES):
            part[:] = self._narrowed(part)
        return result

    def _narrowed(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            single = values.astype(np.float32).astype(np.float64)  # Torch narrows by this route
        step = np.maximum(np.frexp(single)[1], self.least + 1) - self.bits
        result = np.ldexp(np.rint(np.ldexp(single, -step)), step)
        return np.where(np.abs(result) > self.largest, np.copysign(np.inf, result), result)

    def cut(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """`values` as the multiplier sees them, if it truncates."""
        if not self.operand_bits:
            return values
        fractions, exponents = np.frexp(values)
        return np.ldexp(
            np.trunc(np.ldexp(fractions, self.operand_bits)), exponents - self.operand_bits
        )


_SINGLE_MAX = float(np.finfo(np.float32).max)
FORMATS = {
    form.name: form
    for form in (
        Format("float64", 53, -1022, float(np.finfo(float).max), -500),
        Format("float32", 24, -126, _SINGLE_MAX, -64),
        Format("tf32", 24, -126, _SINGLE_MAX, -64, operand_bits=11),
        Format("bfloat16", 8, -126, _SINGLE_MAX, -64),
        Format("float16", 11, -14, 65504.0, -6),
    )
}

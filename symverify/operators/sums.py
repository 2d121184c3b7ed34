"""Exact sums of floating-point numbers."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Dyadic:
    """The rationals `numerators / denominator`, with Python integers as numerators."""

    numerators: NDArray[np.object_]
    denominator: int

    def __getitem__(self, index: Any) -> Fraction:
        return Fraction(self.numerators[index], self.denominator)

    def plus(self, whole: Any) -> "Dyadic":
        shift = np.asarray(whole, np.int64).astype(object) * self.denominator
        return Dyadic(self.numerators + shift, self.denominator)

    def argmax(self) -> tuple[int, ...]:
        """The index of the entry that is largest in size."""
        flat = np.abs(self.numerators).argmax()
        return tuple(map(int, np.unravel_index(flat, self.numerators.shape)))

    def exceeds(self, limit: Fraction) -> NDArray[np.bool_]:
        return np.abs(self.numerators) > int(limit * self.denominator)


def exact_sums(terms: NDArray[Any], axis: int) -> Dyadic:
    """Sum along `axis` with no rounding, by peeling off integers that int64 adds exactly."""
    rest = np.array(terms, np.float64)
    bits = min(52, 62 - rest.shape[axis].bit_length())
    total: Any = np.zeros(np.delete(rest.shape, axis), object)
    exponent = 1023
    while largest := max(rest.max(), -rest.min()):
        lower = max(int(np.frexp(largest)[1]) - bits, -1074)
        whole = np.trunc(np.ldexp(rest, -lower))
        rest -= np.ldexp(whole, lower)
        total = (total << (exponent - lower)) + whole.astype(np.int64).sum(axis).astype(object)
        exponent = lower
    return Dyadic(total << max(exponent, 0), 1 << max(-exponent, 0))

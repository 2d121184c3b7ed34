"""Exact sums of floating-point numbers."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.budget import BLOCK_ENTRIES, Meter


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


def exact_sums(terms: NDArray[Any], axis: int, meter: Meter) -> Dyadic:
    """Sum along `axis` with no rounding."""
    lines = np.moveaxis(terms, axis, -1)
    if lines.size <= BLOCK_ENTRIES or lines.ndim == 1:
        return _peeled(lines)
    if len(lines) == 1:
        inner = exact_sums(lines[0], -1, meter)
        return Dyadic(np.asarray(inner.numerators, object)[None], inner.denominator)
    parts = [exact_sums(lines[block], -1, meter) for block in meter.blocks(lines, "adding exactly")]
    common = max(part.denominator for part in parts)
    scaled = [part.numerators * (common // part.denominator) for part in parts]
    return Dyadic(np.concatenate(scaled), common)


def _peeled(lines: NDArray[Any]) -> Dyadic:
    """Sum along the last axis, by peeling off integers that int64 adds exactly."""
    rest = np.array(lines, np.float64)
    bits = min(52, 62 - rest.shape[-1].bit_length())
    total: Any = np.zeros(rest.shape[:-1], object)
    exponent = 1023
    while largest := max(rest.max(), -rest.min()):
        lower = max(int(np.frexp(largest)[1]) - bits, -1074)
        whole = np.trunc(np.ldexp(rest, -lower))
        rest -= np.ldexp(whole, lower)
        total = (total << (exponent - lower)) + whole.astype(np.int64).sum(-1).astype(object)
        exponent = lower
    return Dyadic(total << max(exponent, 0), 1 << max(-exponent, 0))

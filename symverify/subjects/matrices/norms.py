"""Spectral norms and products of matrices, with float64's own rounding accounted for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.words.word import Interpretation
from symverify.budget import Meter

Matrices = NDArray[Any]  # real or complex, alone or stacked

UNIT = 2.0**-53
_SINGULAR_VALUES = 64  # LAPACK's err by a few roundings of the largest for each row; this is ample
_TINY = 1e-300  # more than any underflow adds


def adjoint(matrices: Matrices) -> Matrices:
    return matrices.conj().mT if np.iscomplexobj(matrices) else matrices.mT


def by_parts(function: Callable[[Matrices], Matrices], values: Matrices) -> Matrices:
    """`function` of real values, or of the real and imaginary parts of complex ones."""
    if np.iscomplexobj(values):
        return function(values.real) + 1j * function(values.imag)
    return function(values)


def normal(random: np.random.Generator, shape: Any, *, is_complex: bool) -> Matrices:
    drawn = random.standard_normal(shape)
    return drawn + 1j * random.standard_normal(shape) if is_complex else drawn


def product_error(size: int) -> float:
    """A computed product of matrices of that size errs by at most this times `|A| @ |B|`, complex too."""
    return 3 * (size + 2) * UNIT


def frobenius(matrices: Matrices) -> Any:
    """Never less than the spectral norm."""
    entries = matrices.reshape(*matrices.shape[:-2], matrices.shape[-2] * matrices.shape[-1])
    return (
        np.sqrt(np.vecdot(entries, entries).real) * (1 + product_error(entries.shape[-1])) + 1e-150
    )


def spectral(matrices: Matrices) -> Any:
    """A bound from above. Infinite for a matrix that is not finite."""
    is_finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    values = np.linalg.svdvals(np.where(is_finite[..., None, None], matrices, 0))
    return np.where(is_finite, values[..., 0] * (1 + slack_of(matrices)) + _TINY, np.inf)[()]


def slack_of(matrices: Matrices) -> float:
    return float(_SINGULAR_VALUES * matrices.shape[-1] * UNIT)


@dataclass(frozen=True, eq=False)
class Near:
    """All matrices within `radius` of `centre`, in the spectral norm."""

    centre: Matrices
    radius: float = 0.0

    @property
    def most(self) -> float:
        return float(spectral(self.centre)) + self.radius

    @property
    def least(self) -> float:
        """That the norm of any of them can be."""
        top = float(spectral(self.centre)) * (1 - 3 * slack_of(self.centre)) - 2 * _TINY
        return max(0.0, top - self.radius) if np.isfinite(top + self.radius) else 0.0

    @np.errstate(all="ignore")
    def __matmul__(self, other: "Near") -> "Near":
        rounding = (
            product_error(len(self.centre)) * frobenius(self.centre) * frobenius(other.centre)
        )
        spread = self.radius * other.most if self.radius else 0.0
        spread += float(spectral(self.centre)) * other.radius if other.radius else 0.0
        return Near(self.centre @ other.centre, _raised(spread + rounding))

    @np.errstate(all="ignore")
    def __sub__(self, other: "Near") -> "Near":
        gap = self.centre - other.centre
        return Near(gap, _raised(self.radius + other.radius + 2 * UNIT * frobenius(gap)))

    @property
    def inverse(self) -> "Near":
        """With Y the computed inverse and |I - Y A| <= e < 1, the true one is within e |Y| / (1 - e)."""
        try:
            guess = Near(np.linalg.inv(self.centre))
        except np.linalg.LinAlgError:
            return Near(self.centre, np.inf)
        error = (Near(np.eye(len(self.centre))) - guess @ self).most
        return Near(
            guess.centre, _raised(error * guess.most / (1 - error)) if error < 1 else np.inf
        )


def _raised(radius: float) -> float:
    return float(radius) * (1 + 16 * UNIT) if radius < np.inf else np.inf


def words_in(known: dict[str, Near], size: int, meter: Meter) -> Interpretation[Near]:
    def product(factors: Sequence[Near]) -> Near:
        found = factors[0] if factors else Near(np.eye(size))
        for factor in meter.each(factors[1:], "multiplying the stored matrices"):
            found = factor @ found
        return found

    return Interpretation(lambda atom: known[str(atom)], product, lambda own: own.inverse)

"""Symmetric forms, in float64 with every rounding allowed for. Anything not finite fails a test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from .ledger import need
from .subject import Matrix

# For each term of a sum, 16 of float64's roundings. No use below needs more than 8.
TERM_SLACK = 2.0**-49
LONGEST_GAUGE = 1 + 1e-6
_ROOT_SLACK = 1e-7  # more than the square root of a few roundings
# With norms within this factor of 1, underflow here is less than `_ROOT_UNDERFLOW` squared.
_FORM_RANGE = 2.0**100
_ROOT_UNDERFLOW = 2.0**-350


def products(rows: Sequence[Sequence[float]], vector: Sequence[float]) -> list[float]:
    return [sum(map(mul, row, vector)) for row in rows]


def is_positive(lower: Matrix, shift: float) -> bool:
    """Whether the form with this lower triangle is above `shift` times the identity.

    If Cholesky's method ends in floating point, it has factored a form that is within
    `(n + 2) * unit * trace` of the given one, so that much is taken off first.
    """
    shift += (len(lower) + 2) * TERM_SLACK * sum([abs(row[-1]) for row in lower])
    factor: list[tuple[list[float], float]] = []
    for row in lower:
        line: list[float] = []
        for entry, (earlier, root) in zip(row, factor):
            line.append((entry - sum(map(mul, line, earlier))) / root)
        pivot = row[-1] - shift - sum(map(mul, line, line))
        if not pivot > 0:
            return False
        factor.append((line, math.sqrt(pivot)))
    return True


def norm_is_below(matrix: Matrix, bound: float) -> bool:
    """Whether the spectral norm is, since `I - M M^T / bound^2` is positive."""
    rows = [[x / bound for x in row] for row in matrix]
    lower = [[-x for x in products(rows[: i + 1], row)] for i, row in enumerate(rows)]
    for row in lower:
        row[-1] += 1
    return bound > 0 and is_positive(lower, (len(rows) + 2) ** 2 * TERM_SLACK)


@dataclass(frozen=True)
class Cone:
    """The vectors on which no functional `f` with `f.D.f < 0` vanishes, and `gauge` is positive.

    `lower` is the lower triangle of `D` and `rows` is all of it. `pulled` is `D @ gauge`, and `axis`
    is negative and at least `gauge.D.gauge`.
    """

    lower: Matrix
    rows: Matrix
    norm: float
    gauge: list[float]
    pulled: list[float]
    axis: float

    @classmethod
    def of(cls, lower: Matrix, gauge: list[float]) -> "Cone":
        rows = [row + [later[i] for later in lower[i + 1 :]] for i, row in enumerate(lower)]
        norm, length = math.hypot(*[math.hypot(*row) for row in rows]), math.hypot(*gauge)
        need(1 / _FORM_RANGE < norm < _FORM_RANGE, "a cone is malformed")
        need(1 / LONGEST_GAUGE < length < LONGEST_GAUGE, "a gauge is not a unit vector")
        pulled = products(rows, gauge)
        axis = sum(map(mul, pulled, gauge)) + len(gauge) * TERM_SLACK * norm * length**2
        need(axis < 0, "a gauge may vanish on its cone")
        return cls(lower, rows, norm, gauge, pulled, axis)

    def ratio(self, functional: Sequence[float]) -> tuple[float, float]:
        """Bounds on `(functional @ h) / (gauge @ h)`."""
        square = sum(map(mul, products(self.rows, functional), functional))
        mixed = sum(map(mul, self.pulled, functional))
        return self._roots(mixed, square, sum(map(mul, functional, functional)))

    def extents(self) -> list[float]:
        """Bounds on each `abs(h[i]) / (gauge @ h)`."""
        roots = [self._roots(mixed, row[-1], 1) for mixed, row in zip(self.pulled, self.lower)]
        return [max(-low, high) for low, high in roots]

    def _roots(self, mixed: float, square: float, size: float) -> tuple[float, float]:
        """`u - t * gauge` can vanish only for `t` between the roots of a quadratic.

        The arguments are `u.D.gauge`, `u.D.u` and `u.u`. Raising the first and last coefficients
        covers the rounding of all three.
        """
        square += len(self.gauge) * TERM_SLACK * self.norm * size
        middle, product = mixed / self.axis, square / self.axis
        radius = math.sqrt(max(middle * middle - product, 0)) + _ROOT_UNDERFLOW
        radius += _ROOT_SLACK * (abs(middle) + math.sqrt(abs(product)))
        need(radius < math.inf, "a cone is malformed")
        return middle - radius, middle + radius

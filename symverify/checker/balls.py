"""Real and complex matrices, spectral norms, and balls of matrices that allow for rounding."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import mul, sub
from typing import Any

from .ledger import Skipped

Square = list[list[Any]]

ROUNDOFF = 2.0**-53
_ROUNDED_UP = 1 + 8 * ROUNDOFF
_UNDERFLOWS = 1e-300  # more than those of any one product add up to
_NORM_PRECISION = 1e-9
_MOST_MULTIPLICATIONS = 2**32  # some minutes of Python


def afford(multiplications: float, what: str) -> None:
    if multiplications > _MOST_MULTIPLICATIONS:
        raise Skipped(f"{what} would take this checker too long")


def unit_matrix(size: int) -> Square:
    return [[float(i == j) for j in range(size)] for i in range(size)]


def matrix_product(left: Square, right: Square) -> Square:
    columns = list(zip(*right))
    return [[sum(map(mul, row, column)) for column in columns] for row in left]


def matrix_difference(left: Square, right: Square) -> Square:
    return [list(map(sub, a, b)) for a, b in zip(left, right)]


def adjoint(matrix: Square) -> Square:
    return [[x.conjugate() for x in column] for column in zip(*matrix)]


def cut_out(matrix: Square, span: range) -> Square:
    return [matrix[i][span.start : span.stop] for i in span]


def block_diagonal(blocks: Sequence[Square]) -> Square:
    size, rows = sum(map(len, blocks)), list[list[Any]]()
    for block in blocks:
        before, after = [0.0] * len(rows), [0.0] * (size - len(rows) - len(block))
        rows += [before + row + after for row in block]
    return rows


def dot_error(terms: int) -> float:
    """Of a dot product, relative to the sum of its terms' sizes. A complex term errs by under 3 u."""
    return 1.01 * (terms + 3) * ROUNDOFF


def frobenius(matrix: Square) -> float:
    """From above, with room for one rounding of each entry. Infinite unless the entries are finite."""
    found = math.hypot(*(abs(x) for row in matrix for x in row)) * _ROUNDED_UP
    return found if found < math.inf else math.inf


def norm_between(matrix: Square, precision: float = _NORM_PRECISION) -> tuple[float, float]:
    for low, high in _narrowing(matrix):
        if high <= low * (1 + precision):
            break
    return low, high


def norm_is_within(matrix: Square, bound: float) -> bool:
    """Whether that could be shown."""
    for low, high in _narrowing(matrix, bound):
        if high <= bound or low > bound:
            break
    return high <= bound


def _narrowing(matrix: Square, hint: float = 0.0) -> Iterator[tuple[float, float]]:
    """Ever closer bounds on the spectral norm, by bisection that starts just below a `hint`.

    The norm is below t exactly if `t^2 I - A* A` is positive definite. Whether Cholesky's method runs to
    its end in floating point tells that to within about n^2 u t^2 (Wilkinson, Demmel), and forming
    `A* A` errs by no more.
    """
    if not _UNDERFLOWS < (whole := frobenius(matrix)) < 1 / _UNDERFLOWS:
        yield 0.0, whole and whole + _UNDERFLOWS
        return
    yield 0.0, whole
    scale, slack = 2.0 ** math.frexp(whole)[1], 1 + 4 * (len(matrix) + 3) ** 2 * ROUNDOFF
    rows = [[x / scale for x in row] for row in matrix]
    conjugates = [[x.conjugate() for x in row] for row in rows]
    gram = [[sum(map(mul, a, b)) for b in conjugates[: i + 1]] for i, a in enumerate(rows)]
    low = max(row[-1].real for row in gram)
    high = max(
        sum(map(abs, row)) + sum(abs(later[i]) for later in gram[i + 1 :])
        for i, row in enumerate(gram)
    )
    tried = min(hint / scale / slack**2, 2.0) ** 2
    while True:
        yield math.sqrt(low) * scale / slack, min(whole, math.sqrt(high) * scale * slack)
        if high <= low * slack:
            return
        tried = tried if low < tried < high else (low + high) / 2
        low, high = (low, tried) if _is_definite(tried, gram) else (tried, high)


def _is_definite(shift: float, gram: Square) -> bool:
    """Of `shift * I - gram`, from its lower triangle."""
    conjugates: Square = []
    for entries in gram:
        row: list[Any] = []
        for entry, above in zip(entries, conjugates):
            row.append((-entry - sum(map(mul, row, above))) / above[-1])
        conjugate = [x.conjugate() for x in row]
        if not (pivot := (shift - entries[-1] - sum(map(mul, row, conjugate))).real) > 0:
            return False
        conjugates.append([*conjugate, math.sqrt(pivot)])
    return True


@dataclass(frozen=True, eq=False)
class Ball:
    """The matrices within `radius` of `centre`, in the spectral norm."""

    centre: Square
    radius: float = 0.0

    def __post_init__(self) -> None:
        if not self.radius < math.inf:
            raise Skipped("a product of the matrices is too large to bound")

    @cached_property
    def norm(self) -> tuple[float, float]:
        """Bounds for the centre."""
        return norm_between(self.centre)

    @property
    def least(self) -> float:
        return max(0.0, self.norm[0] - self.radius) / _ROUNDED_UP

    @property
    def most(self) -> float:
        return (self.norm[1] + self.radius) * _ROUNDED_UP

    def is_within(self, bound: float) -> bool:
        return norm_is_within(self.centre, (bound - self.radius) / _ROUNDED_UP)

    def __matmul__(self, other: "Ball") -> "Ball":
        radius = dot_error(len(self.centre)) * frobenius(self.centre) * frobenius(other.centre)
        if self.radius:
            radius += self.radius * other.most
        if other.radius:
            radius += self.norm[1] * other.radius
        centre = matrix_product(self.centre, other.centre)
        return Ball(centre, radius * _ROUNDED_UP + _UNDERFLOWS)

    def __sub__(self, other: "Ball") -> "Ball":
        centre = matrix_difference(self.centre, other.centre)
        radius = self.radius + other.radius + ROUNDOFF * frobenius(centre)
        return Ball(centre, radius * _ROUNDED_UP)

    @cached_property
    def inverse(self) -> "Ball":
        """If `Y A = I - R`, the inverse is `Y + R Y + R^2 Y + ...`, whatever Y is."""
        guess = Ball(_eliminated(self.centre))
        if not (rest := (Ball(unit_matrix(len(self.centre))) - guess @ self).most) < 1:
            raise Skipped("a matrix is too nearly singular")
        return Ball(guess.centre, guess.most * rest / (1 - rest) * _ROUNDED_UP)


def _eliminated(matrix: Square) -> Square:
    """About the inverse. Eliminating on the transpose keeps `Y A - I` small."""
    size = len(matrix)
    rows = [a + b for a, b in zip(adjoint(matrix), unit_matrix(size))]
    for k in range(size):
        _, best = max((abs(rows[i][k]), i) for i in range(k, size))
        rows[k], rows[best] = rows[best], rows[k]
        if not (pivot := rows[k][k]):
            raise Skipped("a matrix is too nearly singular")
        rows[k] = [x / pivot for x in rows[k]]
        for i in range(k + 1, size):
            rows[i] = [x - rows[i][k] * y for x, y in zip(rows[i], rows[k])]
    for k in reversed(range(size)):
        for i in range(k):
            rows[i] = [x - rows[i][k] * y for x, y in zip(rows[i], rows[k])]
    return adjoint([row[size:] for row in rows])

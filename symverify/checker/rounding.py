"""Floating-point formats, and bounds on what they do to a run. See docs/soundness/drift.md."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .ledger import Json, close, need
from .maps import Map
from .subject import Matrix

Bound = Callable[[int], float]  # by depth

NO_LIMIT = 10**15
HUGE = 1e300
_UP = 1 + 1e-10


@dataclass(frozen=True)
class Format:
    """Bits of precision, the least normal exponent, and the least exponent of `max(abs(x))`."""

    bits: int
    least: int
    scale: int
    tf32: bool = False

    @property
    def unit(self) -> float:
        return 2.0 ** ((2 if self.tf32 else 0) - self.bits)

    @property
    def underflow(self) -> float:
        return 2.0 ** (self.least - self.scale + (1 if self.tf32 else -self.bits))

    def growth(self, terms: int) -> float:
        """The relative error of a dot product."""
        operands = (1 + 2**-10) ** 2 if self.tf32 else 1
        return operands - 1 + operands * math.expm1(min(terms * math.log1p(self.unit), 200))

    def rounded(self, value: float) -> float:
        step = max(math.frexp(value)[1], self.least + 1) - self.bits
        return math.ldexp(round(math.ldexp(value, -step)), step)

    def cut(self, value: float) -> float:
        fraction, exponent = math.frexp(value)
        return math.ldexp(math.trunc(fraction * 2**11), exponent - 11) if self.tf32 else value

    def applied(self, matrix: Matrix, state: Sequence[float]) -> list[float]:
        operands = list(map(self.cut, state))
        rows = (map(self.cut, row) for row in matrix) if self.tf32 else matrix
        return [self.rounded(math.fsum(map(float.__mul__, row, operands))) for row in rows]


FORMATS = {
    "float64": Format(53, -1022, -500),
    "float32": Format(24, -126, -64),
    "tf32": Format(24, -126, -64, tf32=True),
    "bfloat16": Format(8, -126, -64),
    "float16": Format(11, -14, -6),
}


def compounded(step: float, depth: int) -> float:
    exponent = depth * math.log1p(step)
    return math.expm1(exponent) * _UP if exponent < 600 else HUGE


def column_error(held: list[Matrix], form: Format) -> float:
    """The most that rounding adds to one command's result, in the 1-norm."""
    size = max(math.fsum(map(abs, column)) for matrix in held for column in zip(*matrix))
    return form.growth(len(held[0])) * size + len(held[0]) ** 2 * form.underflow


def mass_bounds(held: list[Matrix], form: Format) -> tuple[Bound, Bound]:
    """On the change in `sum(x)`, and on the growth of `sum(abs(x))`."""
    columns, error = (
        [column for matrix in held for column in zip(*matrix)],
        column_error(held, form),
    )
    change = max(abs(math.fsum([*column, -1])) for column in columns) + error
    gain = max(0, *(math.fsum([*map(abs, column), -1]) for column in columns)) + error

    def lost(depth: int) -> float:
        gained = compounded(gain, depth)
        return min(change / gain * gained, HUGE) if gained < HUGE else HUGE

    return lost, lambda depth: compounded(gain, depth)


def function_bound(held: list[Matrix], images: list[Map], form: Format, given: Json) -> Bound:
    """Where slots merge, by the 1-norm, which no exact operator lengthens."""
    leak = max(
        math.fsum(abs(x - (i == image)) for i, x in enumerate(column))
        for matrix, row in zip(held, images)
        for column, image in zip(zip(*matrix), row)
    )
    step, slots = (leak + column_error(held, form)) * _UP, len(held[0])
    need(not given["potentials"], "operators that merge slots have no potentials")
    _compare(given, step=step, rate=HUGE, ceiling=HUGE, scale=slots)
    return lambda depth: min(slots * compounded(step, depth) * _UP, HUGE)


def permutation_bound(held: list[Matrix], images: list[Map], form: Format, given: Json) -> Bound:
    """The least of three bounds. Exact operators need no `held` matrices."""
    edges, most_rest, all_ones = [], 0.0, True
    for matrix, row in zip(held, images):
        for j, image in enumerate(row[: len(matrix)]):
            negative, i = divmod(image, len(matrix))
            main = -matrix[i][j] if negative else matrix[i][j]
            weight, rest = _row_weight(main, matrix[i][:j] + matrix[i][j + 1 :], form)
            edges.append((j, i, weight))
            most_rest = max(most_rest, rest)
            all_ones &= main == 1
    step = ceiling = 2**-10 + form.underflow if form.tf32 else 0.0
    rate, heights = HUGE, given["potentials"] or [0.0]
    if most_rest or not all_ones:
        step = max(weight for _, _, weight in edges)
        slack = 2**-50 * (max(map(abs, heights)) + step)
        rate = max(heights[j] + weight - heights[i] for j, i, weight in edges) + slack
        reach = most_rest * (4 / form.unit + 2)
        ceiling = 2 * reach if all_ones and reach < 0.5 and not form.tf32 else HUGE
    _compare(given, step=step, rate=rate, ceiling=ceiling, scale=1)

    def bound(depth: int) -> float:
        spent = (depth * rate + max(heights) - min(heights)) * _UP
        along_paths = spent / (1 - spent) if spent < 0.99 else HUGE
        return min(compounded(step, depth), along_paths, ceiling) * _UP

    return bound


def _row_weight(main: float, others: list[float], form: Format) -> tuple[float, float]:
    """A row's leak plus its rounding, and the most that its small terms add up to."""
    small, terms = math.fsum(map(abs, others)), len(others) - others.count(0)
    rest = (small + min(small, terms * form.underflow)) * (1 + form.growth(terms))
    if form.tf32:
        rounding = form.growth(terms + 1) * (abs(main) + small) + (terms + 1) * form.underflow
    else:
        product = 0 if main == 1 else form.unit * abs(main) + form.underflow
        additions = min(form.growth(terms) * (abs(main) + product + rest), rest)
        rounding = rest - small + product + additions
    return (abs(main - 1) + small + rounding) * _UP, rest


def _compare(given: Json, **found: float) -> None:
    for key, value in found.items():
        close(given[key], value, f"the drift's {key}")

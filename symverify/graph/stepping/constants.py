"""Snapping constants that were rounded: entries that should be equal, and square roots of fractions."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import torch
from torch import Tensor

from symverify.checker.rigid_actions import turning
from symverify.checker.surds import SMALL_PRIMES, read_root, spell_root
from symverify.graph.nodes import Graph

Snap = Callable[[Tensor], list[Any]]  # from a constant to the entries that a proof takes it to have
_Entry = tuple[float, float, float]  # as stored, in more digits, and how far it may be moved

_ROUNDINGS = 4  # of the largest entry
_LARGEST_SCALE = 64.0  # beside a larger entry, such as a mask's -1e9, the others still matter
_ROOT_OF_PI = math.sqrt(math.pi)  # spherical harmonics with an integral of 1 are divided by it
_SINGLE = 2.0**-23  # a narrower format's rounding is too coarse to pass for an accident
_PROJECTED = 1e-13  # what float64 leaves of a projection's error
_MOST_ROOTS = 2**12
_WIDEST_IRREP = 25


def as_stored(tensor: Tensor) -> list[Any]:
    """JSON has no infinity, so that is text. Truth values are 0 and 1."""
    return [x + 0 if math.isfinite(x) else str(x) for x in tensor.flatten().tolist()]


def equalised(constant: Tensor) -> list[Any]:
    return as_stored(_equalised(constant))


def _is_finite(constant: Tensor) -> bool:
    return constant.is_floating_point() and bool(constant.isfinite().all())


def _scales(constant: Tensor) -> Tensor:
    """For each entry, the size whose roundings it may be moved by."""
    sizes = constant.abs()
    return sizes.clamp(min=min(float(sizes.max()), _LARGEST_SCALE))


def _equalised(constant: Tensor) -> Tensor:
    """Sizes that lie close together all become the least of them, and the tiniest become zero."""
    if constant.numel() < 2 or not _is_finite(constant):
        return constant
    sizes, places = torch.cat([constant.new_zeros(1), constant.flatten().abs()]).unique(
        return_inverse=True
    )
    slack = _ROUNDINGS * min(torch.finfo(constant.dtype).eps, _SINGLE) * _scales(sizes)
    starts = torch.cat([sizes.new_ones(1, dtype=torch.bool), sizes.diff() > slack[1:]])
    least = sizes[starts][starts.cumsum(0) - 1]
    least = torch.where(sizes - least <= slack, least, sizes)
    return least[places[1:]].view(constant.shape) * constant.sign()


def has_near_constants(graph: Graph) -> bool:
    values = (node.value for node in graph.nodes if node.op == "constant")
    return any(
        x is not None and (found := _equalised(x)) is not x and not torch.equal(found, x)
        for x in values
    )


def as_roots(constant: Tensor) -> list[Any]:
    """Square roots of fractions with small prime factors, if every entry is that close to one.

    A float64 constant whose entries are all float32's, as after `module.double()`, was rounded as those.
    """
    if not _is_finite(constant) or constant.abs().unique().numel() > _MOST_ROOTS:
        return equalised(constant)
    wide = constant.detach().cpu().double()
    was_single = wide.numel() > 1 and torch.equal(wide.float().double(), wide)
    rounding = _SINGLE if was_single else min(torch.finfo(constant.dtype).eps, _SINGLE)
    slacks = (_ROUNDINGS * rounding * _scales(wide)).flatten().tolist()
    attempts = [(wide, rounding), (wide, _ROUNDINGS * rounding)]
    if (coupling := _nearest_coupling(wide)) is not None:
        attempts.insert(0, (coupling, _PROJECTED))
    for values, precision in attempts:
        entries = list(zip(wide.flatten().tolist(), values.flatten().tolist(), slacks))
        choices = (_roots_near(set(entries), precision, x) for x in (1, _ROOT_OF_PI))
        if found := min(filter(None, choices), key=_intricacy, default=None):
            return [found[entry] for entry in entries]
    return equalised(constant)


def _roots_near(
    entries: set[_Entry], precision: float, divisor: float
) -> dict[_Entry, float | str] | None:
    found = {}
    for entry in entries:
        if (root := _root_near(*entry, precision, divisor)) is None:
            return None
        found[entry] = root
    return found


def _intricacy(found: dict[_Entry, float | str]) -> int:
    """Of two readings of one constant, that with the longer fractions is the accident."""
    roots = filter(None, map(read_root, found.values()))
    return sum(math.prod(root.square.as_integer_ratio()).bit_length() for root in roots)


def _root_near(
    stored: float, value: float, slack: float, precision: float, divisor: float
) -> float | str | None:
    """The simplest root over `divisor` within a relative `precision` of `value`, and `slack` of `stored`."""
    if abs(stored) <= slack:
        return 0.0
    if not 2**-40 < abs(value) < 2**40:
        return None
    wanted, most = (Fraction(value) * Fraction(divisor)) ** 2, 1
    while abs((square := wanted.limit_denominator(most)) - wanted) > 2 * precision * wanted:
        most *= 2
    if divisor == 1 and square == Fraction(stored) ** 2:
        return stored
    rest = square.numerator * square.denominator
    for prime in SMALL_PRIMES:
        while rest % prime == 0:
            rest //= prime
    is_near = abs(math.sqrt(square) / divisor - abs(stored)) <= slack
    return spell_root(square, 1 if stored > 0 else -1, divisor) if rest == 1 and is_near else None


@cache
def turning_matrix(degree: int, plane: int) -> Tensor:
    size = 2 * degree + 1
    matrix = torch.zeros(size, size, dtype=torch.float64)
    for row in range(size):
        for column, rate in turning(degree, row, plane).items():
            matrix[row, column] = sum(float(x) * math.sqrt(key[0]) for key, x in rate.items())
    return matrix


def _nearest_coupling(constant: Tensor) -> Tensor | None:
    """Clebsch-Gordan coefficients of this shape, of length 1, in more digits than float32 has.

    They are what no rotation of all three axes changes, so conjugate gradients remove the rest.
    """
    if constant.ndim != 3 or not all(n % 2 and n <= _WIDEST_IRREP for n in constant.shape):
        return None

    def turned(tensor: Tensor, plane: int) -> Tensor:
        matrices = (turning_matrix(size // 2, plane) for size in tensor.shape)
        parts = ((tensor.movedim(a, -1) @ own.T).movedim(-1, a) for a, own in enumerate(matrices))
        return torch.stack(list(parts)).sum(0)

    def stiffness(tensor: Tensor) -> Tensor:
        return -turned(turned(tensor, 0), 0) - turned(turned(tensor, 1), 1)

    found, direction = constant, (residual := -stiffness(constant))
    if not residual.norm() < math.sqrt(_SINGLE) * constant.norm():
        return None
    for _ in range(constant.numel()):
        if (size := residual.square().sum()) < _PROJECTED**2:
            break
        pushed = stiffness(direction)
        stride = size / (direction * pushed).sum()
        found, residual = found + stride * direction, residual - stride * pushed
        direction = residual + residual.square().sum() / size * direction
    return found / found.norm()

"""Arithmetic on arrays of bounds, rounded outward. A result that is exact stays as it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DOWN, UP = -np.inf, np.inf

_UNIT = 2.0**-52
_LIBRARY_ERROR = 2.0**-40  # far more than NumPy's exp and sqrt err by


def plus(a: Array, b: Array, way: float) -> Array:
    total = a + b
    lost = (a - (total - (total - a))) + (b - (total - a))  # Knuth's two-sum
    rounded = np.where((lost == 0) | np.isinf(a) | np.isinf(b), total, np.nextafter(total, way))
    return np.where(np.isnan(rounded), way, rounded)


def times(a: Array, b: Array, way: float) -> Array:
    """Zero times an infinite bound is zero, since the bounded values are finite."""
    product = a * b
    exact = (np.abs(a) == 1) | (np.abs(b) == 1) | np.isinf(a) | np.isinf(b)
    rounded = np.where(exact, product, np.nextafter(product, way))
    sign = np.sign(a) * np.sign(b)
    return np.where((sign == 0) | (sign * rounded <= 0), 0.0, rounded)


def product(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    lows, highs = (
        np.broadcast_arrays(*(times(x, y, way) for x in a for y in b)) for way in (DOWN, UP)
    )
    return np.min(lows, axis=0), np.max(highs, axis=0)


def inverse(a: Array, way: float) -> Array:
    result = 1 / a
    return np.where((a == 0) | np.isinf(a) | (np.abs(a) == 1), result, np.nextafter(result, way))


def total(values: Array, axes: tuple[int, ...], way: float) -> Array:
    result = values.sum(axes, keepdims=True)
    error = np.abs(values).sum(axes, keepdims=True) * _UNIT * (values.size // result.size)
    unbounded = ~np.isfinite(error)
    return np.where(unbounded, way, result + np.sign(way) * error)


def positive(values: Array, way: float) -> Array:
    """A bound on a positive function, from what the library computed for it."""
    if way == UP:
        return np.nextafter(values * (1 + _LIBRARY_ERROR), UP)
    return np.maximum(np.nextafter(np.minimum(values, 1e300) * (1 - _LIBRARY_ERROR), DOWN), 0)

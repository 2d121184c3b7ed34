"""The two embeddings, written once for tensors, single numbers and Z3's terms alike.

Each direction is a coordinate axis, because projecting on any other unit vector would round.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from symverify.errors import InputError

Vector = Any
VALUE, MAGNITUDE, SIGN, ZERO = range(4)
DIMENSION = 256


@dataclass(frozen=True)
class Space:
    """What the embeddings need of a kind of number. `vector(i, a, b)` is `a*axis[i] + b*axis[i+1]`."""

    vector: Callable[..., Vector]
    where: Callable[[Any, Any, Any], Any]
    log: Callable[[Any], Any]
    exp: Callable[[Any], Any]


@dataclass(frozen=True)
class Linear:
    """`e(n) = (n / scale) * v`, so that sums of numbers are sums of vectors."""

    space: Space
    scale: float = 1.0

    def encode(self, number: Any) -> Vector:
        return self.space.vector(VALUE, number / self.scale)

    def decode(self, vector: Vector) -> Any:
        return vector[..., VALUE] * self.scale

    def add(self, left: Vector, right: Vector) -> Vector:
        """`left + right`, without visiting the coordinates that are zero."""
        return self.space.vector(VALUE, left[..., VALUE] + right[..., VALUE])

    def subtract(self, left: Vector, right: Vector) -> Vector:
        return self.space.vector(VALUE, left[..., VALUE] - right[..., VALUE])


@dataclass(frozen=True)
class Logarithmic:
    """`e(n) = (log|n| / scale) * v_magnitude + sign(n) * v_sign`, and `e(0) = v_zero`.

    Where an operation is undefined, the sign of its result is NaN.
    """

    space: Space
    scale: float = 1.0

    def encode(self, number: Any) -> Vector:
        where, zero = self.space.where, number == 0
        sign = where(number < 0, -1.0, 1.0)
        magnitude = self.space.log(where(zero, 1.0, sign * number)) / self.scale
        return self._masked(magnitude, sign, where(zero, 1.0, 0.0))

    def decode(self, vector: Vector) -> Any:
        return vector[..., SIGN] * self.space.exp(vector[..., MAGNITUDE] * self.scale)

    def multiply(self, left: Vector, right: Vector) -> Vector:
        zero = 1 - (1 - left[..., ZERO]) * (1 - right[..., ZERO])
        magnitude = left[..., MAGNITUDE] + right[..., MAGNITUDE]
        return self._masked(magnitude, left[..., SIGN] * right[..., SIGN], zero)

    def divide(self, left: Vector, right: Vector) -> Vector:
        magnitude = left[..., MAGNITUDE] - right[..., MAGNITUDE]
        sign = self._unless(right[..., ZERO] == 1, left[..., SIGN] * right[..., SIGN])
        return self._masked(magnitude, sign, left[..., ZERO])

    def power(self, base: Vector, exponent: Any) -> Vector:
        """A negative base needs a whole exponent, and `0^0` is 1."""
        where = self.space.where
        negative = base[..., SIGN] < 0
        zero = base[..., ZERO]
        sign = where(negative & (exponent % 2 == 1), -1.0, 1.0)
        undefined = (negative & (exponent % 1 != 0)) | ((zero == 1) & (exponent < 0))
        still_zero = zero * where(exponent == 0, 0.0, 1.0)
        return self._masked(
            base[..., MAGNITUDE] * exponent, self._unless(undefined, sign), still_zero
        )

    def root(self, base: Vector, degree: Any) -> Vector:
        """The real root. A negative base needs an odd `degree`."""
        undefined = ((base[..., SIGN] < 0) & (degree % 2 != 1)) | (degree <= 0)
        sign = self._unless(undefined, base[..., SIGN])
        return self._masked(base[..., MAGNITUDE] / degree, sign, base[..., ZERO])

    def _unless(self, undefined: Any, sign: Any) -> Any:
        return self.space.where(undefined, float("nan"), sign)

    def _masked(self, magnitude: Any, sign: Any, zero: Any) -> Vector:
        kept = 1 - zero
        return self.space.vector(MAGNITUDE, magnitude * kept, sign * kept, zero)


def require_shape(dim: int, scale: float) -> None:
    if not (isinstance(dim, int) and ZERO < dim <= 2**16 and 0 < scale < float("inf")):
        raise InputError("an embedding needs a dimension from 4 to 65,536 and a positive scale.")

"""Words as products of floating-point matrices."""

import weakref
from collections.abc import Callable, Sequence

import numpy as np

from symverify.algebra.words.word import Atom, Interpretation
from symverify.budget import Meter
from symverify.io.arrays import Floats

_DOING = "multiplying the stored matrices"


def matrix_products(
    matrix_of: Callable[[Atom], Floats], slots: int, meter: Meter
) -> Interpretation[Floats]:
    """Words in the order of execution, where an inverse is the transpose."""
    held: list[weakref.ref[Floats]] = []

    def product(factors: Sequence[Floats]) -> Floats:
        result = factors[0] if factors else np.eye(slots)
        for factor in meter.each(factors[1:], _DOING):
            meter.expect(slots**3, _DOING)
            held[:] = [earlier for earlier in held if earlier() is not None]
            meter.reserve((len(held) + 1) * result.nbytes, _DOING)
            result = factor @ result
            held.append(weakref.ref(result))
        return result

    return Interpretation(matrix_of, product, np.transpose)

"""The proof that an exact representation lies near some nearly unitary matrices.

Let f(g) be the product along the normal form of g. If f(g) f(h) is within D <= 1/100 of f(g h) for all
g and h, and no f(g) is longer than 1.1, then an exact representation is within 2 D of f, and it is real if
f is. (Kazhdan's theorem. Adding the mean over a of f(a^-1) (f(a g) - f(a) f(g)) to f(g) moves it by at
most 1.2 D, and leaves a defect of under 4 D^2.) The defect is bounded rung by rung, with no list of
the elements. docs/soundness/matrices.md has the argument in full.
"""

import math
from dataclasses import dataclass

import numpy as np

from symverify.errors import Incomplete
from symverify.subjects.matrices.images import Multiplied, chosen
from symverify.subjects.matrices.norms import adjoint, frobenius, product_error

LONGEST = 1.02  # that a product of up to three normal forms may be, which leaves room below 1.1
_MOST_DEFECT = 0.01
_SPARE = 2  # so that a checker, whose products round in another way, stays below this bound


@dataclass(frozen=True)
class Stable:
    """Each generator, and each computed f(g), is within `error` of the exact representation.

    No normal form has more than `length` letters.
    """

    error: float
    length: int


def prove_stable(multiplied: Multiplied) -> Stable:
    ladder, letters = multiplied.ladder, np.array(list(multiplied.matrices.values()))
    size, length = letters.shape[-1], sum(rung.depth for rung in ladder.rungs)
    # A product of two matrices no longer than `LONGEST` is computed to within this.
    rounding = product_error(size) * size * LONGEST**2
    stretch = frobenius(adjoint(letters) @ letters - np.eye(size)).max() + rounding
    if not (stretch + rounding) * (3 * length + 1) < math.log(LONGEST):
        raise Incomplete("the matrices that were found are not unitary in any basis.")
    edge = defect = below = 0.0
    for level in reversed(range(len(ladder.rungs))):
        factors, gap = multiplied.factors[level:], 0.0
        for letter in multiplied.meter.each(ladder.letters_from(level), "checking the products"):
            gaps = multiplied.matrices[letter] @ factors[0]
            gaps -= chosen(factors, ladder.products(level, letter))
            gap = max(gap, frobenius(gaps).max())
        below += ladder.rungs[level].depth
        edge = LONGEST * (LONGEST * (gap + (2 * below + 1) * rounding) + defect)
        defect = LONGEST * below * edge
    if not ladder.rungs:
        edge = frobenius(letters - np.eye(size)).max()
    if not defect <= _MOST_DEFECT:
        raise Incomplete(
            f"in a group of order {ladder.order:,}, float64's rounding is too coarse to show that "
            "exact matrices exist."
        )
    return Stable(_SPARE * float(2 * defect + edge + LONGEST * length * rounding), length)

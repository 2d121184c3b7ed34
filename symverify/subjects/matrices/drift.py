"""How far the stored matrices, run in floating point, stray from the exact ones.

In the basis where the exact matrices are unitary, let every word of n commands err by at most b. Then
q such words in a row err by at most k ((1 + k b)^q - 1), where k bounds the norm of an exact matrix.
Much of a single command's error is only a change of basis, and does not add up, so longer words give
a better rate.
"""

import math
from dataclasses import dataclass

import numpy as np

from symverify.budget import Meter
from symverify.numerics.accumulation import compounded, deepest, general_rounding
from symverify.numerics.formats import OUTWARD, Format
from symverify.subjects.matrices.norms import Matrices, Near, frobenius, product_error, spectral
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.matrices.stability import LONGEST

_DOING = "bounding the drift"
_WORK = 2**25  # multiplications, for all the words that are tried
_FEWEST_WORDS, _MOST_WORDS = 24, 4_096
_SHORT, _LITTLE_GAIN = 64, 1.05  # past such words, stop once doubling them gains so little
_EXACT_NORM = LONGEST + 0.03  # with the most that `Stable.error` can be


@dataclass(frozen=True)
class Bound:
    """Every word of up to `block` commands was tried."""

    safe_depth: int
    block: int


def rounding_of(held: Matrices, form: Format) -> float:
    """The most that one product adds to the state, as a fraction of its length."""
    size, parts = held.shape[-1], 1 + np.iscomplexobj(held)
    relative = math.sqrt(parts) * float(general_rounding(form, parts * size))
    return (
        relative * float(spectral(np.abs(held)).max()) + (parts * size) ** 2 * form.underflow
    ) * OUTWARD


@np.errstate(all="ignore")
def bound_drift(
    held: Matrices, snapped: Snapped, form: Format, tolerance: float, meter: Meter
) -> Bound:
    basis, exact, size = Near(snapped.basis), snapped.multiplied.generators, held.shape[-1]
    back = basis.inverse
    skew = basis.most * back.most * OUTWARD
    turned = [back @ Near(matrix) @ basis for matrix in held]
    steps, longest = (
        np.array([own.centre for own in turned]),
        max(1.0, *(own.most for own in turned)),
    )
    own_rounding = product_error(size) * size * max(longest, _EXACT_NORM)
    doubt = max(own.radius for own in turned) + skew * rounding_of(held, form) + own_rounding
    slack = (back.radius * basis.most + 2 * product_error(size) * size * skew) * OUTWARD
    words, errors = int(np.clip(_WORK // size**3, _FEWEST_WORDS, _MOST_WORDS)), [0.0]
    products = ideal = np.eye(size)[None]
    plainly = safe = block = at_half = 0
    while len(errors) == 1 or (words := words - len(products) * len(steps)) >= 0:
        meter.tick(_DOING)
        meter.reserve(80 * len(steps) * products.size, _DOING)
        length = len(errors)
        products, ideal = (
            (a[:, None] @ b).reshape(-1, size, size) for a, b in ((steps, products), (exact, ideal))
        )
        gaps = products - ideal
        lost = np.power(longest + doubt, length) - np.power(longest, length) * (1 - 2**-48 * length)
        lost += _EXACT_NORM * compounded(
            _EXACT_NORM * (snapped.stable.error + own_rounding), length
        )
        errors.append(float((_largest(gaps) + lost) * OUTWARD))
        if plainly == length - 1:
            seen = _largest(basis.centre @ gaps @ back.centre) + slack * errors[-1] + skew * lost
            plainly += bool(seen * OUTWARD <= tolerance)
        if (depth := max(plainly, _deepest(errors, tolerance / skew))) > safe:
            safe, block = depth, length
        if length.bit_count() == 1:
            if length >= _SHORT and _SHORT * length < safe < _LITTLE_GAIN * at_half:
                break
            at_half = safe
        if plainly < length and not errors[-1] * skew < 4 * tolerance:
            break
    return Bound(safe, block)


def _largest(gaps: Matrices) -> float:
    """Those whose Frobenius norm is below the first's spectral one need no more work."""
    sizes = frobenius(gaps)
    first = float(spectral(gaps[sizes.argmax()]))
    rest = gaps[~(sizes <= first)] if len(gaps) > 1 else gaps[:0]
    return max(first, float(spectral(rest).max(initial=0)))


def _deepest(errors: list[float], allowed: float) -> int:
    """With blocks as long as `errors` reach, and then one shorter word."""
    block, room = len(errors) - 1, math.log1p(allowed / _EXACT_NORM) / OUTWARD
    each, last = (math.log1p(_EXACT_NORM * error) for error in (errors[-1], max(errors[:-1])))
    return deepest(lambda depth: depth // block * each + last <= room)

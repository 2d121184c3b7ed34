"""How far the stored matrices are from satisfying each relation. A measurement, not a bound."""

import numpy as np

from symverify.algebra.presentations.presentation import Presentation
from symverify.budget import Meter
from symverify.operators.operator_set import OperatorSet
from symverify.subjects.permutations.products import matrix_products

_MOST_WORK = 10**10
_DOING = "measuring the relations"


def residuals(stored: OperatorSet, presentation: Presentation, meter: Meter) -> list[float | None]:
    """The largest row sum of the two sides' difference, in float64. Inverses are transposes."""
    names, matrices, slots = stored.names, stored.matrices, stored.slots
    relations = presentation.relations
    if matrices is None:
        return []
    if slots**3 * len(relations) > _MOST_WORK:
        return [None] * len(relations)
    size = 8 * matrices.size
    meter.reserve(2 * size + 16 * slots**2, _DOING)
    # Products of entries this small would be subnormal, which is slow and changes nothing.
    known = dict(zip(names, np.where(np.abs(matrices) < 1e-30, 0, matrices).astype(float)))
    meaning = matrix_products(lambda atom: known[str(atom)], slots, meter.holding(size))
    with np.errstate(all="ignore"):
        for name, word in presentation.definitions(names).items():
            known[name] = meaning.of(word)
        gaps = [
            np.abs(meaning.of(r.left) - meaning.of(r.right)).sum(axis=1).max()
            for r in meter.each(relations, _DOING)
        ]
    return [float(f"{gap:.3g}") if gap < 1e300 else None for gap in gaps]

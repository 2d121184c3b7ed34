"""How far the stored matrices are from satisfying each relation. A measurement, not a bound."""

from functools import reduce

import numpy as np

from symverify.algebra.presentation import Presentation
from symverify.algebra.words import Interpretation
from symverify.arrays import Floats
from symverify.operators.operator_set import OperatorSet

_MOST_WORK = 10**10


def residuals(stored: OperatorSet, presentation: Presentation) -> list[float | None]:
    """The largest row sum of the two sides' difference, in float64. Inverses are transposes."""
    names, matrices, slots = stored.names, stored.matrices, stored.slots
    relations = presentation.relations
    if matrices is None:
        return []
    if slots**3 * len(relations) > _MOST_WORK:
        return [None] * len(relations)
    # Products of entries this small would be subnormal, which is slow and changes nothing.
    known = dict(zip(names, np.where(np.abs(matrices) < 1e-30, 0, matrices).astype(float)))
    unit = np.eye(slots)
    meaning = Interpretation[Floats](
        lambda atom: known[str(atom)],
        lambda factors: reduce(np.matmul, factors[::-1]) if factors else unit,
        np.transpose,
    )
    with np.errstate(all="ignore"):
        for name, word in presentation.definitions(names).items():
            known[name] = meaning.of(word)
        gaps = [
            np.abs(meaning.of(r.left) - meaning.of(r.right)).sum(axis=1).max() for r in relations
        ]
    return [float(f"{gap:.3g}") if gap < 1e300 else None for gap in gaps]

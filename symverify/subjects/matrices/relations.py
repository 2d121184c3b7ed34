"""What the relations say of the stored matrices themselves, where no exact ones were found."""

from collections.abc import Iterator, Sequence

import numpy as np

from symverify.budget import Meter
from symverify.claims.claim import Claim, no_snap
from symverify.errors import Incomplete, OutOfBudget
from symverify.subjects.matrices.norms import Matrices, Near, words_in
from symverify.subjects.matrices.statements import (
    BrokenRelator,
    NearRelation,
    Residual,
    SmallResidual,
)
from symverify.subjects.permutations.request import Request


def _gaps(
    stored: Matrices, names: Sequence[str], request: Request, radius: float, meter: Meter
) -> Iterator[Near | OutOfBudget]:
    """For each relation, all that its left side less its right can be, for matrices within `radius`."""
    known = {name: Near(matrix, radius) for name, matrix in zip(names, stored)}
    words = words_in(known, stored.shape[-1], meter)
    for relation in request.relations:
        try:
            for name in [name for name in request.definitions if name not in known]:
                known[name] = words.of(request.definitions[name])
            yield words.of(relation.left) - words.of(relation.right)
        except OutOfBudget as reason:
            yield reason


def refute_relations(
    stored: Matrices, names: Sequence[str], request: Request, tolerance: float, meter: Meter
) -> Iterator[Claim]:
    """A relation is refuted if its two sides differ for all matrices within the tolerance."""
    for relation, gap in zip(request.relations, _gaps(stored, names, request, tolerance, meter)):
        theorem = NearRelation(str(relation), tolerance)
        if isinstance(gap, Near) and gap.least > 0:
            witness = BrokenRelator(theorem.text, gap.least + gap.radius, gap.radius)
            yield theorem.refuted(
                f"Its two sides are {witness.gap:.3g} apart, and moving each matrix by {tolerance:g} "
                f"closes at most {witness.reach:.3g} of that.",
                witness,
            )
        else:
            yield theorem.unknown(no_snap() if isinstance(gap, Near) else gap)


def prove_residuals(
    stored: Matrices, names: Sequence[str], request: Request, tolerance: float, meter: Meter
) -> Iterator[Claim]:
    for relation, gap in zip(request.relations, _gaps(stored, names, request, 0.0, meter)):
        theorem = SmallResidual(str(relation), tolerance)
        if not isinstance(gap, Near):
            yield theorem.unknown(gap)
            continue
        most = gap.most if np.isfinite(gap.most) else None
        found = Residual(gap.least, most)
        if gap.most <= tolerance:
            yield theorem.proved(f"The two sides are at most {most:.3g} apart.", found)
        elif gap.least > tolerance:
            yield theorem.refuted(f"The two sides are {gap.least:.3g} apart.", found)
        else:
            why = Incomplete(
                "a matrix is nearly singular, or rounding hides how far apart the sides are."
            )
            yield theorem.unknown(why, certificate=found)

"""The linear and quadratic forms that the matrices keep."""

from collections import Counter

import numpy as np

from symverify.claims.claim import Claim
from symverify.subjects.matrices.description import blocks_holding, trivial_kind
from symverify.subjects.matrices.norms import Matrices, Near, adjoint
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.matrices.statements import FormsChange, KeepsForms

_ROOM = 1.06  # so that the bound still holds when it is printed to two digits


def prove_forms(stored: Matrices, snapped: Snapped) -> list[Claim]:
    """By Schur's lemma, a kept form pairs only equivalent parts, so the multiplicities count them.

    There is a linear form for each trivial part, and there are m^2 Hermitian ones for m equivalent
    parts. m equivalent real blocks have m (m + 1) / 2 quadratic forms if each is one complex part, m^2 if
    each is two different ones, and m (2 m - 1) if each is the same one twice.
    """
    fixed, quadratic = blocks_holding(snapped, trivial_kind(snapped)), 0
    for kinds, m in Counter(tuple(sorted(own)) for own in snapped.contents).items():
        if np.iscomplexobj(stored) or len(set(kinds)) == 2:
            quadratic += m * m
        else:
            quadratic += m * (m + 1) // 2 if len(kinds) == 1 else m * (2 * m - 1)
    rows = [snapped.blocks[block].start for block in fixed]
    sort = "Only Hermitian forms count as quadratic." if np.iscomplexobj(stored) else ""
    return [
        KeepsForms(len(fixed), quadratic).proved(sort),
        _prove_change(stored, snapped.basis, rows),
    ]


def _prove_change(stored: Matrices, basis: Matrices, rows: list[int]) -> Claim:
    same, forwards = Near(np.eye(len(basis))), Near(basis)
    back, chosen = forwards.inverse, np.isin(np.arange(len(basis)), rows)[:, None]
    linear = quadratic = 0.0
    for matrix in stored:
        turned = back @ Near(matrix) @ forwards
        moved = turned - same
        linear = max(linear, Near(moved.centre * chosen, moved.radius).most) if rows else 0.0
        quadratic = max(
            quadratic, (Near(adjoint(turned.centre), turned.radius) @ turned - same).most
        )
    return FormsChange(_ROOM * linear if rows else None, _ROOM * quadratic).proved()

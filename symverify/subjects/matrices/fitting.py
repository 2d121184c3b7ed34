"""Fitting a matrix for each generator to a table of embeddings. Nothing here is proved.

The columns of the centred table are functions on the group, so they split among the irreducible parts
of its regular representation. The parts with more than an even share of the variance pick directions
in the table's space. Each matrix is a least-squares fit to the table's own coordinates in those
directions, so whatever else the table holds there counts against it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import Incomplete, InputError, listing
from symverify.operators.operator_set import OperatorSet
from symverify.operators.stored import Stored
from symverify.subjects.matrices.embedding_tables import read_embedded
from symverify.subjects.matrices.findings import FitRecord, ShareRecord
from symverify.subjects.matrices.norms import Matrices, adjoint, normal
from symverify.subjects.matrices.settings import MatrixSettings

_DOING = "fitting matrices to the table"
_NOISE_DRAWS = 99
_SAME = 1e-9  # two eigenvalues, as a fraction of the largest
_RANK = 1e-6  # the least singular value that counts, likewise
_PAIR_BYTES = 96  # for each pair of elements: the table of products and a few complex matrices


@dataclass(frozen=True, eq=False)
class _Part:
    """Orthonormal `functions` on the group, and the `share` of the variance that they hold."""

    functions: Matrices
    share: float

    @property
    def size(self) -> int:
        return int(self.functions.shape[1])


def fit(
    given: Any, group: Any, options: MatrixSettings, meter: Meter
) -> tuple[OperatorSet, FitRecord]:
    """Raises `Incomplete` if noise would fit as well, since a proof would then say nothing of the table."""
    found = read_embedded(given, group, options, meter)
    order, title = len(found.vectors), listing(x.name for x in found.sources) or "the table"
    meter.reserve(_PAIR_BYTES * order**2, _DOING)
    meter.expect(order**3, _DOING)
    if (found.vectors == found.vectors[0]).all():
        raise InputError(f"{title}: every element has the same vector.")
    table = found.vectors - found.vectors.mean(axis=0)
    table /= np.abs(table).max()
    table /= np.linalg.norm(table)
    products, spread = _products(found.moves), np.linalg.svd(table, compute_uv=False)
    spread = spread[spread > _RANK * spread[0]][: order - 1]
    kept = _strongest(_parts(table, products), order, len(spread))
    if not (kept and _beats_noise(table, spread, products, meter)):
        raise Incomplete(
            f"{title} has no more of this group's structure than noise would, taking {found.order}. "
            "Random tables put as much of their variance in a few parts, so no matrices were fitted."
        )
    functions = np.hstack([part.functions for part in kept])
    directions = adjoint(np.linalg.svd(adjoint(functions) @ table, full_matrices=False)[2])
    points = table @ directions
    matrices = (np.linalg.pinv(points) @ points[found.moves]).mT
    missed = np.linalg.norm(points[found.moves] - points @ matrices.mT, axis=(1, 2))
    record = FitRecord(
        order=found.order,
        left_out=found.left_out,
        explained=min(1, sum(part.share for part in kept)),
        parts=[
            ShareRecord(size=part.size, share=part.share, name=_frequency(part, found.moves))
            for part in kept
        ],
        residual=float(missed.max() / np.linalg.norm(points)),
        directions=Stored.of(directions, "float64"),
        covariance=Stored.of(points.T @ points.conj(), "float64"),
    )
    used = {name: getattr(options, name) for name in options.asked & {"key", "axis"}}
    stored = OperatorSet(found.names, matrices, dtype="float64", sources=found.sources, used=used)
    return stored, record


def _products(moves: Images) -> Images:
    """`[h, g]` is g and then h."""
    found, reached = {0: np.arange(moves.shape[1])}, [0]
    for element in reached:
        for move in moves:
            if (after := int(move[element])) not in found:
                found[after] = move[found[element]]
                reached.append(after)
    return np.array([found[element] for element in range(len(found))])


def _correlation(gram: Matrices, products: Images) -> Matrices:
    """For each g, the mean of `gram[h, g*h]`."""
    found: Matrices = np.take_along_axis(gram, products, axis=1).mean(axis=0)
    return found


def _invariant(correlation: Matrices, products: Images) -> Matrices:
    """The Hermitian matrix with that correlation which commutes with every move."""
    found = np.empty(products.shape, correlation.dtype)
    np.put_along_axis(found, products, correlation[None], axis=1)
    return (found + adjoint(found)) / 2


def _eigenspaces(matrix: Matrices, scale: float) -> list[Matrices]:
    values, axes = np.linalg.eigh(matrix)
    return np.split(axes, np.flatnonzero(np.diff(values) > _SAME * scale) + 1, axis=1)


def _parts(table: Matrices, products: Images) -> list[_Part]:
    """The eigenspaces of the averaged Gram matrix. A random one splits those of equal variance."""
    mean = _invariant(_correlation(table @ adjoint(table), products), products)
    generic = _invariant(
        normal(np.random.default_rng(0), len(table), is_complex=np.iscomplexobj(table)), products
    )
    spaces = (
        space @ axes
        for space in _eigenspaces(mean, 1)
        for axes in _eigenspaces(adjoint(space) @ generic @ space, len(table))
    )
    return [_Part(own, float(np.linalg.norm(adjoint(own) @ table) ** 2)) for own in spaces]


def _strongest(parts: list[_Part], order: int, rank: int) -> list[_Part]:
    """Those with more than an even share for their size, while the table has the dimensions for them."""
    kept: list[_Part] = []
    for part in sorted(parts, key=lambda part: -part.share / part.size):
        if part.share * (order - 1) <= part.size * (1 + _RANK) or (rank := rank - part.size) < 0:
            break
        kept.append(part)
    return kept


def _beats_noise(table: Matrices, spread: Matrices, products: Images, meter: Meter) -> bool:
    """Whether its variance is more uneven than that of each random table with its singular values."""

    def unevenness(rows: Matrices) -> float:
        return float(np.linalg.norm(_correlation(rows @ adjoint(rows), products)))

    own, random = unevenness(table), np.random.default_rng(0)
    for _ in range(_NOISE_DRAWS):
        meter.tick(_DOING)
        drawn = normal(random, (len(table), len(spread)), is_complex=np.iscomplexobj(table))
        if unevenness(np.linalg.qr(drawn - drawn.mean(axis=0)).Q * spread) * (1 + _RANK) >= own:
            return False
    return True


def _frequency(part: _Part, moves: Images) -> str | None:
    if len(moves) > 1:
        return None
    order = moves.shape[1]
    angles = np.angle(np.linalg.eigvals(adjoint(part.functions) @ part.functions[moves[0]]))
    return (
        f"frequency {(np.rint(angles / (2 * np.pi) * order).astype(int) % order).min()} of {order}"
    )

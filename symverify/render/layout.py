"""Placing a graph's nodes so that its symmetry shows."""

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from symverify.budget import Meter

_DOING = "laying out the graph"
_ITERATIONS = 60
_PAIR_BYTES = 96  # a dozen matrices of distances, weights and eigenvectors
_DECOMPOSITION = 3  # multiplications that finding eigenvectors takes, in cubes of the size


def positions(graph: nx.MultiDiGraph, meter: Meter) -> NDArray[np.float64]:
    """Coordinates in [-1, 1] for each node, as (x, y, depth).

    Stress majorisation in three dimensions makes a Cayley graph its polytope where it has one. A
    flat result, such as a polygon, is shown face on, and a solid one from a slight angle.
    """
    from scipy.sparse.csgraph import shortest_path

    size = len(graph)
    meter.reserve(_PAIR_BYTES * size**2, _DOING)
    meter.expect(2 * _DECOMPOSITION * size**3, _DOING)
    # SciPy 1.14 refuses the 64-bit indices of networkx's sparse arrays.
    adjacent = nx.to_scipy_sparse_array(graph).toarray() > 0
    distance = shortest_path(adjacent, method="D", directed=False, unweighted=True)
    distance[np.isinf(distance)] = 2 + distance[np.isfinite(distance)].max()
    centred = distance**2 - (distance**2).mean(axis=0)
    values, vectors = np.linalg.eigh(-0.5 * (centred - centred.mean(axis=1, keepdims=True)))
    values = np.maximum(values[::-1][:3], 0)
    vectors = vectors[:, ::-1][:, :3]
    points = np.zeros((size, 3))
    points[:, : len(values)] = vectors * np.sqrt(values)
    solid = len(values) == 3 and values[2] > 0.3 * values[1] > 0
    points[:, 2] *= solid
    points[:, :2] += np.random.default_rng(0).normal(0, 1e-3, (size, 2))

    weight = np.divide(1, distance**2, out=np.zeros_like(distance), where=distance > 0)
    meter.expect(_DECOMPOSITION * size**3, _DOING)
    solver = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True)
    for _ in meter.each(range(_ITERATIONS if size < 500 else _ITERATIONS // 6), _DOING):
        squares = (points**2).sum(axis=1)
        apart = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 1e-12))
        pull = weight * distance / apart
        points = solver @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    points = _clearest_view(points) if solid else _identity_on_top(points)
    return points / max(np.abs(points[:, :2]).max(), 1e-9)


def _identity_on_top(points: NDArray[np.float64]) -> NDArray[np.float64]:
    turn = np.pi / 2 - np.arctan2(points[0, 1], points[0, 0])
    cos, sin = np.cos(turn), np.sin(turn)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _clearest_view(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of some seeded rotations, the one that keeps the closest two nodes farthest apart."""
    from scipy.spatial.distance import pdist

    tries = 300 if len(points) < 200 else 5
    turns = np.linalg.qr(np.random.default_rng(0).normal(size=(tries, 3, 3)))[0]
    view = max((points @ turn for turn in turns), key=lambda view: pdist(view[:, :2]).min())
    view[:, 2] *= 1 if view[0, 2] >= 0 else -1
    return _identity_on_top(view)

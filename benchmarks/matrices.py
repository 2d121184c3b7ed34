"""Snapping noisy matrices in a random basis. GAP has no such job: it starts from exact matrices."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
from harness import Row, timed

import symverify

NOISE = 1e-3
PLANES = 32


def _permuting(rows: list[list[int]]) -> np.ndarray:
    return np.array([np.eye(len(row))[:, row] for row in rows])


def _standard(group: str) -> list[list[int]]:
    return symverify.read_presentation(group).standard.images.tolist()


def _on_pairs(group: str) -> np.ndarray:
    rows = _standard(group)
    places = {pair: n for n, pair in enumerate(combinations(range(len(rows[0])), 2))}
    return _permuting([[places[tuple(sorted((r[a], r[b])))] for a, b in places] for r in rows])


def _regular(points: int) -> np.ndarray:
    places = {own: n for n, own in enumerate(permutations(range(points)))}
    rows = _standard(f"S{points}")
    return _permuting([[places[tuple(row[x] for x in own)] for own in places] for row in rows])


def _rotation(order: int, planes: int = PLANES) -> np.ndarray:
    angles = 2 * np.pi * np.random.default_rng(0).integers(1, order, planes) / order
    quarter = [[0, -1], [1, 0]]
    return np.kron(np.diag(np.cos(angles)), np.eye(2)) + np.kron(np.diag(np.sin(angles)), quarter)


def _noisy(exact: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.standard_normal(exact.shape[1:]))[0]
    noise = random.standard_normal(exact.shape)
    return basis @ exact @ basis.T + NOISE * noise / np.linalg.norm(noise, 2, (1, 2), keepdims=True)


def dihedral(dimensions: int) -> np.ndarray:
    """A noisy action of D12 on that many dimensions."""
    planes = dimensions // 2
    turn = _rotation(12, planes)
    turn[:2, :2] = [[3**0.5 / 2, -0.5], [0.5, 3**0.5 / 2]]  # so that it is faithful
    return _noisy(np.array([turn, np.diag([1, -1] * planes)]))


def matrices(_: Path) -> Iterator[Row]:
    large = np.array([_rotation(500), np.diag([1, -1] * PLANES)])
    for name, exact, group in (
        ("Z997", _rotation(997)[None], "Z997"),
        ("Z1000, no presentation", _rotation(1000)[None], None),
        ("dihedral of order 1,000", large, "<r, s | r^500, s^2, (r*s)^2>"),
        ("S5, regular", _regular(5), "S5"),
        ("S8 on pairs", _on_pairs("S8"), "S8"),
        ("S10 on pairs", _on_pairs("S10"), "S10"),
        ("M12 on pairs", _on_pairs("M12"), "M12"),
    ):
        cost, report = timed(partial(symverify.verify, _noisy(exact), group, kind="matrix"))
        if report.verdict != "proved":
            raise AssertionError(f"{name} is {report.verdict}")
        note = f"within {report.representation.distance:.2g}, for noise of {NOISE:g}"
        yield Row(f"{name}, {exact.shape[-1]} dimensions", cost, note=note)

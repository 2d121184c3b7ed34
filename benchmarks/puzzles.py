"""Permutation groups to time, built from their geometry."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation


def _turn(stickers: np.ndarray, axis: np.ndarray, angle: float, layer: np.ndarray) -> list[int]:
    turned = Rotation.from_rotvec(axis / np.linalg.norm(axis) * angle).apply(stickers)
    return KDTree(stickers).query(np.where(layer[:, None], turned, stickers))[1].tolist()


def cube(size: int) -> list[list[int]]:
    """The quarter turns of every slice but the middle ones."""
    levels = range(1 - size, size, 2)
    faces = product(range(3), (-size, size), levels, levels)
    stickers = np.array([np.roll([side, a, b], axis) for axis, side, a, b in faces], float)
    depth = stickers.clip(1 - size, size - 1)
    slices = [(axis, level) for axis in range(3) for level in levels if level]
    return [_turn(stickers, np.eye(3)[a], np.pi / 2, depth[:, a] == level) for a, level in slices]


def megaminx() -> list[list[int]]:
    golden = (1 + 5**0.5) / 2
    signs = product(range(3), (-1, 1), (-golden, golden))
    faces = np.array([np.roll([0, a, b], shift) for shift, a, b in signs])
    touching = np.isclose(np.linalg.norm(faces[:, None] - faces, axis=2), 2)
    pieces = [(a, b) for a, b in product(range(12), repeat=2) if touching[a, b]]
    pieces += [(a, b, c) for a, b in pieces for c in range(b) if touching[a, c] and touching[b, c]]
    stickers = np.array([faces[list(piece)].sum(axis=0) + faces[piece[0]] for piece in pieces])
    layers = [np.array([face in piece for piece in pieces]) for face in range(12)]
    return [_turn(stickers, axis, 2 * np.pi / 5, layer) for axis, layer in zip(faces, layers)]


def swaps(degree: int) -> list[list[int]]:
    return [[*range(i), i + 1, i, *range(i + 2, degree)] for i in range(degree - 1)]


def pancakes(degree: int) -> list[list[int]]:
    return [[*range(top, -1, -1), *range(top + 1, degree)] for top in range(1, degree)]


def wreath(block: int, blocks: int) -> list[list[int]]:
    grid = np.arange(block * blocks).reshape(blocks, block)
    inner = [[*row, *range(block, grid.size)] for row in (swaps(block)[0], [*range(1, block), 0])]
    outer = [grid[swaps(blocks)[0]], np.roll(grid, 1, axis=0)]
    return inner + [rows.ravel().tolist() for rows in outer]


def projective_line(prime: int) -> list[list[int]]:
    """PSL(2, prime)."""
    inversion = [prime, *(-pow(x, -1, prime) % prime for x in range(1, prime)), 0]
    return [[*range(1, prime), 0, prime], inversion]


def linear_mod_2(dimension: int) -> list[list[int]]:
    """GL(dimension, 2) on vectors."""
    vectors = np.arange(2**dimension)
    shift = (vectors << 1 | vectors >> dimension - 1) % 2**dimension
    return [shift.tolist(), (vectors ^ (vectors & 1) << 1).tolist()]


def dihedral(degree: int) -> list[list[int]]:
    return [[*range(1, degree), 0], list(range(degree))[::-1]]

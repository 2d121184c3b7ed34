"""Permutation groups to time, built from their geometry."""

from itertools import combinations, product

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


def signed(slots: int, count: int = 3) -> list[list[int]]:
    """Random signed permutations. Point x + `slots` is slot x with its sign changed."""
    random = np.random.default_rng(slots)
    halves = [
        random.permutation(slots) + slots * random.integers(2, size=slots) for _ in range(count)
    ]
    return [[*half.tolist(), *((half + slots) % (2 * slots)).tolist()] for half in halves]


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


def on_subsets(degree: int, size: int) -> list[list[int]]:
    """The symmetric group on the subsets of one size."""
    subsets = {frozenset(s): i for i, s in enumerate(combinations(range(degree), size))}
    moves = swaps(degree)[0], [*range(1, degree), 0]
    return [[subsets[frozenset(move[x] for x in s)] for s in subsets] for move in moves]


def tree(depth: int) -> list[list[int]]:
    """The symmetries of a binary tree, on its leaves."""
    leaves = range(2**depth)
    return [[x ^ 1 << level if x < 2 << level else x for x in leaves] for level in range(depth)]


def mathieu_24() -> list[list[int]]:
    """PSL(2,23) with Conway's cubing map."""
    squares = {x * x % 23 for x in range(23)}
    cubing = [x**3 * (pow(9, -1, 23) if x in squares else 9) % 23 for x in range(23)]
    return [*projective_line(23), [*cubing, 23]]


def torus(side: int) -> list[list[int]]:
    """The Loopover puzzle: each row and each column shifts round."""
    grid = np.arange(side * side).reshape(side, side)
    moves = []
    for line in [*grid, *grid.T]:
        move = np.arange(grid.size)
        move[line] = np.roll(line, 1)
        moves.append(move.tolist())
    return moves


def top_spin(tokens: int) -> list[list[int]]:
    return [[*range(1, tokens), 0], [3, 2, 1, 0, *range(4, tokens)]]


def shuffles(cards: int) -> list[list[int]]:
    """The two perfect shuffles of an even deck."""
    out = [2 * x % (cards - 1) for x in range(cards - 1)] + [cards - 1]
    return [out, [(2 * x + 1) % (cards + 1) for x in range(cards)]]


def all_functions(degree: int) -> list[list[int]]:
    return [swaps(degree)[0], [*range(1, degree), 0], [1, *range(1, degree)]]


def leaky(rows: list[list[int]], seed: int = 0) -> np.ndarray:
    """Softmax matrices near the permutations `rows`."""
    logits = np.random.default_rng(seed).random((len(rows), len(rows[0]), len(rows[0])))
    weights = np.exp(logits + 16 * np.array([np.eye(len(row))[:, row] for row in rows]))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

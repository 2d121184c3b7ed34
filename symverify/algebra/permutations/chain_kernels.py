"""The inner loops of Schreier–Sims.

The base is the points in their natural order. `level_of[b]` is the row of `entry` for base point
`b`, and `pool[entry[level_of[b], x]]` takes `x` back to `b`; 0 in either table means none.
Permutations of a level fix every earlier point, so the loops start at the base point. A sift
writes to `path[b]` the row that it divided by at `b`, if any.
"""

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.jit import Kernel, subroutine

Points = NDArray[np.uint16]
Indices = NDArray[np.int32]


@subroutine
def _sift(
    element: Points, start: int, level_of: Indices, entry: Indices, pool: Points, path: Indices
) -> int:
    degree = len(element)
    for base in range(start, degree):
        if element[base] != base:
            row = entry[level_of[base], element[base]]
            if row == 0:
                return base
            path[base] = row
            back, tail = pool[row], element[base:]
            for point in range(len(tail)):
                tail[point] = back[tail[point]]
    return degree


@Kernel
def sift(
    element: Points, start: int, level_of: Indices, entry: Indices, pool: Points, path: Indices
) -> int:
    """Divide `element` in place by transversal elements; return the base point where it sticks."""
    return _sift(element, start, level_of, entry, pool, path)


@Kernel
def close_orbit(
    generators: Points,
    new: int,
    orbit: Points,
    size: int,
    entry: Indices,
    pool: Points,
    origin: Indices,
    used: int,
) -> int:
    """Extend `orbit[:size]`, closed under `generators[:new]`; return its size, or -1 if no room.

    `origin` gets, for each new row of `pool`, the row and the generator that it was made from.
    """
    known, index = size, 0
    while index < size:
        point = orbit[index]
        for g in range(new if index < known else 0, len(generators)):
            step = generators[g]
            if entry[step[point]] == 0:
                if used == len(pool):
                    return -1
                back, further = pool[entry[point]], pool[used]
                for x in range(len(step)):
                    further[step[x]] = back[x]
                entry[step[point]] = used
                origin[used, 0], origin[used, 1] = entry[point], g
                orbit[size] = step[point]
                used += 1
                size += 1
        index += 1
    return size


@Kernel
def sift_schreier_generators(
    base: int,
    step: Points,
    points: Points,
    residue: Points,
    level_of: Indices,
    entry: Indices,
    pool: Points,
    path: Indices,
) -> int:
    """Sift the Schreier generator of `step` at each of `points`; return how many passed."""
    for index in range(len(points)):
        before = pool[entry[level_of[base], points[index]]][base:]
        after = pool[entry[level_of[base], step[points[index]]]]
        tail = step[base:]
        for x in range(len(tail)):
            residue[before[x]] = after[tail[x]]
        if _sift(residue, base + 1, level_of, entry, pool, path) < len(step):
            return index
    return len(points)

"""The inner loops of Todd–Coxeter, after Holt, Eick and O'Brien's Handbook, chapter 5.

Cosets count from 1, and 0 in `table` means undefined. Every entry is a definition of a new coset
or a deduction from a relator, which is why a full table bounds the index from above.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.jit import Kernel, subroutine

Ints = NDArray[np.int32]
Int = Any  # a Python or NumPy integer, as the kernel is interpreted or compiled
Counters = NDArray[np.int64]

COSET, TASK, DEFINED, PENDING, DROPPED, STEPS = range(6)
PAUSED, CLOSED, FULL = range(3)
_OVERRUN = 50_000_000  # steps past the fuel at which a deduction is dropped half traced


@subroutine
def _link(table: Ints, inverse: Ints, pending: Ints, at: Counters, a: Int, x: Int, b: Int) -> None:
    table[a, x] = b
    table[b, inverse[x]] = a
    if at[PENDING] < len(pending):
        pending[at[PENDING], 0] = a
        pending[at[PENDING], 1] = x
        at[PENDING] += 1
    else:
        at[DROPPED] = 1


@subroutine
def _representative(merged: Ints, coset: Int) -> Int:
    while merged[coset] != 0:
        if merged[merged[coset]] != 0:
            merged[coset] = merged[merged[coset]]
        coset = merged[coset]
    return coset


@subroutine
def _merge(merged: Ints, queue: Ints, length: int, a: Int, b: Int) -> int:
    a, b = _representative(merged, a), _representative(merged, b)
    if a == b:
        return length
    merged[max(a, b)] = min(a, b)
    queue[length] = max(a, b)
    return length + 1


@subroutine
def _coincidence(
    table: Ints,
    merged: Ints,
    queue: Ints,
    pending: Ints,
    at: Counters,
    inverse: Ints,
    columns: Ints,
    front: Int,
    back: Int,
) -> int:
    """Make `front` and `back` one coset, with all that follows. Return how many cosets that ends."""
    done, length = 0, _merge(merged, queue, 0, front, back)
    while done < length:
        dead = queue[done]
        done += 1
        for y in columns:
            if table[dead, y] == 0:
                continue
            a = _representative(merged, dead)
            b = _representative(merged, table[dead, y])
            table[table[dead, y], inverse[y]] = 0
            if table[a, y] != 0:
                length = _merge(merged, queue, length, b, table[a, y])
            elif table[b, inverse[y]] != 0:
                length = _merge(merged, queue, length, a, table[b, inverse[y]])
            else:
                _link(table, inverse, pending, at, a, y, b)
    return length


@Kernel
def enumerate_cosets(
    table: Ints,
    merged: Ints,
    queue: Ints,
    pending: Ints,
    at: Counters,
    inverse: Ints,
    columns: Ints,
    letters: Ints,
    tasks: Ints,
    subgroup_tasks: int,
    rotations: Ints,
    first_rotation: Ints,
    fuel: int,
) -> int:
    """Carry on from the counters `at` until the table closes, fills, or `fuel` steps are spent.

    `tasks` are the slices of `letters` that are traced from each coset, defining cosets as
    needed (HLT); the first `subgroup_tasks` from coset 1 only. Each `pending` entry is followed
    by tracing the `rotations` of relators that start with its letter (Felsch).
    """
    steps = at[STEPS]
    while steps < fuel:
        if at[PENDING] > 0:
            at[PENDING] -= 1
            coset = np.int64(pending[at[PENDING], 0])
            x = np.int64(pending[at[PENDING], 1])
            words = rotations
            index = first_rotation[x]
            end = first_rotation[x + 1]
            defining = False
        else:
            coset = at[COSET]
            if coset > at[DEFINED]:
                at[STEPS] = steps
                return CLOSED
            words = tasks
            index = np.int32(at[TASK])
            end = np.int32(len(tasks))
            defining = True
            at[TASK] = end
        steps += 1

        while index < end and merged[coset] == 0:
            if steps > fuel + _OVERRUN and not defining:
                at[DROPPED] = 1
                break
            i, j = np.int64(words[index, 0]), np.int64(words[index, 1])
            index += np.int32(1)
            front = back = coset
            steps += j - i
            while True:
                while i < j and table[front, letters[i]] != 0:
                    front = np.int64(table[front, letters[i]])
                    i += 1
                while i < j and table[back, inverse[letters[j - 1]]] != 0:
                    back = np.int64(table[back, inverse[letters[j - 1]]])
                    j -= 1
                if j - i < 2 or not defining:
                    break
                if at[DEFINED] + 1 == len(table):
                    return FULL
                at[DEFINED] += 1
                steps += len(columns)
                _link(table, inverse, pending, at, front, letters[i], at[DEFINED])
            if j - i == 1:
                _link(table, inverse, pending, at, front, letters[i], back)
            elif i == j and front != back:
                died = _coincidence(
                    table, merged, queue, pending, at, inverse, columns, front, back
                )
                steps += died * len(columns)
            elif not defining:
                steps -= j - i

        if defining and at[PENDING] == 0:
            for y in columns:
                if merged[coset] == 0 and table[coset, y] == 0:
                    if at[DEFINED] + 1 == len(table):
                        return FULL
                    at[DEFINED] += 1
                    _link(table, inverse, pending, at, coset, y, at[DEFINED])
                    if at[PENDING] > 0:
                        break
            if at[PENDING] == 0:
                at[COSET] += 1
                at[TASK] = subgroup_tasks
    at[STEPS] = steps
    return PAUSED

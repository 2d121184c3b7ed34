"""Permutations as arrays of images: the content of slot `j` moves to slot `images[j]`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.jit import Kernel, subroutine
from symverify.algebra.permutations.programs import Program
from symverify.budget import Meter, blocks

Images = NDArray[np.intp]
Links = tuple[Images, Images]  # each point of the first is joined to its partner in the second


def identity(degree: int) -> Images:
    return np.arange(degree, dtype=np.intp)


def compose(steps: Sequence[Images] | Images, degree: int) -> Images:
    """The effect of doing `steps` in order."""
    result = steps[0] if len(steps) else identity(degree)
    for step in steps[1:]:
        result = step[result]
    return result


def follow(moves: Images, path: Sequence[int], meter: Meter) -> Images:
    """The effect of doing the `moves` that `path` lists by number."""
    result = identity(moves.shape[1])
    for move in meter.each(path, "replaying a word"):
        result = moves[move][result]
    return result


def invert(images: Images) -> Images:
    inverse = np.empty_like(images)
    inverse[images] = np.arange(len(images))
    return inverse


def power(images: Images, exponent: int) -> Images:
    """`images` done `exponent` times, by repeated squaring."""
    result = identity(len(images))
    for bit in f"{exponent:b}":
        result = result[result]
        if bit == "1":
            result = images[result]
    return result


def is_identity(images: Images) -> bool:
    return bool((images == np.arange(len(images))).all())


def is_permutation(images: NDArray[Any]) -> bool:
    """Whether `images`, or each of its rows, lists every slot once."""
    return bool((np.sort(images) == np.arange(images.shape[-1])).all())


def cycles(images: Sequence[int] | Images) -> list[list[int]]:
    """The cycles of length two or more, each from its least point."""
    image_of = np.asarray(images).tolist()
    found = []
    for start in range(len(image_of)):
        if image_of[start] != start:
            cycle, point = [], start
            while image_of[point] != point:
                cycle.append(point)
                image_of[point], point = point, image_of[point]
            found.append(cycle)
    return found


def element_order(images: Images) -> int:
    return math.lcm(*map(len, cycles(images)))


def is_odd(images: Images) -> bool:
    return sum(len(cycle) - 1 for cycle in cycles(images)) % 2 == 1


def restrict(generators: Images, points: Images) -> Images:
    """The generators on `points`, which they must preserve, renumbered from 0."""
    number = np.zeros(generators.shape[1], dtype=np.intp)
    number[points] = np.arange(len(points))
    return np.ascontiguousarray(number[generators[:, points]])


def orbits(generators: Images) -> list[Images]:
    """The orbits, fixed points included, each sorted, in order of their least points."""
    degree = generators.shape[1]

    def moves(part: Images) -> Links:
        rows, points = np.nonzero(part != np.arange(degree))
        return points, part[rows, points]

    return classes(degree, (moves(generators[block]) for block in blocks(generators)))


def classes(
    degree: int, links: Iterable[Links], invariant_under: Images | None = None
) -> list[Images]:
    """The finest partition that joins the `links` and that generators preserve."""
    root = class_roots(degree, links, invariant_under)
    by_class = np.argsort(root, kind="stable")
    return np.split(by_class, np.flatnonzero(np.diff(root[by_class])) + 1)


def class_roots(
    degree: int, links: Iterable[Links], invariant_under: Images | None = None
) -> Images:
    """The least point of each point's class."""
    generators = np.empty((0, degree), np.intp) if invariant_under is None else invariant_under
    root, absorbed = identity(degree), identity(degree)
    for left, right in links:
        arrays = [np.require(array, np.intp, ["C", "W"]) for array in (left, right, generators)]
        _join.sized(4 * (len(left) + generators.size + degree))(root, absorbed, *arrays)
    return root


@subroutine
def _find(root: Images, point: int) -> int:
    while root[point] != point:
        root[point] = root[root[point]]
        point = root[point]
    return point


@subroutine
def _union(root: Images, absorbed: Images, count: int, first: int, second: int) -> int:
    first, second = _find(root, first), _find(root, second)
    if first == second:
        return count
    root[max(first, second)] = min(first, second)
    absorbed[count] = max(first, second)
    return count + 1


@Kernel
def _join(root: Images, absorbed: Images, left: Images, right: Images, generators: Images) -> None:
    """Atkinson's algorithm: union-find, closed under the generators."""
    count = done = 0
    for pair in range(len(left)):
        count = _union(root, absorbed, count, left[pair], right[pair])
    while done < count:
        point = absorbed[done]
        partner = _find(root, point)
        for g in range(len(generators)):
            count = _union(root, absorbed, count, generators[g, point], generators[g, partner])
        done += 1
    for point in range(len(root)):
        root[point] = _find(root, point)


def random_elements(generators: Images, random: Random) -> Iterator[Images]:
    """Well-mixed elements of the generated group."""
    spelt = spelt_random_elements(generators, random, Program(len(generators)))
    return (element for element, _ in spelt)


def spelt_random_elements(
    generators: Images, random: Random, program: Program
) -> Iterator[tuple[Images, int]]:
    """By product replacement with an accumulator. Each comes with its letter in `program`."""
    size, degree = generators.shape
    if size <= 12:
        letters = [index % size + 1 for index in range(12)]
        state = [generators[letter - 1] for letter in letters]
    else:
        words = [
            [letter for letter in range(1, size + 1) if random.getrandbits(1)]
            for _ in range(10 + size.bit_length())
        ]
        letters = list(map(program.add, words))
        state = [compose([generators[letter - 1] for letter in word], degree) for word in words]
    element, letter, warm_up = identity(degree), program.add(()), 6 * len(state)
    factors = [letter]
    while True:
        first = random.randrange(len(state))
        second = first - random.randrange(1, len(state))
        state[first] = state[second][state[first]]
        letters[first] = program.add((letters[first], letters[second]))
        element = state[first][element]
        factors.append(letters[first])
        if (warm_up := warm_up - 1) < 0:
            letter = program.add(factors)
            factors = [letter]
            yield element, letter

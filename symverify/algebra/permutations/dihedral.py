"""Cyclic and dihedral groups, whose elements are told apart by how far they turn each cycle."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symverify.algebra.permutations.images import Images, cycles, invert, is_identity


@dataclass(frozen=True)
class Dihedral:
    """The powers of `turn` and, unless the group is cyclic, each of those followed by `flip`."""

    turn: Images
    flip: Images | None = None

    @cached_property
    def _cycles(self) -> list[list[int]]:
        return cycles(self.turn)

    @cached_property
    def period(self) -> int:
        return math.lcm(*map(len, self._cycles))

    @property
    def order(self) -> int:
        return self.period * (1 if self.flip is None else 2)

    def place(self, images: Images) -> tuple[int, bool] | None:
        """The power of `turn` in an element and whether `flip` follows, or None for no element."""
        if (turns := self._logarithm(images)) is not None:
            return turns, False
        if self.flip is not None and (turns := self._logarithm(self.flip[images])) is not None:
            return turns, True
        return None

    def _logarithm(self, images: Images) -> int | None:
        """Each cycle gives the exponent modulo its length, and the Chinese remainder theorem the rest."""
        image_of, power = images.tolist(), np.arange(len(images)).tolist()
        turns, modulus = 0, 1
        for cycle in self._cycles:
            if image_of[cycle[0]] not in cycle:
                return None
            shift, common = cycle.index(image_of[cycle[0]]), math.gcd(modulus, len(cycle))
            if (shift - turns) % common:
                return None
            new = len(cycle) // common
            turns += modulus * ((shift - turns) // common * pow(modulus // common, -1, new) % new)
            modulus *= new
            for slot, image in zip(cycle, cycle[shift:] + cycle[:shift]):
                power[slot] = image
        return turns if power == image_of else None


def as_dihedral(generators: Images) -> Dihedral | None:
    """The group of one generator or of two involutions, leaving aside repeats and inverses."""
    distinct: list[Images] = []
    known = {np.arange(generators.shape[1], dtype=generators.dtype).tobytes()}
    for generator in generators:
        if generator.tobytes() not in known:
            if len(distinct) == 2:
                return None
            distinct.append(generator)
            known |= {generator.tobytes(), invert(generator).tobytes()}
    if len(distinct) < 2:
        return Dihedral(distinct[0] if distinct else generators[0])
    a, b = distinct
    for flip, other_flip, turn in ((a, b, b[a]), (a, b[a], b), (b, b[a], a)):
        if is_identity(flip[flip]) and is_identity(other_flip[other_flip]):
            return Dihedral(turn, flip)
    return None

"""Permutations and other maps with their points as written, before the numbering is settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from symverify import limits
from symverify.algebra.permutations.images import Images, identity
from symverify.errors import InputError, count

Cycles = list[list[int]]


@dataclass(frozen=True)
class Written:
    """Each point of `images` goes to its value, and every other point stays.

    `origin` is the number of the first slot, if the notation fixes it, and `degree` is the number
    of slots, if that was stated.
    """

    images: dict[int, int]
    origin: int | None = None
    degree: int = 0
    name: str = ""

    @property
    def moved(self) -> frozenset[tuple[int, int]]:
        return frozenset(pair for pair in self.images.items() if pair[0] != pair[1])

    def counted_from(self, origin: int, degree: int = 0) -> "Written":
        """This map in a notation whose first slot is `origin`, on `degree` slots if it says so."""
        if origin and 0 in self.images:
            raise InputError("there is no point 0: GAP, Magma and Sage count from 1.")
        limits.require(degree, limits.SLOTS, "slots")
        if degree and (last := max(self.images, default=origin)) - origin >= degree:
            raise InputError(f"there is no point {last}: the stated degree is {degree}.")
        origin = _agreed({self.origin, origin}) or 0
        return replace(self, origin=origin, degree=max(degree, self.degree))

    def then(self, other: "Written") -> "Written":
        """The product that does this map first."""
        first = {point: other.images.get(image, image) for point, image in self.images.items()}
        origin = _agreed({self.origin, other.origin})
        return Written(other.images | first, origin, max(self.degree, other.degree))

    def power(self, exponent: int) -> "Written":
        base = replace(self, name="")
        if exponent < 0:
            base = replace(base, images={image: point for point, image in self.images.items()})
            if len(base.images) < len(self.images):
                raise InputError("a map that merges points has no inverse.")
        result = replace(base, images={point: point for point in self.images})
        for bit in bin(abs(exponent))[2:]:
            result = result.then(result).then(base) if bit == "1" else result.then(result)
        return result


def _agreed(origins: set[int | None]) -> int | None:
    if {0, 1} <= origins:
        raise InputError("some of its permutations count from 0 and others from 1.")
    return next(iter(origins - {None}), None)


def from_cycles(cycles: Cycles) -> Written:
    images: dict[int, int] = {}
    for cycle in cycles:
        for point, image in zip(cycle, cycle[1:] + cycle[:1]):
            if point in images:
                raise InputError(
                    f"slot {point} appears twice in one permutation's cycles. "
                    "For a product, left to right, put * between them."
                )
            images[point] = image
    return Written(images)


def from_list(values: Sequence[int], origin: int, *, bijective: bool = True) -> Written:
    """The map that sends the first point, `origin`, to the first of `values`, and so on."""
    points = range(origin, origin + len(values))
    if not all(value in points for value in values) or (
        bijective and len(set(values)) < len(values)
    ):
        holds = "each of {} to {} once" if bijective else "numbers from {} to {}"
        raise InputError(
            f"an image list holds {holds.format(origin, points.stop - 1)}; this one does not."
        )
    return Written(dict(zip(points, values)), origin)


def list_origin(lists: Sequence[Images]) -> int:
    """The number of the first slot in image lists of n slots: 1 if they hold n and no 0."""
    past_the_end = any((images == images.shape[-1]).any() for images in lists)
    if past_the_end and any((images == 0).any() for images in lists):
        slots = lists[0].shape[-1]
        raise InputError(
            f"the image lists of {count(slots, 'slot')} hold both 0 and {slots}. "
            "Count all of them from 0, or all from 1."
        )
    return int(past_the_end)


def to_images(written: Sequence[Written], degree: int | None = None) -> Images:
    """One row of images for each map. Unless a notation says, points count from 1 if none is 0."""
    origins = {each.origin for each in written} | {0 for each in written if 0 in each.images}
    first = 0 if _agreed(origins) == 0 else 1
    last = max((max(each.images, default=first) for each in written), default=first)
    needed = max([last + 1 - first, *(each.degree for each in written)])
    limits.require(needed, limits.SLOTS, "slots")
    if degree is not None and needed > degree:
        raise InputError(
            f"there is no slot {needed - 1 + first}: the operators have {count(degree, 'slot')}."
        )
    limits.require(len(written) * (degree or needed), limits.ENTRIES, "entries")
    images = np.tile(identity(degree or needed), (len(written), 1))
    for row, each in zip(images, written):
        pairs = np.array([list(each.images), list(each.images.values())], np.intp) - first
        row[pairs[0]] = pairs[1]
    return images

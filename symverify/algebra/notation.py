"""Single permutations as people write them: cycles, image lists and slot letters."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from symverify import limits
from symverify.algebra.permutations import Images, cycles, identity, invert, is_permutation
from symverify.errors import InputError, blaming, count

Cycles = list[list[int]]

_CYCLE = re.compile(r"\(([^()]*)\)")
_POINT = re.compile(r"[^\s,;]+")


def slot_name(slot: int, degree: int) -> str:
    """A letter where the alphabet suffices, else the 1-based number that cycles use."""
    return ascii_uppercase[slot] if degree <= len(ascii_uppercase) else str(slot + 1)


def format_cycles(images: Sequence[int] | Images) -> str:
    """1-based cycle notation."""
    parts = (",".join(str(point + 1) for point in cycle) for cycle in cycles(images))
    return "".join(f"({part})" for part in parts) or "()"


def format_images(images: Sequence[int]) -> str:
    """Cycles for a permutation, and the image list for any other function."""
    return format_cycles(images) if is_permutation(np.array(images)) else str(list(images))


def parse_cycles(text: str) -> Cycles:
    """The cycles in `(1,2)(3 4 5)`, with the points as written."""
    if stray := _CYCLE.sub("", text).replace("*", "").strip():
        raise InputError(f"expected cycles such as (1,2)(3,4,5), but found {stray[:30]!r}.")
    return [[_number(token) for token in _POINT.findall(body)] for body in _CYCLE.findall(text)]


def _number(token: str) -> int:
    if not (token.isascii() and token.isdigit() and len(token) < 18):
        raise InputError(f"{token[:30]!r} is not the number of a slot.")
    return int(token)


def cycles_to_images(written: Sequence[Cycles], degree: int | None = None) -> Images:
    """One row of images for each list of cycles. Points are 1-based unless a 0 appears."""
    points = [point for permutation in written for cycle in permutation for point in cycle]
    first = 0 if 0 in points else 1
    needed = max(points, default=first) + 1 - first
    limits.require(needed, limits.SLOTS, "slots")
    if degree is not None and needed > degree:
        raise InputError(f"there is no slot {max(points)}: the operators have {degree} slots.")
    limits.require(len(written) * (degree or needed), limits.ENTRIES, "entries")
    images = np.tile(identity(degree or needed), (len(written), 1))
    for row, permutation in zip(images, written):
        seen: set[int] = set()
        for cycle in permutation:
            for point, image in zip(cycle, cycle[1:] + cycle[:1]):
                if point in seen:
                    raise InputError(f"slot {point} appears twice in one permutation's cycles.")
                seen.add(point)
                row[point - first] = image - first
    return images


def checked_images(values: Sequence[int], degree: int) -> Images:
    """`values` as a permutation of `degree` slots."""
    if len(values) != degree:
        raise InputError(
            f"the list has {count(len(values), 'item')}, not one for each of {degree}."
        )
    if sorted(values) != list(range(degree)):
        raise InputError(f"an image list holds each of 0 to {degree - 1} once; this one does not.")
    return np.array(values, dtype=np.intp)


def parse_permutation(text: str, degree: int, *, gather: bool = False) -> Images:
    """Read cycles `(1,4)` or `(A D)`, images `[3,1,2,0]`, or the final arrangement `DBCA`.

    With `gather`, an image list says where each slot's content comes from.
    """
    text = text.strip()
    lettered = bool(re.search("[A-Za-z]", text))
    if text.startswith("("):
        numbered = re.sub("[A-Za-z]", lambda found: f" {_letter(found[0], degree) + 1} ", text)
        return cycles_to_images([parse_cycles(numbered)], degree)[0]
    tokens = _POINT.findall(text.removeprefix("[").removesuffix("]"))
    if not lettered:
        images = checked_images([_number(token) for token in tokens], degree)
        return invert(images) if gather else images
    arrangement = [_letter(letter, degree) for letter in "".join(tokens)]
    if sorted(arrangement) != list(range(degree)):
        raise InputError(
            f"an arrangement names each of the {degree} slots once. For a swap, write (A B)."
        )
    return invert(np.array(arrangement, dtype=np.intp))


def read_permutation(given: Any, degree: int, *, gather: bool = False) -> Images:
    """Read text as `parse_permutation` does, an image list or a SymPy permutation."""
    with blaming("the target"):
        if isinstance(given, str):
            return parse_permutation(given, degree, gather=gather)
        if hasattr(given, "array_form"):
            return checked_images([*given.array_form, *range(given.size, degree)], degree)
        return parse_permutation(str(np.ravel(given).tolist()), degree, gather=gather)


def _letter(letter: str, degree: int) -> int:
    slot = ascii_uppercase.find(letter.upper())
    if not 0 <= slot < degree:
        raise InputError(f"{letter!r} is not the letter of one of the {degree} slots.")
    return slot

"""Single permutations as people write them: cycles, image lists and slot letters."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from symverify.algebra.notation.written import (
    Cycles,
    Written,
    from_cycles,
    from_list,
    list_origin,
    to_images,
)
from symverify.algebra.permutations.images import Images, cycles, invert, is_permutation
from symverify.errors import InputError, blaming, count


def slot_name(slot: int) -> str:
    """What every message calls it: the 1-based number that cycles use."""
    return f"slot {slot + 1}"


def format_cycles(images: Sequence[int] | Images) -> str:
    """1-based cycle notation."""
    parts = (",".join(str(point + 1) for point in cycle) for cycle in cycles(images))
    return "".join(f"({part})" for part in parts) or "()"


def format_images(images: Sequence[int]) -> str:
    """Cycles for a permutation, and for any other function where each slot that moves goes."""
    if is_permutation(np.array(images)):
        return format_cycles(images)
    return " ".join(f"{j + 1}->{image + 1}" for j, image in enumerate(images) if image != j)


def format_signed(images: Sequence[int]) -> str:
    """Where each slot that changes goes, from the images of n slots and then of their negatives."""
    slots = len(images) // 2
    moves = (
        f"{j + 1}->{'-' * (image >= slots)}{image % slots + 1}"
        for j, image in enumerate(images[:slots])
        if image != j
    )
    return " ".join(moves) or "()"


def cycles_to_images(written: Sequence[Cycles], degree: int | None = None) -> Images:
    """One row of images for each list of cycles. Points are 1-based unless a 0 appears."""
    return to_images([from_cycles(each) for each in written], degree)


def from_sympy(permutation: Any) -> Written:
    return from_list([int(image) for image in permutation.array_form], 0)


def parse_permutation(text: str, degree: int, *, gather: bool = False) -> Images:
    """Read cycles `(1,4)` or `(A D)`, images `[3,1,2,0]`, or the final arrangement `DBCA`.

    Whatever else spells one permutation in a file, such as `PermList([2,1])`, does here too.
    With `gather`, a plain image list says where each slot's content comes from.
    """
    text = text.strip()
    if re.fullmatch(r"[\[A-Za-z][A-Za-z\s,;]*\]?", text) and re.search("[A-Za-z]", text):
        return _arrangement(re.findall("[A-Za-z]", text), degree)
    if re.fullmatch(r"\([A-Za-z\s,()*]*", text):
        text = re.sub("[A-Za-z]", lambda found: f" {_letter(found[0], degree) + 1} ", text)
        text = text.replace(",", " ")
    elif re.fullmatch(r"[0-9\s,]*", text):
        text = f"[{text}]"
    from symverify.algebra.notation.parser import parse_operator

    written = parse_operator(text)
    if isinstance(written, Written):
        images = to_images([written], degree)[0]
        if not is_permutation(images):
            raise InputError("this merges slots, so it is not a permutation.")
        return images
    if len(written) != degree:
        raise InputError(
            f"the list has {count(len(written), 'item')}, not one for each of {degree}."
        )
    images = to_images([from_list(written, list_origin([np.array(written)]))], degree)[0]
    return invert(images) if gather else images


def _arrangement(letters: list[str], degree: int) -> Images:
    arrangement = [_letter(letter, degree) for letter in letters]
    if sorted(arrangement) != list(range(degree)):
        raise InputError(
            f"an arrangement names each slot once, and there are {degree}. For a swap, write (A B)."
        )
    return invert(np.array(arrangement, dtype=np.intp))


def read_permutation(given: Any, degree: int, *, gather: bool = False) -> Images:
    """Read text as `parse_permutation` does, an image list or a SymPy permutation."""
    with blaming("the target"):
        if isinstance(given, str):
            return parse_permutation(given, degree, gather=gather)
        if hasattr(given, "array_form"):
            return to_images([from_sympy(given)], degree)[0]
        return parse_permutation(str(np.ravel(given).tolist()), degree, gather=gather)


def _letter(letter: str, degree: int) -> int:
    slot = ascii_uppercase.find(letter.upper())
    if not 0 <= slot < degree:
        raise InputError(f"{letter!r} is not the letter of one of the {count(degree, 'slot')}.")
    return slot

"""Labels: the order of slots that those of a table give, and names for operators that have none."""

import re
from collections.abc import Sequence

from symverify.errors import InputError, listing

_NUMBERED = re.compile(r"(\D*)([0-9]{1,9})(?:\.0)?(\D*)")
_LETTERED = re.compile(r"(|.*[\W_])([A-Za-z])(|[\W_].*)")


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"op{number}" for number in range(1, count + 1))


def slot_numbers(labels: Sequence[str]) -> list[int] | None:
    """The numbers in labels that differ only in a number or a letter: `2`, `x2`, `B`, `slot B`."""
    for pattern in (_NUMBERED, _LETTERED):
        parts = [pattern.fullmatch(label[:200]) for label in labels]
        found = [part for part in parts if part]
        stems = {(part[1].lower(), part[3].lower()) for part in found}
        if len(found) == len(labels) and len(stems) == 1:
            marks = [part[2] for part in found]
            return [int(m) if m.isdigit() else ord(m.upper()) - ord("A") for m in marks]
    return None


def slot_order(labels: Sequence[str]) -> list[int] | None:
    """The positions of `labels`, first slot first, or None if they do not name slots."""
    numbers = slot_numbers(labels)
    if numbers is None:
        return None
    order = sorted(range(len(labels)), key=numbers.__getitem__)
    first = numbers[order[0]]
    is_complete = first in (0, 1) and sorted(numbers) == list(range(first, first + len(labels)))
    if len(set(numbers)) < len(numbers) or not (is_complete or order == sorted(order)):
        raise InputError(f"cannot tell which slots the labels {listing(labels)} stand for.")
    return order

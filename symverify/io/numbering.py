"""Whether a file's slots count from 0 or from 1. Several files must not leave that to a guess."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from symverify.algebra.notation.written import Written, to_images
from symverify.algebra.words.action import Action
from symverify.errors import InputError


@dataclass(frozen=True)
class Numbering:
    """A `notation` was read as counting from `first`. If it `is_guessed`, nothing showed that."""

    notation: Literal["cycles", "image lists"]
    first: int
    is_guessed: bool


@dataclass(frozen=True, eq=False)
class NumberedAction(Action):
    numbering: Numbering


def action_of(written: Mapping[str, Written], degree: int | None = None) -> NumberedAction:
    """Cycles share their numbering and their slots, so they are read together."""
    maps = list(written.values())
    first = 0 if any(each.origin == 0 or 0 in each.images for each in maps) else 1
    is_guessed = first == 1 and all(each.origin is None for each in maps)
    return NumberedAction(
        tuple(written), to_images(maps, degree), Numbering("cycles", first, is_guessed)
    )


def require_one_numbering(files: Mapping[str, Iterable[Numbering]]) -> None:
    """Refuse a file's guess if another file, in the same notation, counts the other way."""
    found = {numbering: name for name, own in files.items() for numbering in own}
    for guess, name in found.items():
        if guess.is_guessed and (
            other := found.get(Numbering(guess.notation, 1 - guess.first, False))
        ):
            raise InputError(
                f"the {guess.notation} of {other} count from {1 - guess.first}, but those of {name} "
                f"alone would count from {guess.first}. Put them in one file."
            )

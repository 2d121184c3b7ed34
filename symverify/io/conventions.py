"""Keys and labels beside operators that say what their numbers mean. None may go unread."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from symverify.errors import InputError
from symverify.io.arrays import Array
from symverify.spelling import option

DEGREES = ("degree", "slots", "n", "num_slots", "n_slots")

_OF_OPERATORS = (
    r"orientation|convention|transposed?|(row|column)_major|(one|zero|0|1)_?(based|indexed)"
    r"|index_(base|origin)|indexing"
)
# Among a model's settings, these words usually mean something else.
_COMMON_WORDS = "inverse|inverted|gather|logits|axis|base|offset|origin"


@dataclass(frozen=True, eq=False)
class DirectedMatrix(Array):
    """A table whose labels, such as `from A` and `to B`, give its `orientation`."""

    orientation: str


class ActingOnRows(dict[str, Any]):
    """Matrices from a system in which vectors are rows."""


def require_orientation(content: Any, orientation: str) -> None:
    """Refuse to read a file one way round if it says that it is the other."""
    if isinstance(content, ActingOnRows) and orientation != "row":
        raise InputError(f"GAP's matrices act on rows. Add {option('orientation', 'row')}.")
    if isinstance(content, DirectedMatrix) and content.orientation != orientation:
        raise InputError(
            f"its labels say that each {content.orientation} is where content comes from. "
            f"Use {option('orientation', content.orientation)}."
        )


def require_no_conventions(items: Mapping[Any, Any], *, are_settings: bool = False) -> None:
    """Refuse a key such as `transposed`, among operators or in a group of settings beside them."""
    words = _OF_OPERATORS if are_settings else f"{_OF_OPERATORS}|{_COMMON_WORDS}"
    for key, value in items.items():
        is_setting = isinstance(value, int) or (isinstance(value, str) and "(" not in value)
        if is_setting and re.fullmatch(f"(is_)?({words})", str(key), re.I):
            raise InputError(
                f"the key {key!r} may change what the numbers mean, and is not read. "
                f"Remove it, and say the same with an option such as {option('orientation')}."
            )

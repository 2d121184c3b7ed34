"""Reading the machine that a sequence model should follow."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symverify.budget import Meter
from symverify.errors import InputError, blaming, count, did_you_mean, listing
from symverify.io.arrays import Array
from symverify.io.files import Source, as_text, read_bytes
from symverify.io.formats import read_file
from symverify.io.tables import read_table
from symverify.spelling import option
from symverify.subjects.permutations.multiplication_tables import (
    EXTENSIONS,
    read_multiplication_table,
)
from symverify.subjects.sequences.machine import Machine, minimal
from symverify.subjects.sequences.step_functions import explore
from symverify.subjects.sequences.transitions import (
    Transition,
    in_token_order,
    machine_of,
    names_of,
    written_as,
)
from symverify.users_code import users_code

Names = tuple[str, ...] | None

_DOT = (".dot", ".gv")
_TEXT_TABLES = (".csv", ".tsv")
_KEYS = ("start", "next", "output")
_STEP_KEYS = ("start", "step")
_REMARKS = ("name", "title", "description", "comment")


def read_machine(
    given: Any, names: Sequence[str], tokens: int | None, meter: Meter
) -> tuple[Machine, Names, tuple[Source, ...]]:
    """The least machine that does what `given` does, its tokens' names if any, and the file read.

    `names` are the model's tokens in order, and `tokens` is how many it has, if that is known.
    """
    if not isinstance(given, str | os.PathLike):
        with blaming("the machine"):
            return *_from_value(given, names, tokens, meter), ()
    with blaming(given):
        path = Path(given)
        if (extension := path.suffix.lower()) not in (*_DOT, *EXTENSIONS):
            raise InputError(f"a machine's name ends in one of {listing((*_DOT, *EXTENSIONS))}.")
        if extension not in (*_DOT, *_TEXT_TABLES):
            content, source = read_file(path)
            if extension == ".npz" and len(content) == 1 and content.keys().isdisjoint(_KEYS):
                [content] = content.values()
            return *_from_value(content, names, tokens, meter), (source,)
        data = read_bytes(path)
        sources = (Source(path.as_posix(), hashlib.sha256(data).hexdigest()),)
        if extension in _DOT:
            return *_from_dot(as_text(data), names), sources
        return *_from_table(read_table(as_text(data), words=True).rows, names, tokens), sources


def _from_value(
    given: Any, names: Sequence[str], tokens: int | None, meter: Meter
) -> tuple[Machine, Names]:
    if hasattr(given, "initial_state"):  # AALpy's automata print themselves as DOT
        with users_code("writing it as DOT"):
            text = str(given)
        return _from_dot(text, names)
    if callable(given):
        given = {"start": 0, "step": given}
    if not isinstance(given, Mapping):
        return _from_table(_plain(given), names, tokens)
    if "table" in given:
        return _from_table({key: _plain(value) for key, value in given.items()}, names, tokens)
    if not callable(given.get("step")):
        return _from_mapping(given, names)
    _require_keys(given, _STEP_KEYS)
    if not (tokens := len(names) or tokens):
        raise InputError(f"nothing says how many tokens there are. Give {option('names')}.")
    start = given["start"]
    return machine_of(start, *explore(given["step"], start, tokens, meter), names)


def _from_dot(text: str, names: Sequence[str]) -> tuple[Machine, Names]:
    from symverify.subjects.sequences.dot_files import read_dot

    return machine_of(*read_dot(text), names)


def _from_mapping(given: Mapping[Any, Any], names: Sequence[str]) -> tuple[Machine, Names]:
    _require_keys(given, _KEYS)
    rows, outputs = _entries(given["next"], "next"), _entries(given["output"], "output")
    if bare := [state for state in rows if state not in outputs]:
        raise InputError(f"output has nothing for the states {listing(bare)}.")
    if stuck := [state for state in outputs if state not in rows]:
        raise InputError(f"next has nothing for the states {listing(stuck)}, which have outputs.")
    transitions = [
        Transition(state, token, written_as(target), outputs.get(written_as(target)))
        for state, row in rows.items()
        for token, target in _entries(row, f"next[{state}]").items()
    ]
    return machine_of(written_as(_plain(given["start"])), rows, transitions, names)


def _require_keys(given: Mapping[Any, Any], keys: Sequence[str]) -> None:
    for key in given:
        if key not in (*keys, *_REMARKS):
            raise InputError(
                f"the key {key!r} is not read. A machine has {listing(keys)}, or else a `table`."
                f"{did_you_mean(str(key), keys)}"
            )
    if missing := [key for key in keys if key not in given]:
        raise InputError(f"it lacks {listing(missing)}. A machine has {listing(keys)}.")


def _entries(value: Any, what: str) -> dict[str, Any]:
    """A mapping by its keys as text, or a list by its places."""
    value = _plain(value)
    if not isinstance(value, Mapping | list | tuple):
        raise InputError(f"{what} must be a list or a mapping, not {value!r:.40}.")
    pairs = value.items() if isinstance(value, Mapping) else enumerate(value)
    found = {written_as(key): item for key, item in pairs}
    if len(found) < len(value):
        raise InputError(f"{what} has a key twice, among {listing(map(repr, value))}.")
    return found


def _plain(value: Any) -> Any:
    value = value.values if isinstance(value, Array) else value
    return value.tolist() if hasattr(value, "tolist") else value


def _from_table(given: Any, names: Sequence[str], tokens: int | None) -> tuple[Machine, Names]:
    """The state is the product so far. One more state stands for the empty word.

    Elements that are numbers are in that order, and others in the order of `names`, or of the rows.
    """
    table, elements = read_multiplication_table(given)
    size = len(elements)
    if not names and names_of(in_order := _by_number(elements)):
        if all(map(str.isdecimal, elements)) and (tokens or size + 1) > size:
            raise InputError(
                f"its elements ({listing(in_order)}) do not count from 0, and the model takes more "
                f"than {count(size, 'token')}. Number them as the model does, or order them with {option('names')}."
            )
        if not all(map(str.isdecimal, elements)) and any(
            text.isdecimal() and text != str(place) for place, text in enumerate(elements)
        ):
            raise InputError(
                f"its elements ({listing(elements)}) mix names with numbers that are not their places. "
                f"Check that no row or column is missing, or order them with {option('names')}."
            )
        names = in_order
    ordered = in_token_order(elements, names)
    row = {element: index for index, element in enumerate(elements)}
    rows = np.array([row[element] for element in ordered])
    products = np.argsort(rows)[table[np.ix_(rows, rows)]]
    moves = np.column_stack([products.T, np.arange(size)])
    return minimal(moves, np.append(np.arange(size), 0), size), names_of(ordered)


def _by_number(elements: list[str]) -> list[str]:
    are_numbers = all(map(str.isdecimal, elements))
    return sorted(elements, key=lambda text: (len(text), text)) if are_numbers else elements

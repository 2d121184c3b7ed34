"""A machine as its listed transitions, whatever it was written in, and the checks on them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from symverify import limits
from symverify.errors import InputError, count, listing
from symverify.spelling import option
from symverify.subjects.sequences.machine import Machine, minimal

_LABEL_DIGITS = 9
_TRUTH = {"False": 0, "True": 1}


@dataclass(frozen=True)
class Transition:
    source: Hashable
    token: str
    target: Hashable
    output: Any


def machine_of(
    start: Hashable,
    states: Iterable[Hashable],
    transitions: Sequence[Transition],
    names: Sequence[str],
) -> tuple[Machine, tuple[str, ...] | None]:
    """The least machine that does what `transitions` do, and its tokens' names if they have any.

    Every state needs one transition for each token. A state that is entered with several outputs
    becomes a state for each.
    """
    number = {state: index for index, state in enumerate(states)}
    limits.require(len(number), limits.SLOTS, "states")
    if not transitions:
        raise InputError("the machine has no transitions.")
    if start not in number:
        raise InputError(f"the start, {start}, is not one of the states ({listing(number)}).")
    tokens = in_token_order(list(dict.fromkeys(move.token for move in transitions)), names)
    columns = {token: index for index, token in enumerate(tokens)}
    entered = {(number[start], -1): 0}
    found: dict[tuple[int, int], int] = {}
    for move in transitions:
        if move.target not in number:
            raise InputError(f"{_spelt(move)} goes to {move.target}, which is not a state.")
        if (place := (columns[move.token], number[move.source])) in found:
            raise InputError(f"{_spelt(move)} is given twice.")
        found[place] = entered.setdefault((number[move.target], _label(move)), len(entered))
    if missing := len(tokens) * len(number) - len(found):
        state, token = next(
            (q, t) for q in number for t in tokens if (columns[t], number[q]) not in found
        )
        raise InputError(
            f"state {state} has no transition for the token {token} ({missing:,} missing in all). "
            "Every state needs one for each token."
        )
    limits.require(len(entered) * len(tokens), limits.INPUT_ENTRIES, "transitions")
    moves = np.empty((len(tokens), len(number)), np.intp)
    moves[tuple(np.array(list(found)).T)] = list(found.values())
    sources, outputs = np.array(list(entered), np.intp).T
    return minimal(moves[:, sources], outputs, 0), names_of(tokens)


def in_token_order(written: Sequence[str], names: Sequence[str]) -> list[str]:
    """Tokens that are written as 0, 1, ... are the model's own numbers. `names` orders any others."""
    limits.require(len(written), limits.TOKENS, "tokens")
    numbers, asked = _counting(len(written)), option("names")
    if len(set(names)) < len(names):
        raise InputError(f"{asked} gives a name twice.")
    if names and len(names) != len(written):
        raise InputError(
            f"it has {count(len(written), 'token')} ({listing(written)}), and {asked} gives {len(names):,}."
        )
    if set(written) == set(numbers):
        if set(names) == set(numbers) and list(names) != numbers:
            raise InputError(f"its tokens are numbers, which {asked} cannot put in another order.")
        return numbers
    if not names:
        raise InputError(
            f"nothing says which of the model's tokens are {listing(written)}. Number them from 0, "
            f"or list them in the model's order with {asked}."
        )
    if unnamed := [token for token in written if token not in names]:
        raise InputError(f"{asked} must list its tokens, and lacks {listing(unnamed)}.")
    return list(names)


def names_of(tokens: Sequence[str]) -> tuple[str, ...] | None:
    """None for tokens that only have their numbers."""
    return None if list(tokens) == _counting(len(tokens)) else tuple(tokens)


def written_as(value: Any) -> str:
    """A state, token or output as text, so that `1`, `1.0` and the key `"1"` are one."""
    is_whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
    return str(int(value) if is_whole else value)


def _counting(size: int) -> list[str]:
    return [str(number) for number in range(size)]


def _label(move: Transition) -> int:
    text = written_as(move.output)
    if text in _TRUTH:
        return _TRUTH[text]
    if not (text.isascii() and text.isdigit() and len(text) <= _LABEL_DIGITS):
        raise InputError(
            f"{_spelt(move)} gives the output {text[:40]!r}, which is no class number. "
            "Write each output as the number of the model's logit, from 0."
        )
    return int(text)


def _spelt(move: Transition) -> str:
    return f"the transition from state {move.source} on the token {move.token}"

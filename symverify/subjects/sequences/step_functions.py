"""A machine given as a Python function, `step(state, token) -> (next state, output)`."""

from collections.abc import Callable, Hashable
from enum import Enum
from typing import Any

from symverify import limits
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.subjects.sequences.transitions import Transition, written_as
from symverify.users_code import users_code

Step = Callable[[Any, int], Any]

_DOING = "listing the machine's states"
_MOST_TRANSITIONS = 2**20


def explore(
    step: Step, start: Hashable, tokens: int, meter: Meter
) -> tuple[list[Hashable], list[Transition]]:
    """The states that words reach, and their transitions.

    Each is asked for twice, in opposite orders, to catch a function that has a memory of its own.
    """
    _require_value(start)
    most = min(limits.SLOTS, _MOST_TRANSITIONS // tokens)
    states, seen, transitions = [start], {start}, []
    for state in meter.each(states, _DOING):
        for move in _moves(step, state, range(tokens)):
            transitions.append(move)
            if move.target not in seen:
                seen.add(move.target)
                states.append(move.target)
        if len(states) > most:
            raise InputError(
                f"the step function reaches over {most:,} states, such as {states[-1]!r:.60}. "
                "Keep only what the outputs depend on in the state."
            )
    for index in meter.each(reversed(range(len(states))), _DOING):
        again = _moves(step, states[index], range(tokens)[::-1])[::-1]
        if again != transitions[index * tokens : (index + 1) * tokens]:
            raise InputError(
                f"the step function gave two answers for the state {states[index]!r:.60}. "
                "It must depend on its arguments alone."
            )
    return states, transitions


def _moves(step: Step, state: Hashable, tokens: range) -> list[Transition]:
    with users_code(f"the step function, on the state {state!r:.60},"):
        results = [step(state, token) for token in tokens]
    for result in results:
        if not (isinstance(result, tuple) and len(result) == 2):
            raise InputError(
                f"the step function must return (next state, output), not {result!r:.60}."
            )
        _require_value(result[0])
    return [
        Transition(state, str(token), target, written_as(output))
        for token, (target, output) in zip(tokens, results)
    ]


def _require_value(state: Any) -> None:
    """An object that is hashed by its identity could change while it stays the same state."""
    if isinstance(state, tuple | frozenset):
        for part in state:
            _require_value(part)
        return
    hashing: object = type(state).__hash__
    by_identity = hashing in (None, object.__hash__) or hasattr(state, "grad_fn")
    if by_identity and not (state is None or isinstance(state, Enum)):
        raise InputError(
            f"a state must be a value such as a number, a string or a tuple, not a {type(state).__name__}."
        )

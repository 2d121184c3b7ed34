"""Training examples: (state, command, next state)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify import limits
from symverify.algebra.words.action import Action
from symverify.errors import InputError, count, listing
from symverify.io.arrays import as_array, natural_key, require_in_range


@dataclass(frozen=True, eq=False)
class Examples:
    """Row `i` says that command `names[commands[i]]` turned `states[i]` into `next_states[i]`."""

    states: NDArray[np.float64]
    commands: NDArray[np.intp]
    next_states: NDArray[np.float64]
    names: tuple[str, ...]

    @classmethod
    def of(
        cls, states: Any, commands: Any, next_states: Any, names: Sequence[str] = ()
    ) -> "Examples":
        """Check arrays of examples. Commands are names, numbers or one-hot rows."""
        before, after = (as_array(part).values.astype(float) for part in (states, next_states))
        if before.ndim != 2 or before.shape != after.shape or not before.size:
            raise InputError(
                f"states have shape {before.shape} and next states {after.shape}; "
                "both must be (examples, slots)."
            )
        require_in_range(
            before, lambda value, row, _: f"example {row + 1} has {value} in its state"
        )
        require_in_range(
            after, lambda value, row, _: f"example {row + 1} has {value} in its next state"
        )
        listed = as_array(commands).values if hasattr(commands, "detach") else np.asarray(commands)
        numbers, found = _numbered(listed, tuple(map(str, names)))
        if len(numbers) != len(before):
            raise InputError(
                f"the examples have {count(len(before), 'state')} but {count(len(numbers), 'command')}."
            )
        require_trainable(len(found), before.shape[1])
        return cls(before, numbers, after, found)


def require_trainable(commands: int, slots: int) -> None:
    limits.require(slots, limits.TRAINED_SLOTS, "slots to train")
    limits.require(commands, limits.GENERATORS, "commands to train")
    limits.require(commands * slots * slots, limits.ENTRIES // 8, "entries to train")


def _numbered(
    commands: NDArray[Any], names: tuple[str, ...]
) -> tuple[NDArray[np.intp], tuple[str, ...]]:
    if commands.ndim == 2 and commands.shape[1] == 1:
        commands = commands[:, 0]
    if commands.ndim == 2 and commands.dtype.kind in "biuf":
        if not (np.isin(commands, (0, 1)).all() and (commands.sum(axis=1) == 1).all()):
            raise InputError("commands given as rows must be one-hot.")
        commands = commands.argmax(axis=1)
    if commands.ndim != 1:
        raise InputError(f"commands have shape {commands.shape}; expected one for each example.")
    if commands.dtype.kind in "US":
        labels = commands.astype(str).tolist()
        names = names or tuple(sorted(set(labels), key=natural_key))
    else:
        values = as_array(commands).values
        if not (np.abs(values) < 2**31).all() or (values != np.floor(values)).any():
            raise InputError("commands given as numbers must be whole.")
        numbers = values.astype(int).tolist()
        named = dict(enumerate(names)) or {n: f"c{n}" for n in sorted(set(numbers))}
        labels = [named.get(n, str(n)) for n in numbers]
        names = tuple(named.values())
    if (odd := set(labels) ^ set(names)) or len(set(names)) < len(names) or "" in names:
        raise InputError(
            f"each command needs a name of its own and examples: {listing(sorted(odd))}"
        )
    number = {name: index for index, name in enumerate(names)}
    return np.array([number[label] for label in labels], np.intp), names


def sample_examples(action: Action, seed: int) -> Examples:
    """Random states in [0, 10) and what each command of `action` makes of them."""
    require_trainable(*action.images.shape)
    commands = np.repeat(np.arange(len(action.names)), 2 * action.degree + 16)
    states = 10 * np.random.default_rng(seed).random((len(commands), action.degree))
    next_states = np.empty_like(states)
    np.put_along_axis(next_states, action.images[commands], states, axis=1)
    return Examples(states, commands, next_states, action.names)

"""Training examples: (state, command, next state)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify import limits
from symverify.algebra.action import Action
from symverify.arrays import as_array, natural_key, read_npz
from symverify.errors import InputError, blaming, listing
from symverify.files import PathLike, as_text, read_bytes
from symverify.tables import Table, is_number, read_table

_ROLES = {
    "state": "states?|x|before|inputs?|in|current",
    "command": "commands?|cmds?|actions?|moves?|ops?|operators?|c",
    "next_state": "next_?(states?)?|y|after|targets?|outputs?|out",
}
_NEXT = re.compile(r"(?<![a-z])(next|after|new|target|out(put)?)|^y(?![a-z])|'$")
_INDEX = re.compile(r"|index|idx|id|row|#|unnamed.*")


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
        for what, values in (("state", before), ("next state", after)):
            if not (usable := np.abs(values) < limits.MAGNITUDE).all():
                row, slot = np.argwhere(~usable)[0]
                raise InputError(f"example {row + 1} has {values[row, slot]} in its {what}.")
        listed = as_array(commands).values if hasattr(commands, "detach") else np.asarray(commands)
        numbers, found = _numbered(listed, tuple(map(str, names)))
        if len(numbers) != len(before):
            raise InputError(f"there are {len(before):,} states but {len(numbers):,} commands.")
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
        labels, names = [named.get(n, str(n)) for n in numbers], tuple(named.values())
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


def read_examples(path: PathLike) -> Examples:
    """Read a .npz of `state`, `command` and `next_state`, or a table with a row for each example."""
    with blaming(path):
        data = read_bytes(Path(path))
        if Path(path).suffix.lower() != ".npz":
            return _from_table(read_table(as_text(data)))
        arrays = read_npz(data)
        parts = [
            [key for key in arrays if re.fullmatch(role, key, re.I)] for role in _ROLES.values()
        ]
        if any(len(keys) != 1 for keys in parts):
            raise InputError(f"expected the arrays {listing(_ROLES)}, but found {listing(arrays)}.")
        state, command, following = (arrays[keys[0]] for keys in parts)
        return Examples.of(state, command, following, np.ravel(arrays.get("names", ())).tolist())


def _from_table(table: Table) -> Examples:
    columns = list(range(len(table.rows[0])))
    header = [name.lower() for name in table.header or []]
    if header:
        columns = [column for column in columns if not _INDEX.fullmatch(header[column])]
    named = [c for c in columns if header and re.fullmatch(_ROLES["command"], header[c])]
    named = [c for c in named if header[c] != "c"] or named
    worded = [c for c in columns if table.is_text(c)]
    if len(candidates := named or worded) != 1:
        raise InputError("cannot tell which column holds the command. Head that column `command`.")
    command = candidates[0]
    columns = [column for column in columns if column not in (command, *worded)]
    before, after = _halves(columns, header)
    if len(before) != len(after) or not before:
        raise InputError(
            f"found {len(before)} columns for the state and {len(after)} for the next state. "
            "Use a header such as x1,x2,command,y1,y2."
        )
    labels = [row[command] for row in table.rows]
    if "" in labels:
        raise InputError(f"line {table.lines[labels.index('')]} has no command.")
    commands = table.numbers([command]) if all(map(is_number, set(labels))) else _respelt(labels)
    return Examples.of(table.numbers(before), commands, table.numbers(after))


def _respelt(labels: list[str]) -> list[str]:
    """`Swap`, `swap` and `swap.` are one command. Short names keep their case: `r` is not `R`."""
    commonest: dict[str, str] = {}
    spelling = {}
    for label, _ in Counter(labels).most_common():
        key = unicodedata.normalize("NFKC", label).rstrip(".")
        spelling[label] = commonest.setdefault(key.casefold() if len(key) > 2 else key, label)
    return [spelling[label] for label in labels]


def _halves(columns: list[int], header: list[str]) -> tuple[list[int], list[int]]:
    """The columns of the state and of the next state, slot by slot."""
    after = [column for column in columns if header and _NEXT.search(header[column])]
    before = [column for column in columns if column not in after]
    if len(before) != len(after):
        return columns[: len(columns) // 2], columns[len(columns) // 2 :]
    if all(re.search("[0-9]", header[column]) for column in columns):
        before.sort(key=lambda column: natural_key(header[column]))
        after.sort(key=lambda column: natural_key(header[column]))
    stems = {re.sub(r"[\W_]", "", _NEXT.sub("", header[column])): column for column in after}
    twins = [stems.get(re.sub(r"[\W_]", "", header[column]), -1) for column in before]
    return before, twins if sorted(twins) == sorted(after) else after

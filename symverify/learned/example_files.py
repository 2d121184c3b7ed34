"""Reading training examples from .npz files and tables."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from symverify.arrays import natural_key, read_npz
from symverify.errors import InputError, blaming, listing
from symverify.files import PathLike, as_text, read_bytes
from symverify.learned.examples import Examples
from symverify.tables import Table, is_number, read_table

_ROLES = {
    "state": "states?|x|before|inputs?|in|current",
    "command": "commands?|cmds?|actions?|moves?|ops?|operators?|c",
    "next_state": "next_?(states?)?|y|after|targets?|outputs?|out",
}
_NEXT = re.compile(r"(?<![a-z])(next|after|new|target|out(put)?)|^y(?![a-z])|'$")
_INDEX = re.compile(r"|index|idx|id|row|#|unnamed.*")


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

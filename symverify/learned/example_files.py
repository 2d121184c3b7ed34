"""Reading training examples from .npz files and tables."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from symverify.errors import InputError, blaming, count, listing
from symverify.io.arrays import read_npz
from symverify.io.files import PathLike, as_text, read_bytes
from symverify.io.labels import slot_order
from symverify.io.tables import Table, is_number, read_table
from symverify.learned.examples import Examples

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
    _require_remarks([column for column in worded if column != command], columns, header)
    before, after = _halves(columns, header)
    if len(before) != len(after) or not before:
        raise InputError(
            f"found {count(len(before), 'column')} for the state and {len(after)} for the next state. "
            "Use a header such as x1,x2,command,y1,y2."
        )
    labels = table.labels(command)
    is_heading = re.fullmatch(_ROLES["command"], labels[0], re.I) and labels.count(labels[0]) == 1
    if is_heading and not header:
        raise InputError(
            f"line {table.lines[0]}: is this a header or an example? "
            "Use a header such as x1,x2,command,y1,y2."
        )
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


def _require_remarks(worded: list[int], numeric: list[int], header: list[str]) -> None:
    """A column of words is left out as remarks, unless its heading is that of a slot."""
    stems = {_stem(header[column]) for column in numeric if header} - {""}
    for column in worded:
        if header and re.search("[0-9]", header[column]) and _stem(header[column]) in stems:
            raise InputError(f"column {column + 1}, {header[column]}, holds no numbers.")


def _stem(heading: str) -> str:
    return re.sub(r"[\W\d_]", "", heading)


def _halves(columns: list[int], header: list[str]) -> tuple[list[int], list[int]]:
    """The columns of the state and of the next state, slot by slot."""
    middle = len(columns) // 2
    if not header:
        return columns[:middle], columns[middle:]
    after = [column for column in columns if _NEXT.search(header[column])]
    before = [column for column in columns if column not in after]
    if len(before) != len(after):
        halves = columns[:middle], columns[middle:]
        first, second = (sorted(_stem(header[column]) for column in half) for half in halves)
        if after and first != second:  # x,y,z,x2,y2,z2 has its y on both sides
            return before, after
        before, after = halves
    before, after = _by_slot(before, header), _by_slot(after, header)
    stems = {re.sub(r"[\W_]", "", _NEXT.sub("", header[column])): column for column in after}
    twins = [stems.get(re.sub(r"[\W_]", "", header[column]), -1) for column in before]
    return before, twins if sorted(twins) == sorted(after) else after


def _by_slot(columns: list[int], header: list[str]) -> list[int]:
    labels = [header[column] for column in columns]
    if all(re.fullmatch(r"(.*[\W_])?[w-z]'?", label) for label in labels):  # coordinates
        return columns
    order = slot_order(labels) if columns else None
    return [columns[position] for position in order] if order else columns

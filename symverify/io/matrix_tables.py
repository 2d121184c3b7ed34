"""Operators in a table: one matrix, or one image list a row."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import is_permutation
from symverify.errors import InputError, count, listing
from symverify.io.conventions import DirectedMatrix
from symverify.io.labels import slot_numbers, slot_order
from symverify.io.tables import Table, is_number, read_table

_NAME_HEADING = re.compile(r"(names?|op(erator)?s?|gen(erator)?s?|moves?|commands?|actions?)", re.I)
_SLOT_LABEL = re.compile("[A-Z0-9]")
_SUMMARY = re.compile(r"(grand )?totals?|sums?|mean|average", re.I)
_SOURCE = re.compile(r"\s*(from|source|src)(?![a-z])", re.I)
_TARGET = re.compile(r"\s*(to|target|dst|dest|destination)(?![a-z])", re.I)
_CORNER = re.compile(
    rf"|slots?|labels?|index|rows?|unnamed.*|.*[/\\].*|{_NAME_HEADING.pattern}", re.I
)


@dataclass(frozen=True)
class _Grid:
    """Numbers, with the labels above and beside them, and the heading of the latter."""

    values: NDArray[np.float64]
    across: list[str] | None
    down: list[str] | None
    corner: str = ""


def read_matrix(text: str) -> NDArray[Any] | DirectedMatrix | dict[str, NDArray[Any]]:
    """One matrix or else image lists, in the order of the slots that the labels give."""
    grid = _grid(with_numeric_header(read_table(text)))
    if grid.across and len(set(grid.across)) < len(grid.across):
        raise InputError(f"the header {listing(grid.across)} repeats a label. Is it a row of data?")
    if grid.down and _SUMMARY.fullmatch(grid.down[-1]):
        raise InputError(f"the last row, {grid.down[-1]}, is not part of an operator. Remove it.")
    if _holds_image_lists(grid):
        return _image_lists(grid)
    grid = _without_counters(grid)
    height, width = grid.values.shape
    if height != width:
        raise InputError(
            f"the table has {count(height, 'row')} of {width}. An operator is square, "
            "apart from a header or an index that counts 0, 1, 2 or 1, 2, 3."
        )
    rows, columns = _matrix_order(grid)
    values, orientation = grid.values[np.ix_(rows, columns)], _orientation(grid)
    return DirectedMatrix(values, values.dtype.name, orientation) if orientation else values


def _orientation(grid: _Grid) -> str | None:
    """`row` if the labels call the rows sources or the columns targets, and `column` if the reverse.

    A corner such as `from/to` speaks of the rows and then of the columns.
    """
    of_rows, *of_columns = re.split(r"[/\\]", grid.corner, maxsplit=1)
    down, across = [of_rows, *(grid.down or [])], [*of_columns, *(grid.across or [])]
    by_row = any(map(_SOURCE.match, down)) or any(map(_TARGET.match, across))
    by_column = any(map(_SOURCE.match, across)) or any(map(_TARGET.match, down))
    return None if by_row == by_column else "row" if by_row else "column"


def with_numeric_header(table: Table) -> Table:
    """A first row such as `,0,1,2` or `name,1,2,3` is a header, though it holds numbers."""
    corner, *rest = table.rows[0]
    if table.header or len(table.rows) < 2 or not _CORNER.fullmatch(corner):
        return table
    if sorted(slot_numbers(rest) or [-1]) not in countings(len(rest)):
        return table
    if not corner and is_number(table.rows[1][0]):  # or else the first cell of data is missing
        index = sorted(slot_numbers([row[0] for row in table.rows[1:]]) or [-1])
        if index not in countings(len(index)):
            return table
    return Table(table.rows[0], table.rows[1:], table.lines[1:])


def countings(length: int) -> list[list[int]]:
    return [list(range(length)), list(range(1, length + 1))]


def _grid(table: Table) -> _Grid:
    header, width = table.header, len(table.rows[0])
    columns = list(range(width))
    while len(columns) > 1 and table.is_text(columns[-1]):  # remarks or names beside the numbers
        columns.pop()
    side = None
    if table.is_text(0) or (header and len(columns) > 1 and _CORNER.fullmatch(header[0])):
        side = columns.pop(0)
    for column in range(columns[-1] + 1 if columns else width, width):
        cells = [row[column] for row in table.rows]
        are_names = len(set(cells)) == len(cells) and all(re.fullmatch(r"\S+", c) for c in cells)
        if (header and _NAME_HEADING.fullmatch(header[column])) or (side is None and are_names):
            side = column
    if not columns:
        raise InputError("found no columns of numbers.")
    return _Grid(
        table.numbers(columns),
        header and [header[column] for column in columns],
        None if side is None else table.labels(side),
        header[side] if header and side is not None else "",
    )


def _holds_image_lists(grid: _Grid) -> bool:
    values, down = grid.values, grid.down
    height, width = values.shape
    permutes = is_permutation(values) or is_permutation(values - 1)
    if permutes and width > 2:
        return True
    if not down or not np.isin(values, np.arange(width + 1)).all():
        return False
    if _NAME_HEADING.fullmatch(grid.corner):
        return True
    if sorted(down) == sorted(grid.across or []) or all(map(_SLOT_LABEL.fullmatch, down)):
        return height != width and bool(values.max() > 1 or permutes) and not is_number(down[0])
    if height == width == 2 and permutes:
        raise InputError(
            "is this one matrix or two image lists? Head the first column `name` for image "
            "lists, or label the rows A and B for a matrix."
        )
    return permutes or (height != width and bool(values.max() > 1))


def _image_lists(grid: _Grid) -> NDArray[Any] | dict[str, NDArray[Any]]:
    order = slot_order(grid.across or [])
    _require_no_stray_labels(grid.across, order)
    images = grid.values[:, order or slice(None)].astype(np.intp)
    names = grid.down
    if not names or (all(map(is_number, names)) and slot_numbers(names) in countings(len(names))):
        return images
    if len(set(names)) < len(names):
        raise InputError(f"two rows have the same name, among {listing(names)}.")
    return dict(zip(names, images))


def _without_counters(grid: _Grid) -> _Grid:
    """Take off a first row or column of bare numbers that can only be a header or an index."""
    values = grid.values
    height, width = values.shape
    if height == width and not (grid.across or grid.down):
        both = width > 2 and _counts(values[0, 1:]) and _counts(values[1:, 0]) and values[0, -1] > 1
        return replace(grid, values=values[1:, 1:]) if both else grid
    if height == width + 1 and not grid.across and _counts(values[0]):
        return replace(grid, values=values[1:], down=grid.down and grid.down[1:])
    if width == height + 1 and not grid.down and _counts(values[:, 0]):
        index = [str(int(number)) for number in values[:, 0]]
        return _Grid(values[:, 1:], grid.across and grid.across[1:], index)
    return grid


def _counts(labels: NDArray[Any]) -> bool:
    return labels.tolist() in countings(len(labels))


def _matrix_order(grid: _Grid) -> tuple[list[int], list[int]]:
    """The rows and the columns, first slot first."""
    across, down = grid.across, grid.down
    natural = list(range(len(grid.values)))
    if across and down and sorted(across) == sorted(down):
        numbers = sorted(slot_numbers(down) or [-1])
        rows = (numbers in countings(len(down)) and slot_order(down)) or natural
        position = {label: column for column, label in enumerate(across)}
        return rows, [position[down[row]] for row in rows]
    return _order_of_each(across, down, natural)


def _order_of_each(
    across: list[str] | None, down: list[str] | None, natural: list[int]
) -> tuple[list[int], list[int]]:
    rows, columns = slot_order(down or []), slot_order(across or [])
    if rows and columns:
        return rows, columns
    _require_no_stray_labels(across, columns)
    _require_no_stray_labels(down, rows)
    if across and down and not (rows or columns) and set(across) & set(down):
        raise InputError(f"the rows ({listing(down)}) and columns ({listing(across)}) differ.")
    if (rows or columns or natural) != natural:
        labelled, other = ("rows", "columns") if rows else ("columns", "rows")
        raise InputError(
            f"the {labelled} are labelled {listing((down if rows else across) or [])}, but the "
            f"{other} do not say which slots they are. Label both, or put them in order."
        )
    return natural, natural


def _require_no_stray_labels(labels: list[str] | None, order: list[int] | None) -> None:
    """Labels that name slots, but for one that is empty or odd, must not go by position."""
    if order or not labels or len(labels) < 3:
        return
    short = [label for label in labels if len(label) == 1 or is_number(label)]
    numbers = slot_numbers(short) if len(short) == len(labels) - 1 else None
    if numbers and numbers != sorted(numbers):
        raise InputError(f"cannot tell which slots the labels {listing(labels)} stand for.")

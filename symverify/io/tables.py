"""Tables of text as pandas, NumPy and spreadsheets save them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symverify.errors import InputError, count, reading

_NUMBER = re.compile(
    r"[-+]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]+)?%?|nan|inf(inity)?)", re.I
)
_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-Ý/0_]+[!?]|#N/[AD]|#NV|Err:[0-9]+")  # a spreadsheet's
_MISSING = re.compile(r"n/a|n\.a\.|<?na>?|null|missing|#{3,}", re.I)
_BLANK = re.compile(r"none|error|[-–—?.]*", re.I)  # no number, though it may be a name
_COMMENT = re.compile(rf"(?!{_ERROR.pattern}|#[0-9]|#{{3,}}[,;|\t])#")


@dataclass(frozen=True)
class Table:
    """Rows of equal width, each with its line number, and the header above them if there is one."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]

    def is_text(self, column: int) -> bool:
        """Whether the column holds words, and not numbers or the marks of missing ones."""
        cells = {row[column] for row in self.rows}
        return not any(map(is_number, cells)) and not all(map(_is_placeholder, cells))

    def labels(self, column: int) -> list[str]:
        """The cells of a column of names, none of which may be missing."""
        for line, row in zip(self.lines, self.rows):
            if not row[column] or is_missing(row[column]) or row[column] in ("nan", "NaN"):
                raise InputError(f"line {line}, column {column + 1}: {row[column]!r} is no name.")
        return [row[column] for row in self.rows]

    def numbers(self, columns: list[int]) -> NDArray[np.float64]:
        cells = [row[column] for row in self.rows for column in columns]
        try:
            values = list(map(_number, cells))
        except ValueError:
            place = next(index for index, cell in enumerate(cells) if not is_number(cell))
            row, column = divmod(place, len(columns))
            raise InputError(
                f"line {self.lines[row]}, column {columns[column] + 1}: "
                f"{cells[place][:30]!r} is not a number."
            ) from None
        marked = "\n".join(cells)
        if "," in marked and "." in marked:
            raise InputError("the numbers use both . and , so the decimal mark is ambiguous.")
        return np.array(values).reshape(len(self.rows), len(columns))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether `cell` stands where a value was lost, as `#REF!` and `n/a` do."""
    return bool(_ERROR.fullmatch(cell) or _MISSING.fullmatch(cell))


def _is_placeholder(cell: str) -> bool:
    return is_missing(cell) or bool(_BLANK.fullmatch(cell))


def _number(cell: str) -> float:
    if "_" in cell:
        raise ValueError(cell)
    cell = cell.replace(",", ".")
    return float(cell[:-1] + "e-2") if cell.endswith("%") else float(cell)


def read_table(text: str, *, words: bool = False) -> Table:
    """Split `text` into cells, leaving out titles, comments, and empty rows and columns.

    The rows are those of numbers or, with `words`, all those of several cells, headers included.
    A row that might be data is never left out: it is kept, and its faults are errors.
    """
    lines = [
        (number, line.replace("−", "-"))
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"[^\s,;|\"]", line) and not re.fullmatch(r'"?sep=."?\s*', line, re.I)
    ]
    separator = _separator([line for _, line in lines if not _COMMENT.match(line.lstrip())], words)
    for number, line in lines:
        if separator and line.count('"') % 2 and not _COMMENT.match(line.lstrip()):
            raise InputError(
                f"line {number}: a quotation mark is left open. Keep a cell on one line."
            )
    rows = [(number, _cells(line, separator)) for number, line in lines]
    uncommented = [index for index, (_, cells) in enumerate(rows) if not _is_comment(cells)]
    data = [index for index in uncommented if _is_data(rows[index][1], words)]
    if not data:
        _refuse_missing([rows[index] for index in uncommented])
        raise InputError("found no rows of numbers.")
    # Notes may follow the table, but a row in the middle of it is never skipped.
    last = max([data[-1], *(i for i in uncommented if sum(map(bool, rows[i][1])) > 1)])
    usual = Counter(_width(rows[index][1]) for index in data).most_common(1)[0][0]
    first = next(i for i in uncommented if i == data[0] or _might_be_data(rows[i][1], usual))
    body = [rows[index] for index in uncommented if first <= index <= last]
    _refuse_missing([rows[i] for i in uncommented if words or not data[0] <= i <= data[-1]])
    _refuse_stray_data([rows[i] for i in uncommented if not first <= i <= last])
    widths = [_width(cells) for _, cells in body]
    width = Counter(widths).most_common(1)[0][0]
    for (number, _), found in zip(body, widths):
        if found != width:
            _refuse_missing([row for row in body if row[0] == number])
            raise InputError(f"line {number} has {count(found, 'cell')}, but others have {width}.")
    kept = [column for column in range(width) if any(cells[column] for _, cells in body)]
    header = _find_header(rows[:first], width, is_spaced=separator is None)
    return Table(
        header and [header[column] for column in kept],
        [[cells[column] for column in kept] for _, cells in body],
        [number for number, _ in body],
    )


def _width(cells: list[str]) -> int:
    return max((index for index, cell in enumerate(cells, 1) if cell), default=0)


def _is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(",".join(cells[:2])))


def _might_be_data(cells: list[str], width: int) -> bool:
    """Whether a row above the first row of numbers is as wide, and has a number of its own."""
    return _width(cells) == width and any(map(is_number, cells))


def _refuse_missing(rows: list[tuple[int, list[str]]]) -> None:
    for number, cells in rows:
        lost = {cell for cell in set(cells) if is_missing(cell)}
        for column, cell in enumerate(cells, 1):
            if cell in lost:
                raise InputError(f"line {number}, column {column}: {cell!r} marks a lost value.")


def _refuse_stray_data(rows: list[tuple[int, list[str]]]) -> None:
    """A row of numbers with other separators is a single cell, as a title or a note is."""
    for number, cells in rows:
        words = re.findall(r"[^\s,;|()\[\]]+", "".join(cells))
        if sum(map(bool, cells)) == 1 and len(words) > 1 and _is_data(words, words=False):
            raise InputError(
                f"line {number} looks like a row of numbers, but its separators differ from the "
                "table's. Make them alike, or start the line with #."
            )


def _separator(lines: list[str], words: bool) -> str | None:
    """The first candidate that the fullest rows all use. None means spaces."""
    sample = sorted(
        lines[:50] + lines[-50:],
        key=lambda line: -len(re.findall(r"[\t;|,]" if words else "[0-9]+", line)),
    )[:2]
    for candidate in "\t;|,":
        if sample and all(candidate in line for line in sample):
            decimal_commas = re.fullmatch(
                r"\s*(-?\d+(,[\de+-]+)?\s+)+-?\d+(,[\de+-]+)?\s*", sample[0]
            )
            return None if candidate == "," and decimal_commas else candidate
    return None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.replace("[", " ").replace("]", " ").split() or [""]
    cells = line.split(separator)
    if '"' in line:
        with reading("a table"):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str], words: bool) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = sum(map(is_number, filled))
    return len(filled) > 1 if words else numbers > len(filled) / 2


def _find_header(
    above: list[tuple[int, list[str]]], width: int, *, is_spaced: bool
) -> list[str] | None:
    """The header among the rows `above` the data: the last that is no comment, or the very last."""
    plain = [row for row in above if not _is_comment(row[1])]
    full = [number for number, cells in plain if sum(map(bool, cells)) >= max(3, width - 1)]
    if len(full) > 1 and not is_spaced:
        raise InputError(f"lines {full[-2]} and {full[-1]} both look like headers. Keep one.")
    return next(filter(None, (_header(row, width) for row in plain[-1:] + above[-1:])), None)


def _header(row: tuple[int, list[str]], width: int) -> list[str] | None:
    number, cells = row
    is_comment = _is_comment(cells)
    cells = [cells[0].lstrip("# "), *cells[1:]]
    if len(cells) == width + 1 and not cells[0] and cells[-1]:
        cells = cells[1:]
    if len(cells) == width - 1:
        cells = ["", *cells]
    fits = len(cells) >= width and sum(map(bool, cells)) >= max(2, width - 2)
    if fits and is_comment and all(map(is_number, cells[:width])):
        values = list(map(_number, cells[:width]))
        if values == sorted(set(values)):
            return cells[:width]
        if sorted(values) in (list(range(width)), list(range(1, width + 1))):
            raise InputError(f"line {number}: is this a header, or a row that is commented out?")
        return None
    return cells[:width] if fits else None

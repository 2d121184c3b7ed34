"""Tables of text as pandas, NumPy and spreadsheets save them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symverify.errors import InputError, count

_NUMBER = re.compile(
    r"[-+]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?%?|nan|inf(inity)?)", re.I
)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's error cell is no comment


@dataclass(frozen=True)
class Table:
    """Rows of equal width, each with its line number, and the header above them if there is one."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]

    def is_text(self, column: int) -> bool:
        return not any(is_number(row[column]) for row in self.rows)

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


def _number(cell: str) -> float:
    if "_" in cell:
        raise ValueError(cell)
    cell = cell.replace(",", ".")
    return float(cell[:-1] + "e-2") if cell.endswith("%") else float(cell)


def read_table(text: str, *, words: bool = False) -> Table:
    """Split `text` into cells, leaving out titles, comments, and empty rows and columns.

    The rows are those of numbers or, with `words`, all those of several cells, headers included.
    """
    lines = [
        (number, line.replace("−", "-"))
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"[^\s,;|\"]", line) and not re.fullmatch(r'"?sep=."?\s*', line, re.I)
    ]
    separator = _separator([line for _, line in lines if not _COMMENT.match(line.lstrip())], words)
    rows = [(number, _cells(line, separator)) for number, line in lines]
    data = [index for index, (_, cells) in enumerate(rows) if _is_data(cells, words)]
    if not data:
        raise InputError("found no rows of numbers.")
    # Notes may follow the table, but a row in the middle of it is never skipped.
    full = (i for i, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1)
    last = max([data[-1], *(i for i in full if not _COMMENT.match(rows[i][1][0]))])
    body = [row for row in rows[data[0] : last + 1] if not _COMMENT.match(row[1][0])]
    widths = [max(i + 1 for i, cell in enumerate(cells) if cell) for _, cells in body]
    width = Counter(widths).most_common(1)[0][0]
    for (number, _), found in zip(body, widths):
        if found != width:
            raise InputError(f"line {number} has {count(found, 'cell')}, but others have {width}.")
    kept = [column for column in range(width) if any(cells[column] for _, cells in body)]
    header = _header(rows[data[0] - 1][1], width) if data[0] else None
    return Table(
        header and [header[column] for column in kept],
        [[cells[column] for column in kept] for _, cells in body],
        [number for number, _ in body],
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
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str], words: bool) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = sum(map(is_number, filled))
    enough = len(filled) > 1 if words else numbers > len(filled) / 2
    return enough and not cells[0].startswith("#")


def _header(cells: list[str], width: int) -> list[str] | None:
    cells = [cells[0].lstrip("# "), *cells[1:]]
    if len(cells) == width + 1 and not cells[0] and cells[-1]:
        cells = cells[1:]
    if len(cells) == width - 1:
        cells = ["", *cells]
    fits = len(cells) >= width and sum(map(bool, cells)) >= max(2, width - 2)
    return cells[:width] if fits else None

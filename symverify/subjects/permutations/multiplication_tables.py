"""Reading a multiplication table, as word-problem data sets give it."""

from pathlib import Path
from typing import Any

import numpy as np

from symverify import limits
from symverify.algebra.permutations.images import Images
from symverify.errors import InputError, listing
from symverify.io.files import as_text, read_bytes
from symverify.io.formats import read_file
from symverify.io.tables import is_missing, read_table

EXTENSIONS = (".csv", ".tsv", ".json", ".npy", ".npz")
_SIZES = ("order", "size", "n")
_KEYS = {"table", "elements", "name", "title", "description", "identity", *_SIZES}


def read_multiplication_table(given: Any) -> tuple[Images, list[str]]:
    """The table in element numbers, and the elements' labels, from a file or an array."""
    if isinstance(given, Path):
        is_text = given.suffix.lower() in (".csv", ".tsv")
        given = (
            read_table(as_text(read_bytes(given)), words=True).rows
            if is_text
            else read_file(given)[0]
        )
    labels, stated = None, {}
    if isinstance(given, dict):
        if "table" in given and (unread := [key for key in given if key not in _KEYS]):
            raise InputError(f"beside `table` it holds {listing(unread)}, which is not read.")
        labels = given.get("elements")
        stated = {key: given[key] for key in _SIZES if isinstance(given.get(key), int)}
        given = next(iter(given.values())) if len(given) == 1 else given.get("table")
    table, labels = _table_in(np.array(_with_axes(given), object), labels)
    for key, size in stated.items():
        if size != len(table):
            raise InputError(f"{key} is {size}, but the table has {len(table)} elements.")
    return table, labels


def _with_axes(given: Any) -> Any:
    """A pandas table's own labels become a header and an index, as in its CSV."""
    if not hasattr(given, "itertuples"):
        return given
    has_index, has_header = (list(axis) != list(range(len(axis))) for axis in given.axes)
    if set(given.index) == set(given.columns):
        has_index = has_header = has_index or has_header
    rows = list(given.itertuples(index=has_index, name=None))
    corner = [""] if has_index else []
    return [(*corner, *given.columns), *rows] if has_header else rows


def _table_in(cells: Any, labels: Any) -> tuple[Images, list[str]]:
    if cells.ndim != 2 or not cells.size:
        raise InputError("expected a square table of products, alone or under the key `table`.")
    limits.require(len(cells) - 1, limits.TABLE_ELEMENTS, "elements")
    cells = np.vectorize(lambda cell: str(cell).removesuffix(".0"), [object])(cells)
    for lost in sorted(filter(is_missing, set(cells.flat))):
        row, column = np.argwhere(cells == lost)[0]
        raise InputError(f"the cell at [{row}, {column}], {lost!r}, marks a lost value.")
    if labels is not None:
        return _numbered(cells, [str(label) for label in np.ravel(np.array(labels, object))])
    has_corner = min(cells.shape) > 1 and cells[0, 0] not in (*cells[1:, 1:].flat, "0", "1", "e")
    if has_corner and sorted(cells[0, 1:]) == sorted(cells[1:, 0]):
        across = cells[0].tolist()
        return _numbered(
            cells[1:, [across.index(x, 1) for x in cells[1:, 0]]], cells[1:, 0].tolist()
        )
    if abs(cells.shape[0] - cells.shape[1]) == 1:
        tall = cells.shape[0] > cells.shape[1]
        return _numbered(
            cells[1:] if tall else cells[:, 1:], (cells[0] if tall else cells[:, 0]).tolist()
        )
    numbers = [str(number) for number in range(len(cells) + 1)]
    counting = numbers[:-1] if "0" in cells else numbers[1:]
    if set(cells.flat) <= set(counting):
        return _numbered(cells, counting)
    if cells[0].tolist() != cells[:, 0].tolist():
        raise InputError(
            f"the first row ({listing(cells[0])}) and column ({listing(cells[:, 0])}) do not name "
            "the same elements. Head the rows and columns alike, or number the elements."
        )
    return _numbered(cells, cells[0].tolist())


def _numbered(cells: Any, labels: list[str]) -> tuple[Images, list[str]]:
    if cells.shape != (len(labels), len(labels)) or len(set(labels)) < len(labels):
        raise InputError(
            f"a table of shape {cells.shape} does not fit {len(set(labels))} different elements."
        )
    number = {label: index for index, label in enumerate(labels)}
    if not set(cells.flat) <= set(number):
        number = {str(index): index for index in range(len(labels))}
    for row, column in np.argwhere(~np.vectorize(number.__contains__)(cells))[:1]:
        raise InputError(
            f"the product at [{row}, {column}], {cells[row, column][:30]!r}, is not an element."
        )
    return np.vectorize(number.get, [np.intp])(cells), labels

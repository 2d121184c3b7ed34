"""A table with one vector a row."""

from collections.abc import Callable
from typing import Any

from symverify.errors import InputError
from symverify.io.matrix_tables import countings, with_numeric_header
from symverify.io.tables import is_number, read_table


def read_vectors(text: str) -> Any:
    """The rows, under their labels if the first column has text or numbers them."""
    table = with_numeric_header(read_table(text))
    first, width = [row[0] for row in table.rows], len(table.rows[0])
    is_index = all(map(str.isdecimal, first)) and sorted(map(int, first)) in countings(len(first))
    if is_index or not all(map(is_number, first)):
        if len(set(first)) < len(first):
            raise InputError("two rows have the same label.")
        return dict(zip(table.labels(0), table.numbers(list(range(1, width)))))
    values = table.numbers(list(range(width)))
    has_header = not table.header and table.rows[0] == list(map(str, range(width))) and width > 2
    return values[1:] if has_header else values


VECTOR_READERS: dict[str, Callable[[str], Any]] = dict.fromkeys(
    (".csv", ".tsv", ".txt", ".dat"), read_vectors
)

"""Operators in text: JSON, cycle notation, GAP files and tables of numbers."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations import is_permutation
from symverify.errors import InputError, count, listing
from symverify.tables import read_table

_PERMUTATION = r"(?:\([\d\s,]*\)[\s*]*)+"
_ITEM = re.compile(
    rf"(?:(?P<name>[^\s:=;,()\[\]]+)[ \t]*(?::=|=|:)\s*)?(?:Permutation[ \t]*)?"
    rf"(?:(?P<cycles>{_PERMUTATION})|(?P<images>\(?\[[\d\s,]+\]\)?))"
)
_GENERATOR_LIST = re.compile(r"(?:\w+\s*:=\s*\[|Group\s*\(\s*\[?)\s*([A-Za-z][\w\s,]*)[\])]")
_NESTED_LIST = re.compile(r"\w+\s*:=\s*\[\s*\[[\d\s,\[\]]*\]")
_GAP_SYNTAX = re.compile(r"\w+\s*:=|\b(?:Size|Order|Group|PermutationGroup|Gen)\b|[\s;,()\[\]]")


def read_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise InputError(f"a name appears twice among {listing(name for name, _ in pairs)}.")
        return mapping

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except RecursionError:
        raise InputError("the JSON nests too deeply.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"this is cut off or not JSON ({error}).") from None
    if isinstance(document, dict) and isinstance(document.get("generators"), dict | list):
        generators = document["generators"]
        names = document.get("generator_names")
        names = names if isinstance(names, list) else []
        if isinstance(generators, list) and len(set(map(str, names))) == len(generators):
            return dict(zip(map(str, names), generators))
        if isinstance(generators, dict) or document.keys() & {"central_state", "name"}:
            return generators
    return document


def read_text(text: str) -> Any:
    """Permutations, one to a line or as GAP statements, or else a table of numbers."""
    code = re.sub(r"(#|//).*|\\\r?\n|^gap>", "", text, flags=re.M)
    if not re.search(r"^[^\n]*?(\(\s*\d+[\s,]+\d|\(\)|[:=]\s*\[\s*\d)", code, re.M):
        return read_matrix(text)
    title, _, rest = code.lstrip().partition("\n")
    code = _NESTED_LIST.sub("", code if re.search(r"[=\[]|\(\s*[\d)]", title) else rest)
    # A line break ends a permutation, except in GAP statements, which end with a semicolon.
    statements = re.search(r":=[^;]*;|Group\s*\(", code)
    code = code if statements else re.sub(r"\)[ \t\r]*\n", ");\n", code)
    found: dict[str, Any] = {}
    for number, item in enumerate(_ITEM.finditer(code), 1):
        if (name := item["name"] or f"op{number}") in found:
            raise InputError(f"two operators are called {name}.")
        found[name] = item["cycles"] or [int(n[:18]) for n in re.findall(r"\d+", item["images"])]
    lists = [re.findall(r"\w+", names) for names in _GENERATOR_LIST.findall(code)]
    if stray := _GAP_SYNTAX.sub(" ", _GENERATOR_LIST.sub("", _ITEM.sub("", code))).split():
        raise InputError(
            f"did not expect {stray[0][:30]!r}. Write one permutation a line, as a = (1,2)(3,4)."
        )
    chosen = [names for names in lists if set(names) & set(found)]
    if any(names != chosen[0] or not set(names) <= set(found) for names in chosen):
        raise InputError("its lists of generators differ, or name one that is not defined.")
    return {name: found[name] for name in chosen[0]} if chosen else found


def read_matrix(text: str) -> NDArray[Any]:
    """One matrix, without any header or index column, or else one image list a row."""
    table = read_table(text)
    rows, width = table.rows, len(table.rows[0])
    first_column = [row[0] for row in rows]
    labelled = table.is_text(0)
    while width > 1 and table.is_text(width - 1):  # remarks beside the matrix
        width -= 1
    if table.header and labelled and sorted(table.header[1:width]) == sorted(first_column):
        return table.numbers([table.header.index(label, 1) for label in first_column])
    if not first_column[0] and len(rows) == width and first_column[1] in ("0", "1"):
        # pandas writes an empty corner, then 0, 1, 2, ...
        rows[0][0] = "0"
        return _without_labels(table.numbers(list(range(width))), rows=1, columns=1)
    values = table.numbers(list(range(labelled, width)))
    height, width = values.shape
    if width > 2 and is_permutation(values):
        return values.astype(np.intp)
    if height == width:
        corner = int(width > 2 and _counts(values[0, 1:]) and _counts(values[1:, 0]))
        return values[corner:, corner:]
    if abs(height - width) == 1:
        return _without_labels(values, rows=height > width, columns=width > height)
    raise InputError(f"the table has {count(height, 'row')} of {width}; an operator is square.")


def _counts(labels: NDArray[Any]) -> bool:
    return labels[0] in (0, 1) and bool((np.diff(labels) == 1).all()) and labels[-1] > 1


def _without_labels(values: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    rows, columns = int(rows), int(columns)
    for labels in [values[0, columns:]] * rows + [values[rows:, 0]] * columns:
        if labels[0] not in (0, 1) or (np.diff(labels) != 1).any():
            raise InputError(
                f"the table has {count(len(values), 'row')} of {values.shape[1]}. An operator is "
                "square, apart from a header or an index that counts 0, 1, 2 or 1, 2, 3."
            )
    return values[rows:, columns:]


TEXT_READERS: dict[str, Callable[[str], Any]] = {
    ".json": read_json,
    **dict.fromkeys((".csv", ".tsv"), read_matrix),
    **dict.fromkeys((".txt", ".gap", ".g", ".dat", ""), read_text),
    **dict.fromkeys((".m", ".mag", ".magma", ".sage"), read_text),
    **{f".m{number}": read_text for number in range(1, 10)},
}
"""The reader of the decoded text of a file, by its lower-case extension."""

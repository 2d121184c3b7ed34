"""What a file holds: tensors, cycles and mappings of them. Only plain forms of text are read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .ledger import Json, Skipped
from .maps import is_permutation
from .tensors import (
    Tensor,
    nested_tensor,
    npy_tensor,
    npz_tensors,
    safetensors_tensors,
    unique_keys,
)

CYCLES = r"(?:\( *(?:[0-9]+(?:(?: *, *| +)[0-9]+)* *)?\) *)+"
_CYCLE_LINE = re.compile(rf"(?:([A-Za-z][A-Za-z0-9_]*) *= *)?({CYCLES})")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WRAPPER = re.compile(r"(?:^|(?<=\.))(?:module|_orig_mod)\.")


@dataclass(frozen=True)
class Saved:
    """A trained model or an exported executor, with what its file says about it."""

    description: Json
    tensors: dict[str, Tensor]


def content_of(extension: str, data: bytes) -> Any:
    if extension == ".npy":
        return npy_tensor(data)
    if extension == ".npz":
        return npz_tensors(data)
    if extension == ".safetensors":
        tensors, metadata = safetensors_tensors(data)
        if "symverify" in metadata:
            return Saved(json.loads(metadata["symverify"]), tensors)
        return tensors
    if extension == ".json":
        return _generators_in(json.loads(data.decode("utf-8-sig"), object_pairs_hook=unique_keys))
    if extension in (".csv", ".tsv", ".txt"):
        lines = [line.strip() for line in data.decode("utf-8-sig").split("\n") if line.strip()]
        return _cycle_lines(lines) if b"(" in data else _plain_table(lines)
    raise Skipped("this checker does not read that format")


def selected(content: Any, key: str) -> Any:
    """The item whose dotted path is `key` or alone ends with it, or else those below `key`."""
    items, key = unique_keys(list(_by_path(content, ""))), _WRAPPER.sub("", key)
    found = [key] if key in items else [path for path in items if path.endswith(f".{key}")]
    if len(found) == 1:
        return items[found[0]]
    below = {path: item for path, item in items.items() if f".{key}." in f".{path}"}
    if found or not below:
        raise Skipped(f"{key!r} does not name one item in it")
    return below


def _by_path(content: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if isinstance(content, dict):
        for key, item in content.items():
            path = prefix + _WRAPPER.sub("", key)
            yield path, item
            yield from _by_path(item, f"{path}.")


def stated_degrees(items: Json) -> dict[str, int]:
    """The keys that give the number of slots, which cycles alone do not show."""
    keys = ("degree", "slots", "n", "num_slots", "n_slots")
    return {key: items[key] for key in keys if isinstance(items.get(key), int)}


def _generators_in(document: Any) -> Any:
    """A group's own JSON keeps its operators under `generators`."""
    generators = document.get("generators") if isinstance(document, dict) else None
    if isinstance(generators, list):
        if isinstance(names := document.get("generator_names"), list):
            generators = unique_keys(list(zip(map(str, names), generators, strict=True)))
        elif document.keys() & {"central_state", "name"}:
            return generators
    return generators | stated_degrees(document) if isinstance(generators, dict) else document


def _cycle_lines(lines: list[str]) -> Json:
    pairs = []
    for number, line in enumerate(lines, 1):
        if not (found := _CYCLE_LINE.fullmatch(line)):
            raise Skipped("it is not plain cycles, one permutation to a line")
        pairs.append((found[1] or f"op{number}", found[2]))
    return unique_keys(pairs)


def _plain_table(lines: list[str]) -> Tensor:
    """One image list to a row, or one square matrix. No row or column may look like labels."""
    cells = [[cell.strip() for cell in line.split("," if "," in line else None)] for line in lines]
    if all(_DECIMAL.fullmatch(cell) for row in cells for cell in row):
        rows: list[list[Any]] = [list(map(float, row)) for row in cells]
        if len(rows[0]) > 2 and all(map(is_permutation, rows)):
            return nested_tensor([list(map(int, row)) for row in rows])
        counting = any(x >= 2 and x.is_integer() for x in (rows[0][-1], rows[-1][0]))
        if len(rows) == len(rows[0]) and not counting:
            return nested_tensor(rows)
    raise Skipped("it is not a plain table of numbers without labels")

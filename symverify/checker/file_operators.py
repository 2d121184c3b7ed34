"""The operators in a file's content, under a report's settings."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from .emitted import Emitted, Logits, network_logits
from .file_contents import CYCLES, Saved, selected, stated_degrees
from .ledger import Json, Skipped
from .maps import Map, inverse, is_permutation
from .subject import COMPLEX, Matrix, chunks, dense, transposed
from .tensors import Tensor, nested_tensor

_MOST_SLOTS = 65_535
_WIDTHS = ["bfloat16", "float16", "float32", "float64"]


@dataclass(frozen=True)
class Found:
    """One operator, acting on columns. It has no `name` if its file gives it none."""

    name: str | None
    dtype: str
    value: Map | Matrix | Emitted


def common_dtype(dtypes: Iterable[str]) -> str:
    """A format that holds all of them. Neither 16-bit format holds the other."""
    floats = set(dtypes) - {"exact"}
    if any(dtype.startswith(COMPLEX) for dtype in floats):
        return COMPLEX + common_dtype(dtype.removeprefix(COMPLEX) for dtype in floats)
    if len(floats) > 1:
        return max("float32", *floats, key=_WIDTHS.index)
    return floats.pop() if floats else "exact"


def operators_in(content: Any, settings: Json) -> tuple[list[Found], dict[str, Tensor]]:
    """The operators, and a recurrent network's start and readout."""
    if settings["model"]:
        raise Skipped("its operators come from Python code, which this checker never runs")
    if settings.get("embeddings"):
        raise Skipped(
            "its matrices were fitted to a table, and this checker does not fit them again"
        )
    if settings["key"]:
        content = selected(content, settings["key"])
    if isinstance(content, Saved):
        return _saved(content, settings), {}
    if settings["controller"]:
        return _as_asked(*_of_network(content), settings), {}
    if settings["kind"] == "recurrent":
        keys = ("transitions", "start", "readout")
        parts = {key: nested_tensor(selected(content, key)) for key in keys}
        dtype = common_dtype(part.dtype for part in parts.values())
        moves = parts.pop("transitions")
        moves = replace(moves, code="f") if moves.whole else moves
        return [replace(found, dtype=dtype) for found in _stack(moves, settings)], parts
    if isinstance(content, dict):
        return _by_name(*_without_numbers(content), settings), {}
    if isinstance(content, str):
        content = [content]
    if isinstance(content, list) and any(isinstance(item, str) for item in content):
        named = _by_name({str(number): item for number, item in enumerate(content)}, 0, settings)
        return [replace(found, name=None) for found in named], {}
    return _stack(nested_tensor(content), settings), {}


def _without_numbers(items: Json) -> tuple[Json, int]:
    """The operators and their stated degree, or 0. A lone mapping is unwrapped."""
    kept = {
        name: item
        for name, item in items.items()
        if not isinstance(item, int | float) and getattr(item, "shape", None) != ()
    }
    only = next(iter(kept.values())) if len(kept) == 1 else None
    degree = max(stated_degrees(items).values(), default=0)
    return _without_numbers(only) if isinstance(only, dict) else (kept, degree)


def _by_name(items: Json, degree: int, settings: Json) -> list[Found]:
    if any(re.search(r"(^|\.)(weight|bias)$", name) for name in items):
        raise Skipped("it holds weights, and the report does not say of what network")
    if settings["kind"] == "matrix" and set(items) in ({"real", "imag"}, {"re", "im"}):
        raise Skipped("it holds real and imaginary parts apart")
    cycles = _from_cycles(
        {name: item for name, item in items.items() if isinstance(item, str)}, degree
    )
    found = []
    for name, item in items.items():
        if name in cycles:
            found.append(Found(name, "exact", cycles[name]))
            continue
        stack = _stack(nested_tensor(item), settings)
        if len(stack) > 1:
            if len(items) > 1:
                raise Skipped(f"{name} is a stack of operators among other items")
            return stack
        found.append(replace(stack[0], name=name))
    return found


def _from_cycles(texts: dict[str, str], degree: int) -> dict[str, Map]:
    """Points count from 1 unless a 0 appears in some permutation."""
    if not all(re.fullmatch(CYCLES, text) for text in texts.values()):
        raise Skipped("it holds text that is not plain cycles")
    points = [int(point) for text in texts.values() for point in re.findall(r"\d+", text)]
    first = 0 if 0 in points else 1
    if (slots := max(degree, max(points, default=first) + 1 - first)) > _MOST_SLOTS:
        raise Skipped("it is too large")
    found = {}
    for name, text in texts.items():
        cycles = [[int(x) - first for x in re.findall(r"\d+", part)] for part in text.split(")")]
        moves = {a: b for cycle in cycles for a, b in zip(cycle, cycle[1:] + cycle[:1])}
        if len(moves) < sum(map(len, cycles)):
            raise Skipped(f"the cycles of {name} overlap")
        found[name] = tuple(moves.get(slot, slot) for slot in range(slots))
    return found


def _stack(tensor: Tensor, settings: Json) -> list[Found]:
    if settings["axis"] is not None:
        axes = list(range(len(tensor.shape)))
        tensor = tensor.with_axes([axes.pop(settings["axis"]), *axes])
    shape, rows = tensor.shape, chunks(list(tensor.values()), tensor.shape[-1])
    if not settings["logits"] and _are_image_lists(tensor, rows, settings["kind"]):
        return _from_image_lists(rows, settings)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise Skipped(f"the shape {shape} is not that of square matrices")
    matrices = chunks(rows, shape[-1])
    if settings["logits"]:
        logits = [(matrix, 0.0, None) for matrix in matrices]
        return _as_asked(logits, tensor.dtype, settings)
    if settings["orientation"] == "row":
        matrices = list(map(transposed, matrices))
    return [Found(None, tensor.dtype, matrix) for matrix in matrices]


def _are_image_lists(tensor: Tensor, rows: Matrix, kind: str) -> bool:
    """Whole numbers in a square are a matrix, unless only image lists could hold them."""
    if len(tensor.shape) != 2 or not tensor.whole:
        return len(tensor.shape) == 1
    if len(rows) != len(rows[0]):
        return True
    if kind == "matrix":
        return False
    if kind == "function":
        return max(map(max, rows)) > 1
    return len(rows) != 2 and all(is_permutation([int(x - min(r)) for x in r]) for r in rows)


def _from_image_lists(rows: Matrix, settings: Json) -> list[Found]:
    slots, entries = len(rows[0]), {x for row in rows for x in row}
    first = 1 if slots in entries and 0 not in entries else 0
    if not entries <= set(range(first, first + slots)):
        raise Skipped("an image list names a slot that is not there")
    lists = [tuple(int(x) - first for x in row) for row in rows]
    if settings["orientation"] == "column":
        return [Found(None, "exact", images) for images in lists]
    if all(map(is_permutation, lists)):
        return [Found(None, "exact", inverse(images)) for images in lists]
    return [Found(None, "float32", transposed(dense(images))) for images in lists]


def _saved(saved: Saved, settings: Json) -> list[Found]:
    description = saved.description
    if description["version"] != 1 or description["format"] not in ("model", "executor"):
        raise Skipped("this checker does not read that version of the format")
    if description["format"] == "model":
        logits, dtype = _of_network(saved.tensors)
        constraint, turned = description["constraint"], settings["orientation"] == "row"
        found = [Found(None, dtype, Emitted(*each, dtype, constraint, turned)) for each in logits]
    else:
        images = saved.tensors["images"]
        rows = chunks(list(images.values()), images.shape[-1])
        found = [Found(None, "exact", tuple(row)) for row in rows]
    return [replace(f, name=str(name)) for f, name in zip(found, description["names"], strict=True)]


def _of_network(weights: dict[str, Tensor]) -> tuple[Iterable[Logits], str]:
    """The logits and the format of the weights, taken in their order as a Linear/ReLU stack."""
    rest, layers = dict(weights), []
    (dtype,) = {tensor.dtype for tensor in weights.values()}
    for name in [name for name in weights if name.endswith("weight")]:
        height, width = weights[name].shape
        weight = chunks(list(rest.pop(name).values()), width)
        bias = rest.pop(name.removesuffix("weight") + "bias", None)
        layers.append((weight, list(bias.values()) if bias else [0.0] * height))
    if rest or math.isqrt(len(layers[-1][1])) ** 2 != len(layers[-1][1]):
        raise Skipped("these are not the weights of a Linear/ReLU stack that emits operators")
    if any(len(after[0][0]) != len(before[1]) for before, after in pairwise(layers)):
        raise Skipped("its layers do not fit each other in the order of their names")
    return network_logits(layers, dtype), dtype


def _as_asked(logits: Iterable[Logits], dtype: str, settings: Json) -> list[Found]:
    """The softmaxes name their axis in the file. The other constraints follow the orientation."""
    constraint, turned = settings["constraint"], settings["orientation"] == "row"
    if turned and constraint in ("sinkhorn", "hard"):
        logits, turned = [(transposed(m), error, origin) for m, error, origin in logits], False
    return [Found(None, dtype, Emitted(*each, dtype, constraint, turned)) for each in logits]

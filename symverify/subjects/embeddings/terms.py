"""The embeddings' operations as data: the terms that their own code builds from its inputs."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from symverify.subjects.embeddings.geometry import Linear, Logarithmic, Space
from symverify.subjects.embeddings.single import single_space

Row = list[str | int]


@dataclass(frozen=True)
class Terms:
    """Each of `rows` is an operator and the numbers of earlier rows, and no two are alike.

    `["number", p, q]` is p/q, in decimal strings. `["input", i, axis]` is a coordinate of argument
    i, where a number is a vector of one coordinate. `operations` gives the row for each coordinate
    of each result, as far as the last that is not zero. `sha256` is of those two as a JSON list.
    """

    rows: list[Row]
    operations: dict[str, list[int]]
    sha256: str


def _binary(name: str) -> Callable[["_Term", Any], "_Term"]:
    return lambda left, right: _Term(name, left, right)


def _reflected(name: str) -> Callable[["_Term", Any], "_Term"]:
    return lambda right, left: _Term(name, left, right)


class _Term:
    """A real, or a condition on reals, whose value is not known. Code cannot branch on one."""

    def __init__(self, name: str, *operands: Any) -> None:
        self.name, self.operands = name, operands

    __add__, __sub__, __mul__, __truediv__ = map(_binary, "+-*/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = map(_reflected, "+-*/")
    __lt__, __le__, __gt__, __ge__ = map(_binary, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_binary, ("=", "!="))  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> "_Term":
        return _Term("-", 0, self)

    def __bool__(self) -> bool:
        raise TypeError("an embedding chooses between values with `where`, not with `if`")


def terms_of(dim: int, scale: float) -> Terms:
    """Run each operation that a law mentions once, on inputs of which nothing is known."""
    space = Space(
        single_space(dim, object).vector,
        lambda *operands: _Term("if", *operands),
        lambda x: _Term("log", x),
        lambda x: _Term("exp", x),
    )
    linear, logarithmic = Linear(space, scale), Logarithmic(space, scale)
    number = _Term("input", 0, 0)
    left, right = (
        space.vector(0, *(_Term("input", argument, axis) for axis in range(dim)))
        for argument in range(2)
    )
    results = {
        "encode_linear": linear.encode(number),
        "add": linear.add(left, right),
        "subtract": linear.subtract(left, right),
        "decode": linear.decode(left),
        "encode_logarithmic": logarithmic.encode(number),
        "multiply": logarithmic.multiply(left, right),
        "divide": logarithmic.divide(left, right),
    }
    numbers: dict[tuple[str | int, ...], int] = {}
    operations = {
        name: [_number_of(value, numbers) for value in _coordinates(result)]
        for name, result in results.items()
    }
    rows = list(map(list, numbers))
    digest = hashlib.sha256(json.dumps([rows, operations], sort_keys=True).encode()).hexdigest()
    return Terms(rows, operations, digest)


def _coordinates(result: Any) -> list[Any]:
    values: list[Any] = np.asarray(result, object).ravel().tolist()
    while values and not isinstance(values[-1], _Term) and values[-1] == 0:
        values.pop()
    return values


def _number_of(value: Any, numbers: dict[tuple[str | int, ...], int]) -> int:
    """The row of `value`, which is added to `numbers` after its operands if it is new."""
    row: tuple[str | int, ...]
    if not isinstance(value, _Term):
        is_real = math.isfinite(value)
        row = (
            ("number", *map(str, Fraction(value).as_integer_ratio())) if is_real else ("undefined",)
        )
    elif value.name == "input":
        row = (value.name, *value.operands)
    else:
        row = (value.name, *(_number_of(operand, numbers) for operand in value.operands))
    return numbers.setdefault(row, len(numbers))

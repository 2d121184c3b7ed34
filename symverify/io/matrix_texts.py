"""Real and complex matrices in text: plain grids, JSON, and nested lists as GAP or Python write them."""

import ast
import cmath
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from symverify.errors import InputError, reading
from symverify.io.arrays import Array, as_array
from symverify.io.conventions import ActingOnRows
from symverify.io.text_formats import TEXT_READERS, read_json

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_QUARTER_TURNS = {1: 1.0, 2: -1.0, 4: 1j}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "E": lambda n: _QUARTER_TURNS.get(n) or cmath.exp(2j * cmath.pi / n),
    **dict.fromkeys(("Sqrt", "ER", "sqrt"), cmath.sqrt),
}
_PARTS = (("real", "imag"), ("re", "im"))
_HALF = re.compile(r"[._](imag|im)$")
_ROUNDING = 2.0**-46  # that a sum of some dozens of roots of unity may leave
_NESTED = re.compile(r"\[\s*\[")
_GAP = re.compile(r":=|Group\s*\(|\bE\(")
_GAP_EXTENSIONS = (".gap", ".g")


def _entry(cell: str) -> complex:
    if "_" in cell:
        raise ValueError(cell)
    return complex(
        re.sub(r"[iI](?=\)?$)", "j", re.sub(r"(?<=\d)\s*([-+])\s*", r"\1", cell.strip()))
    )


def _narrowed(values: Any, rounding: float = 0) -> Any:
    return values if np.abs(values.imag).max(initial=0) > rounding else values.real


def _grid(text: str) -> Any:
    """A square of bare numbers, all of which are entries. None if the text is anything else."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("# ")]
    for separator in (",", ";", "\t", None):
        rows = [line.split(separator) for line in lines]
        if rows and all(len(row) == len(rows) for row in rows):
            with suppress(ValueError):
                return _narrowed(np.array([list(map(_entry, row)) for row in rows]))
    return None


def _number(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() | complex() as value):
            return value * 1.0
        case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](_number(operand))
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](_number(left), _number(right))
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_number(argument))
    raise InputError(
        f"{ast.unparse(node)[:40]} is not an entry. Use numbers, + - * / ^, E(n) and Sqrt(x)."
    )


def _nested(node: ast.expr, named: Mapping[str, Any]) -> Any:
    match node:
        case ast.List(items):
            return [_nested(item, named) for item in items]
        case ast.Name(name) if name in named:
            return named[name]
    return _number(node)


def _script(text: str) -> dict[str, Any]:
    """Matrices under their names, which a last `Group(...)` or list may repeat. Nothing is run."""
    code = re.sub(r"#.*|\\\n|gap>", "", text).replace(":=", "=").replace("^", "**")
    statements = (" ".join(part.split()) for part in code.split(";"))
    found: dict[str, Any] = {}
    with reading("a list of matrices"):
        body = ast.parse("\n".join(statements) if ";" in code else code.strip()).body
        for statement in body:
            match statement:
                case ast.Assign([ast.Name(name)], value) if name not in found:
                    pass
                case ast.Expr(value):
                    name = f"op{len(found) + 1}"
                case _:
                    raise InputError(f"{ast.unparse(statement)[:40]} is not a new matrix.")
            match value:
                case ast.Call(ast.Name("Group"), items, []):
                    value = items[0] if len(items) == 1 else ast.List(items)
            listed = [x.id for x in getattr(value, "elts", [value]) if isinstance(x, ast.Name)]
            values = _narrowed(np.array(_nested(value, found), complex), _ROUNDING)
            if not listed:
                found[name] = values
            elif (
                sorted(listed) != sorted(found)
                or len(listed) != values.size // found[listed[0]].size
            ):
                raise InputError(f"{ast.unparse(statement)[:40]} must list each named matrix once.")
            else:
                found = {name: found[name] for name in listed}
    return found


def with_complex(value: Any) -> Any:
    """`value`, with each pair of `real` and `imag` parts and each entry such as "1+2j" made a number."""
    if isinstance(value, Mapping):
        for real, imaginary in _PARTS:
            if value.keys() == {real, imaginary}:
                return _of_parts(as_array(value[real]), as_array(value[imaginary]))
        if halves := [key for key in value if _HALF.search(str(key))]:
            raise InputError(
                f"{halves[0]} looks like half of a complex matrix. "
                "Save complex numbers, or nest `real` and `imag` under its name."
            )
        items = {key: with_complex(item) for key, item in value.items()}
        return value if all(items[key] is value[key] for key in value) else items
    if isinstance(value, list) and value and all(isinstance(row, list | dict) for row in value):
        return [_row(row) if isinstance(row, list) else with_complex(row) for row in value]
    return value


def _row(cells: list[Any]) -> Any:
    if any(isinstance(cell, list) for cell in cells):
        return with_complex(cells)
    with reading("a row of numbers"):
        return [_entry(cell) if isinstance(cell, str) else with_complex(cell) for cell in cells]


def _of_parts(real: Array, imaginary: Array) -> Any:
    if real.values.shape != imaginary.values.shape:
        raise InputError("the real and imaginary parts differ in shape.")
    values = real.values + np.complex64(1j) * imaginary.values
    return values if values.ndim else complex(values)


def _reader(extension: str, usual: Callable[[str], Any]) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        code = re.sub("#.*", "", text)
        if _NESTED.search(code):
            if _GAP.search(code) or extension in _GAP_EXTENSIONS:
                return ActingOnRows(_script(text))
            return _script(text)
        if (grid := _grid(text)) is not None:
            return grid
        found = usual(text)
        rows = list(found.values()) if isinstance(found, dict) else []
        if rows and all(getattr(row, "shape", None) == (len(rows),) for row in rows):
            raise InputError(
                "is this one matrix or an image list in each row? "
                "Remove the labels from a matrix, or write permutations as cycles."
            )
        return found

    return usual if usual is read_json else read


MATRIX_READERS = {extension: _reader(extension, read) for extension, read in TEXT_READERS.items()}
"""As `TEXT_READERS`, but nested lists and squares of numbers are always matrices."""

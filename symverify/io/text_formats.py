"""Which reader takes which text file of operators."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

_SCRIPT_SIGN = re.compile(
    r"\(\s*\d+[\s,]+\d|\(\)|:=|[:=]\s*\[\s*[\[\d]|\w\(\s*\[|Permutation\(|Group\s*[(<]"
    r"|^[ \t]*(gap>|sage:|>>>|\[[\s\[]{0,200}\d+,)",
    re.M,
)


def _read(module: str, function: str, text: str, **settings: str) -> Any:
    """A reader is imported only for a file that needs it, since commands start faster so."""
    return getattr(import_module(f"symverify.io.{module}"), function)(text, **settings)


read_json = partial(_read, "json_files", "read_json")
read_matrix = partial(_read, "matrix_tables", "read_matrix")
read_meataxe = partial(_read, "meataxe", "read_meataxe")
read_script = partial(_read, "scripts", "read_script")


def read_text(text: str) -> Any:
    """Permutations, one to a line, in a script or as MeatAxe text; or else a table of numbers."""
    code = re.sub(r"(#|//).*", "", text)
    if _read("meataxe", "looks_like_meataxe", code):
        return read_meataxe(text)
    return read_script(text) if _SCRIPT_SIGN.search(code) else read_matrix(text)


TEXT_READERS: dict[str, Callable[[str], Any]] = {
    ".json": read_json,
    **dict.fromkeys((".csv", ".tsv"), read_matrix),
    **dict.fromkeys((".txt", ".gap", ".g", ".dat", ""), read_text),
    **dict.fromkeys((".m", ".mag", ".magma"), read_script),
    ".sage": partial(read_script, system="sage"),
    **{f".m{number}": partial(read_meataxe, lone_name=f"m{number}") for number in range(1, 10)},
    **{f".g{number}": read_script for number in range(1, 10)},
}
"""The reader of the decoded text of a file, by its lower-case extension."""

"""Which reader takes which text file of operators."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from symverify.io.json_files import read_json
from symverify.io.matrix_tables import read_matrix
from symverify.io.meataxe import looks_like_meataxe, read_meataxe
from symverify.io.scripts import read_script

_SCRIPT_SIGN = re.compile(
    r"\(\s*\d+[\s,]+\d|\(\)|:=|[:=]\s*\[\s*[\[\d]|\w\(\s*\[|Permutation\(|Group\s*[(<]"
    r"|^[ \t]*(gap>|sage:|>>>|\[[\s\[]{0,200}\d+,)",
    re.M,
)


def read_text(text: str) -> Any:
    """Permutations, one to a line, in a script or as MeatAxe text; or else a table of numbers."""
    code = re.sub(r"(#|//).*", "", text)
    if looks_like_meataxe(code):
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

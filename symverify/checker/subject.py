"""The operators that a report is about, decoded."""

import base64
import hashlib
import math
import struct
from dataclasses import dataclass
from typing import Any

from .ledger import Json, need
from .maps import Map

Matrix = list[list[float]]


@dataclass(frozen=True)
class Subject:
    """`stored` holds image lists if `exact`, else matrices. `images` are the report's own snaps."""

    report: Json
    settings: Json
    slots: int
    exact: bool
    stored: list[Any]
    images: dict[str, Map]

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @property
    def dtype(self) -> str:
        """The format in which the operators run."""
        stored = self.report["stored"]["dtype"].replace("exact", "float32")
        return str(self.settings["dtype"] or stored)

    def matrices(self) -> list[Matrix]:
        if not self.exact:
            return self.stored
        return [[[float(i == j) for j in row] for i in range(self.slots)] for row in self.stored]


def decode(report: Json) -> Subject:
    stored, n = report["stored"], report["slots"]
    dtype, data = stored["dtype"], base64.b64decode(stored["base64"])
    digest = hashlib.sha256(f"{dtype} {stored['shape']} ".encode() + data).hexdigest()
    need(digest == stored["sha256"], "the stored operators do not match their digest")
    images = {operator["name"]: tuple(operator["images"]) for operator in report["operators"]}
    count = report["mixing"]["count"] if report["mixing"] else len(images) or stored["shape"][0]
    exact = dtype == "exact"
    need(stored["shape"] == ([count, n] if exact else [count, n, n]), "the shapes disagree")
    code = {"exact": "<i", "float64": "<d"}.get(dtype, "<f")
    flat = [x for (x,) in struct.iter_unpack(code, data)]
    need(len(flat) == math.prod(stored["shape"]) > 0, "the stored operators are cut off")
    need(all(map(math.isfinite, flat)), "a stored entry is not finite")
    rows = _chunks(flat, n)
    return Subject(
        report, report["settings"], n, exact, rows if exact else _chunks(rows, n), images
    )


def _chunks(items: list[Any], size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]

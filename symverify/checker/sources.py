"""Confirming that a report is about given files."""

import ast
import hashlib
import io
import json
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .ledger import Ledger, Skipped, need
from .maps import inverse
from .subject import Subject

_NAN = b"\xff" * 8


def check_sources(subject: Subject, files: Sequence[Path], ledger: Ledger) -> None:
    contents = [path.read_bytes() for path in files]
    digests = [hashlib.sha256(data).hexdigest() for data in contents]
    need(digests == [s["sha256"] for s in subject.report["inputs"]], "it is about other files")
    settings = subject.settings
    try:
        if settings["controller"] or settings["model"] or settings["logits"] or settings["axis"]:
            raise Skipped
        named = zip((path.name.lower() for path in files), contents)
        held = _packed(array for name, data in named for array in _arrays_in(name, data))
    except Skipped:
        ledger.notes.append("the files match by SHA-256; this checker cannot read their operators")
        return
    turned, place = settings["orientation"] == "row", 0
    for number, operator in enumerate(subject.stored, 1):
        if subject.exact:
            wanted = _packed([inverse(operator) if turned else operator])
        else:
            wanted = _packed(zip(*operator) if turned else operator)
        # The next operator usually follows at once, which keeps the search linear.
        place = max(held.find(wanted, place, place + 2 * len(wanted)), 0) or held.find(wanted)
        need(place >= 0, f"operator {number} is not in them")


def _packed(arrays: Iterable[Iterable[float]]) -> bytes:
    """Each value as a float64 after a NaN. No operator holds those, so matches are aligned."""
    values = [x + 0.0 for array in arrays for x in array]
    return _NAN + _NAN.join(map(struct.Struct("<d").pack, values)) + _NAN


def _arrays_in(name: str, data: bytes) -> Iterator[Sequence[float]]:
    """The flat arrays in a file, for the formats that the standard library can read."""
    if name.endswith(".npz"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        for member in archive.namelist():
            yield from _arrays_in(member, archive.read(member))
    elif name.endswith(".npy") and data[6] == 1:
        start = 10 + int.from_bytes(data[8:10], "little")
        header = ast.literal_eval(data[10:start].decode("latin-1"))
        code = {"f2": "e", "f4": "f", "f8": "d"}.get(header["descr"][1:])
        if header["fortran_order"] or not code:
            raise Skipped
        yield [x for (x,) in struct.iter_unpack(header["descr"][0] + code, data[start:])]
    elif name.endswith(".safetensors"):
        start = 8 + int.from_bytes(data[:8], "little")
        entries = json.loads(data[8:start])
        if "symverify" in entries.pop("__metadata__", {}):
            raise Skipped
        for entry in entries.values():
            if not (code := {"F16": "<e", "F32": "<f", "F64": "<d"}.get(entry["dtype"])):
                raise Skipped
            first, last = (start + offset for offset in entry["data_offsets"])
            yield [x for (x,) in struct.iter_unpack(code, data[first:last])]
    elif name.endswith(".json") and b"(" not in data:
        numbers = re.findall(rb'"(?:[^"\\]|\\.)*"|(-?[\d.][\d.eE+-]*)', data)
        yield [float(number) for number in numbers if number]
    else:
        raise Skipped

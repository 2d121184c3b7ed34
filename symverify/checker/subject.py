"""The operators that a report is about, decoded, and its settings."""

import base64
import hashlib
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .ledger import Json, Ledger, Skipped, Watched, need
from .maps import Map

Matrix = list[list[float]]
T = TypeVar("T")

EXACT_KINDS = ("snap", "machine")  # of the claims that give exact operators
MOST_ENTRIES = 2**26  # about 2 GB as Python's numbers
COMPLEX = "complex "  # before the format of an array whose last axis has the two parts
DEFAULT_SETTINGS: Json = {
    "kind": "permutation",
    "orientation": "column",
    "controller": None,
    "model": None,
    "constraint": "column",
    "logits": False,
    "key": None,
    "axis": None,
    "names": [],
    "snap_tolerance": 0.01,
    "mass_tolerance": 1e-5,
    "relations_only": False,
    "interval_system": False,
    "depth": None,
    "tolerance": 0.01,
    "dtype": None,
    "command_noise": None,
}
_MIXERS = ("stochastic", "doubly-stochastic")
_SNAP_CLAIMS = {"recurrent": "FollowsMachine", "matrix": "NearRepresentation"}
_CHOICES = {
    "kind": ("permutation", "signed", "function", "recurrent", "matrix", *_MIXERS),
    "orientation": ("column", "row"),
    "constraint": ("column", "row", "sinkhorn", "hard"),
    "dtype": (None, "float64", "float32", "tf32", "bfloat16", "float16"),
    **dict.fromkeys(("logits", "relations_only", "interval_system"), (False, True)),
}
_ENCODINGS = {"exact": "<i", "float64": "<d", "float32": "<f", "bfloat16": "<f", "float16": "<f"}


@dataclass(frozen=True)
class Subject:
    """`stored` holds image lists if `exact`, else matrices. `images` are the report's own snaps.

    `ends` are the entries of a recurrent network's start and readout. `in_files` has each operator
    as `--operators` gave it, once those are read. A module has no `stored`, `ends` or `slots`.
    """

    report: Json
    settings: Watched
    slots: int
    exact: bool
    stored: list[Any]
    images: dict[str, Map]
    ends: dict[str, list[float]]
    ledger: Ledger
    in_files: list[Any] = field(default_factory=list)
    _known: dict[Any, Any] = field(default_factory=dict)

    def once(self, compute: Callable[["Subject"], T]) -> T:
        if compute not in self._known:
            self._known[compute] = compute(self)
        known: T = self._known[compute]
        return known

    def claim_of(self, name: str) -> Json | None:
        """The report's claim with that type of theorem."""
        return next((c for c in self.report["claims"] if c["theorem"]["type"] == name), None)

    @property
    def snapped(self) -> bool:
        """Whether the report says that `images` stand for the operators."""
        claim = self.claim_of(_SNAP_CLAIMS.get(self.kind, "Snaps"))
        return claim is not None and claim["verdict"] == "proved"

    @property
    def names(self) -> list[str]:
        """Of the stored operators, if the report gives them."""
        return list(self.report["names"] if self.kind == "matrix" else self.images)

    @property
    def is_complex(self) -> bool:
        return bool(self.report["stored"]["dtype"].startswith(COMPLEX))

    @property
    def has_only_residuals(self) -> bool:
        """Whether matrices in any basis are held to the relations as stored, with no snap."""
        may = self.kind == "matrix" and self.settings["relations_only"]
        return bool(may and self.claim_of("NearRepresentation") is None)

    @property
    def is_module(self) -> bool:
        return self.report["stored"] is None

    @property
    def has_given_machine(self) -> bool:
        """Whether the report says that a sequence model's machine is the user's."""
        return self.kind == "recurrent" and self.claim_of("Matches") is not None

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @property
    def mixes(self) -> bool:
        return self.kind in _MIXERS

    @property
    def dtype(self) -> str:
        """The format in which the operators run. Of a module's own, only its claim tells."""
        if self.is_module:
            claim = self.claim_of("Matches") or self.claim_of("Tracks") or {}
            return str(self.settings["dtype"] or claim["theorem"]["dtype"])
        stored = self.report["stored"]["dtype"].removeprefix(COMPLEX).replace("exact", "float32")
        return str(self.settings["dtype"] or stored)

    def departs(self, setting: str) -> bool:
        """Whether a setting is not at its default."""
        return bool(self.settings[setting] != DEFAULT_SETTINGS[setting])

    def matrices(self) -> list[Matrix]:
        return list(map(dense, self.stored)) if self.exact else self.stored


def decode(report: Json, ledger: Ledger) -> Subject:
    stored, n, settings = report["stored"], report["slots"], _settings(report["settings"])
    images = {operator["name"]: tuple(operator["images"]) for operator in report["operators"]}
    if stored is None:
        need(settings["kind"] == "recurrent" and n == 0, "the stored operators are missing")
        need(len(images) == len(report["operators"]), "two operators have one name")
        return Subject(report, settings, 0, False, [], images, {}, ledger)
    mixing = report.get("mixing")
    count = mixing["count"] if mixing else len(images) or stored["shape"][0]
    exact = stored["dtype"] == "exact"
    rows = chunks(entries_of(stored, may_be_complex=settings["kind"] == "matrix"), n)
    shape = [count, n, n, 2] if stored["dtype"].startswith(COMPLEX) else [count, n, n]
    need(stored["shape"] == ([count, n] if exact else shape), "the shapes disagree")
    need(len(images) == len(report["operators"]), "two operators have one name")
    ends = {name: entries_of(end) for name, end in report.get("stored_ends", {}).items()}
    operators = rows if exact else chunks(rows, n)
    return Subject(report, settings, n, exact, operators, images, ends, ledger)


def _settings(given: Json) -> Watched:
    settings = DEFAULT_SETTINGS | given
    for key, choices in _CHOICES.items():
        need(settings[key] in choices, f"the setting {key} is malformed")
    for key in ("snap_tolerance", "mass_tolerance", "tolerance"):
        need(0 <= settings[key] < math.inf, f"the setting {key} is malformed")
    depth = settings["depth"]
    need(depth is None or (type(depth) is int and depth >= 0), "the setting depth is malformed")
    return Watched(settings)


def entries_of(
    stored: Json, *, must_be_finite: bool = True, may_be_complex: bool = False
) -> list[Any]:
    dtype, data = stored["dtype"], base64.b64decode(stored["base64"], validate=True)
    digest = hashlib.sha256(f"{dtype} {stored['shape']} ".encode() + data).hexdigest()
    need(digest == stored["sha256"], "the stored operators do not match their digest")
    real = dtype.removeprefix(COMPLEX) if may_be_complex else dtype
    flat = [x for (x,) in struct.iter_unpack(_ENCODINGS[real], data)]
    need(len(flat) == math.prod(stored["shape"]) > 0, "the stored operators are cut off")
    need(not must_be_finite or all(map(math.isfinite, flat)), "a stored entry is not finite")
    return flat if real == dtype else paired(flat)


def paired(parts: Sequence[float]) -> list[Any]:
    return list(map(complex, parts[::2], parts[1::2]))


def are_below(numbers: Sequence[int], limit: float) -> bool:
    return len(numbers) > 0 and all(type(x) is int and 0 <= x < limit for x in numbers)


def chunks(items: list[Any], size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def dense(images: Sequence[int]) -> Matrix:
    if len(images) ** 2 > MOST_ENTRIES:
        raise Skipped("the operators are too large to hold as matrices")
    return [[1.0 if i == image else 0.0 for image in images] for i in range(len(images))]


def transposed(matrix: Matrix) -> Matrix:
    return list(map(list, zip(*matrix)))

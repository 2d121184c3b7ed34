"""The report: what was checked, what was found, and the evidence."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from symverify.algebra.words.action import Action
from symverify.claims.claim import Claim, Verdict, worst
from symverify.errors import InputError, blaming
from symverify.io.files import PathLike, as_text, read_bytes, write_atomically
from symverify.operators.approval import Identity
from symverify.operators.operator_set import Source
from symverify.operators.stored import Stored
from symverify.subjects.permutations.drift.prove import Drift
from symverify.subjects.sequences.tracking import Tracking

if TYPE_CHECKING:
    from sympy.combinatorics import Permutation


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class OperatorRecord(Record):
    """An operator's nearest exact operator. It stands for the operator only if the snap is proved."""

    name: str
    images: list[int]
    leak: float
    margin: float | None


class Specification(Record):
    """What was asked. Relations, definitions and claims use the operators' names."""

    name: str | None = None
    binding: dict[str, str] = {}
    generators: list[str] = []
    relations: list[str] = []
    standard: list[list[int]] | None = None
    definitions: dict[str, str] = {}
    claims: list[str] = []
    left_out: list[str] = []
    approved: Identity | None = None


class GroupRecord(Record):
    """The generated group. The sum over each orbit is conserved, and no other linear sum is."""

    order: str
    name: str | None
    orbits: list[list[int]]


class MonoidRecord(Record):
    """The generated monoid, with its identity. `reset_word` sends every slot to one slot."""

    order: str | None
    is_group: bool
    reset_word: str | None


class Residuals(Record):
    """How far one matrix's column and row sums are from 1, and its least entry."""

    name: str
    index: int
    columns: float
    rows: float
    least: float


class Mixing(Record):
    """The largest residuals of stochastic matrices, and bounds on any product of `depth` of them.

    `mass` bounds the change in the total. The 1-norm grows by a factor of at most `1 + gain`, and
    the max norm by `1 + max_norm_gain`.
    """

    count: int
    columns: float
    rows: float
    depth: int
    mass: float
    gain: float
    max_norm_gain: float
    worst: list[Residuals]


class Report(Record):
    """The result of a verification."""

    schema_version: Literal[1] = 1
    verdict: Verdict
    scope: list[str] = []
    title: str
    subject: Literal["operators", "module", "embeddings", "intervals", "map"] = "operators"
    notes: list[str] = []
    claims: list[Claim]
    group: GroupRecord | None = None
    monoid: MonoidRecord | None = None
    mixing: Mixing | None = None
    tracking: Tracking | None = None
    safe_depth: int | None = None
    drift: Drift | None = None
    slots: int | None = None
    operators: list[OperatorRecord] = []
    specification: Specification = Field(default_factory=Specification)
    inputs: list[Source] = []
    stored: Stored | None = None
    stored_ends: dict[str, Stored] = {}
    conventions: dict[str, str] = {}
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    times: dict[str, Any] = {}

    _obligations: list[Any] | None = PrivateAttr(None)

    def __bool__(self) -> bool:
        """True only if everything is proved, so that `assert verify(...)` cannot pass by mistake."""
        return self.verdict == "proved"

    def __str__(self) -> str:
        from symverify.render.terminal import summary

        return summary(self).plain

    def __repr__(self) -> str:
        return f"<Report on {self.title}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from symverify.render.html import framed

        return framed(self)

    def claims_of(self, kind: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind == kind]

    @property
    def _snaps(self) -> list[Claim]:
        return self.claims_of("snap") or self.claims_of("machine")

    @property
    def is_exact(self) -> bool:
        """Whether `operators` are proved to stand for the stored ones."""
        return worst(self._snaps) == "proved"

    @property
    def action(self) -> Action:
        """The snapped operators. Raises `InputError` unless the snap is proved."""
        if not self.is_exact:
            cause = f" {self._snaps[0].detail}" if self._snaps else ""
            raise InputError(f"{self.title} has no exact operators.{cause}")
        names = tuple(operator.name for operator in self.operators)
        return Action(names, np.array([operator.images for operator in self.operators], np.intp))

    @property
    def permutations(self) -> dict[str, Permutation]:
        """The snapped operators as SymPy permutations."""
        return self.action.to_sympy()

    def save(self, path: PathLike) -> None:
        """Write the report in the format that the extension of `path` names."""
        from symverify.render.formats import renderer_for

        write_atomically(path, renderer_for(path)(self))


def load_report(path: PathLike) -> Report:
    """Read a JSON report. This checks its form; `symverify check` checks its truth."""
    with blaming(path):
        try:
            return Report.model_validate_json(as_text(read_bytes(Path(path))))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise InputError(f"this is not a version 1 report ({where}: {first['msg']}).") from None

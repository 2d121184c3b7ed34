"""What is asked of a kind of operator, and what it answers with."""

from dataclasses import dataclass, field
from typing import Required, TypedDict

from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.word import Relation, Word, spell
from symverify.claims.claim import Claim
from symverify.operators.stored import Stored
from symverify.render.report import (
    GroupRecord,
    Mixing,
    MonoidRecord,
    OperatorRecord,
    Specification,
)
from symverify.subjects.permutations.drift.prove import Drift
from symverify.subjects.sequences.tracking import Tracking


@dataclass(frozen=True)
class Request:
    """`presentation` is `written` with the operators' names, which the rest also uses."""

    written: Presentation | None = None
    presentation: Presentation | None = None
    binding: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Word] = field(default_factory=dict)
    claims: list[Relation] = field(default_factory=list)

    @property
    def relations(self) -> tuple[Relation, ...]:
        return self.presentation.relations if self.presentation else ()

    def record(self, left_out: list[str]) -> Specification:
        given = self.presentation or Presentation((), ())
        defining = None if given.complete else given.standard
        return Specification(
            name=given.name,
            binding=self.binding,
            generators=list(given.generators),
            relations=list(map(str, given.relations)),
            standard=defining.images.tolist() if defining else None,
            definitions={name: spell(word) for name, word in self.definitions.items()},
            claims=list(map(str, self.claims)),
            left_out=left_out,
        )


class Findings(TypedDict, total=False):
    """The fields of a `Report` that a kind fills."""

    claims: Required[list[Claim]]
    notes: list[str]
    operators: list[OperatorRecord]
    group: GroupRecord | None
    monoid: MonoidRecord | None
    mixing: Mixing
    tracking: Tracking | None
    safe_depth: int
    drift: Drift
    stored_ends: dict[str, Stored]

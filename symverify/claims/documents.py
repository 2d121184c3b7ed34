"""Claims as JSON. The theorem and the evidence are the data; the sentences are rendered from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from symverify.claims.claim import About, Certificate, Claim, Statement, Verdict
from symverify.errors import Reason


class ClaimDocument(BaseModel):
    """A claim. `theorem` has a `type` and that statement's fields, and `evidence` its certificate's."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    kind: str
    about: About
    verdict: Verdict
    statement: str
    detail: str
    reason: Reason | None = None
    theorem: dict[str, Any]
    rests_on: list[str] = []
    assumes: list[str] = []
    evidence: dict[str, Any]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def statement_types(base: type[Statement] = Statement) -> Iterator[type[Statement]]:
    """Those of the subjects that have been imported."""
    for subclass in base.__subclasses__():
        if not subclass.__name__.startswith("_"):
            yield subclass
        yield from statement_types(subclass)


def to_documents(claims: Sequence[Claim]) -> list[dict[str, Any]]:
    kinds = {claim.kind for claim in claims}
    return [
        {
            "kind": claim.kind,
            "about": claim.about,
            "verdict": claim.verdict,
            "statement": claim.statement,
            "detail": claim.detail,
            "reason": claim.reason,
            "theorem": {"type": type(claim.theorem).__name__, **vars(claim.theorem)},
            "rests_on": [kind for kind in claim.theorem.rests_on if kind in kinds],
            "assumes": list(claim.theorem.assumes),
            "evidence": claim.evidence,
        }
        for claim in claims
    ]


def from_documents(documents: Any) -> list[Claim]:
    """Raises `ValueError` with the cause. Claims that are already made pass through."""
    if not isinstance(documents, list):
        raise ValueError("they are not a list")
    types = {kind.__name__: kind for kind in statement_types()}
    return [item if isinstance(item, Claim) else _claim(item, types) for item in documents]


def _claim(item: Any, types: dict[str, type[Statement]]) -> Claim:
    document = ClaimDocument.model_validate(item)
    given = dict(document.theorem)
    name = str(given.pop("type", None))
    if name not in types or not _fits(types[name], given):
        raise ValueError(f"'{document.statement[:80]}' has no theorem that is known")
    theorem: Statement = _adapter(types[name]).validate_python(given)
    certificate: Certificate | None = None
    if document.evidence:
        fitting = [kind for kind in theorem.certificates if _fits(kind, document.evidence)]
        if not fitting:
            raise ValueError(f"the evidence does not fit '{document.statement[:80]}'")
        certificate = _adapter(fitting[0]).validate_python(document.evidence)
    return Claim(theorem, document.verdict, document.detail, certificate, document.reason)


def _fits(kind: type[Any], given: dict[str, Any]) -> bool:
    required, allowed = _names_of(kind)
    return required <= given.keys() <= allowed


def _field_names(kind: type[Any]) -> tuple[set[str], set[str]]:
    required = {f.name for f in fields(kind) if f.default is f.default_factory is MISSING}
    return required, {field.name for field in fields(kind)}


_names_of: Callable[[Any], tuple[set[str], set[str]]] = cache(_field_names)

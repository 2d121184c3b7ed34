"""The report: what was checked, what was found, and the evidence. Each subject adds its findings."""

import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    computed_field,
)

from symverify.claims.claim import Claim, Verdict, require_premises, worst
from symverify.claims.documents import ClaimDocument, from_documents, to_documents
from symverify.errors import count, listing
from symverify.io.files import PathLike, Source, write_atomically
from symverify.numerics.accumulation import NO_LIMIT
from symverify.render.formats import renderer_for
from symverify.render.page import Page
from symverify.version import __version__

if TYPE_CHECKING:
    from symverify.solver.smt import Prover

_LONGEST_CONDITION = 200
_version = cache(version)

Claims = Annotated[
    list[Claim],
    PlainValidator(from_documents, json_schema_input_type=list[ClaimDocument]),
    PlainSerializer(to_documents, return_type=list[Any]),
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Report(Record):
    """The result of a verification."""

    depth_unit: ClassVar[str] = "command"

    schema_version: Literal[2] = 2
    verdict: Verdict
    title: str
    subject: str
    notes: list[str] = []
    claims: Claims
    inputs: list[Source] = []
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    times: dict[str, Any] = {}

    _obligations: list[Any] | None = PrivateAttr(None)

    @classmethod
    def of(cls, prover: "Prover", claims: list[Claim], **fields: Any) -> Self:
        """A report on `claims`, stamped with the versions in use and the time that they took."""
        require_premises(claims)
        versions = {
            "symverify": __version__,
            "python": sys.version.split()[0],
            "numpy": sys.modules["numpy"].__version__,
            "torch": _version("torch"),
            "z3": prover.version,
        }
        times = {
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(time.monotonic() - prover.meter.started, 3),
        }
        report = cls(verdict=worst(claims), claims=claims, versions=versions, times=times, **fields)
        report._obligations = prover.discharged
        return report

    def __bool__(self) -> bool:
        """True only if everything is proved, so that `assert verify(...)` cannot pass by mistake."""
        return self.verdict == "proved"

    def __str__(self) -> str:
        return self.text()

    def text(self, *, verbose: bool = False) -> str:
        """The summary that `print` shows. Routine claims that hold are one line, unless `verbose`."""
        from symverify.render.terminal import summary

        return summary(self.page(), verbose=verbose).plain

    def __repr__(self) -> str:
        return f"<Report on {self.title}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from symverify.render.html import framed

        return framed(self.page())

    @property
    def worded_claims(self) -> list[Claim]:
        """The claims as people are shown them, in the subject's own words."""
        return self.claims

    def claims_of(self, kind: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind == kind]

    def save(self, path: PathLike) -> None:
        """Write the report in the format that the extension of `path` names."""
        write_atomically(path, renderer_for(path)(self.page()))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scope(self) -> list[str]:
        """What the verdict covers and assumes, in the phrases that go beside it in every headline."""
        return [
            *depth_limit(self.proved_depth if self else None, self.depth_unit),
            *self.conditions,
        ]

    @property
    def proved_depth(self) -> int | None:
        """The most commands or tokens that are proved, for a subject that runs them."""
        return None

    @property
    def conditions(self) -> list[str]:
        """The scope, apart from the depth."""
        most = _LONGEST_CONDITION
        return [text if len(text) <= most else f"{text[:most]}..." for text in self._conditions()]

    def _conditions(self) -> Iterator[str]:
        """Each subject says what it was held to. These say what was left of the input."""
        if unused := self.settings.get("unused_hyper_parameters"):
            yield f"assuming that {listing(unused, 4)} of the checkpoint do not affect the model"
        if not (prefix := self.settings.get("weights", "state_dict")).endswith("state_dict"):
            yield f"only the network under {prefix} was built"
        if key := self.settings.get("key"):
            yield f"only {key} was read"

    def page(self) -> Page:
        """What the renderers show. Each subject adds its own facts and figures."""
        return Page(
            title=self.title,
            heading=self.title,
            verdict=self.verdict,
            claims=self.worded_claims,
            scope=self.scope,
            notes=self.notes,
            inputs=[(source.name, source.sha256) for source in self.inputs],
            tables={"Settings": self.settings, "Versions": self.versions},
            document=self.model_dump,
            obligations=self._obligations,
        )


def depth_limit(safe_depth: int | None, unit: str) -> list[str]:
    if safe_depth is None or safe_depth >= NO_LIMIT:
        return []
    return [f"for up to {count(safe_depth, unit)}"]

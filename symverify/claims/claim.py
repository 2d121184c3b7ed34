"""Statements, certificates, and the claims that join them to a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Literal, dataclass_transform

from symverify.errors import Inconsistent, NoPremise, OutOfBudget, Reason

Verdict = Literal["proved", "refuted", "unknown"]
About = Literal["exact", "stored", "executed"]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Frozen:
    """Each subclass is a frozen dataclass. They share these methods, which are slow to generate."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"


class Certificate(_Frozen):
    """What a search found, as values that JSON can hold: the means to check a proof, or a witness."""

    def as_dict(self) -> dict[str, Any]:
        """Its fields, without the optional ones that it lacks."""
        found = ((f, getattr(self, f.name)) for f in fields(self))
        return {f.name: value for f, value in found if value is not None or f.default is MISSING}


class Statement(_Frozen):
    """One theorem about a report's subject. `str` gives its sentence.

    It is proved only if the report's claims of the kinds in `rests_on` are. Its claims carry one of
    the `certificates`, or none. `remedy` says what to do about a refutation.
    """

    kind: ClassVar[str]
    about: ClassVar[About]
    rests_on: ClassVar[tuple[str, ...]] = ()
    certificates: ClassVar[tuple[type[Certificate], ...]] = ()
    remedy: ClassVar[str] = ""

    @property
    def assumes(self) -> tuple[str, ...]:
        return ()

    def proved(self, detail: str = "", certificate: Certificate | None = None) -> "Claim":
        return Claim(self, "proved", detail, certificate)

    def refuted(self, detail: str, witness: Certificate | None = None) -> "Claim":
        """The `witness` has been replayed on the real object."""
        return Claim(self, "refuted", detail, witness)

    def unknown(
        self, why: OutOfBudget, detail: str = "", certificate: Certificate | None = None
    ) -> "Claim":
        """`detail`, if given, replaces the message of `why`."""
        text = detail or str(why)
        return Claim(self, "unknown", text[:1].upper() + text[1:], certificate, why.reason)


@dataclass(frozen=True)
class Claim:
    """A theorem and its verdict. `detail` explains it, and `reason` says why it is unknown."""

    theorem: Statement
    verdict: Verdict
    detail: str = ""
    certificate: Certificate | None = None
    reason: Reason | None = None

    def __post_init__(self) -> None:
        if self.certificate and not isinstance(self.certificate, self.theorem.certificates):
            raise Inconsistent(f"{type(self.theorem).__name__} takes no {type(self.certificate)}.")

    @property
    def kind(self) -> str:
        return self.theorem.kind

    @property
    def about(self) -> About:
        return self.theorem.about

    @property
    def statement(self) -> str:
        return str(self.theorem)

    @property
    def evidence(self) -> dict[str, Any]:
        return self.certificate.as_dict() if self.certificate else {}

    def why_unknown(self, message: str) -> OutOfBudget:
        """The error for a job that cannot go on without this claim."""
        return OutOfBudget.because(self.reason, message)


def no_snap() -> NoPremise:
    return NoPremise("this rests on exact operators, and none were proved.")


def worst(claims: Iterable[Claim]) -> Verdict:
    """Refuted if any claim is, proved only if there are claims and all of them are."""
    verdicts = {claim.verdict for claim in claims}
    return "refuted" if "refuted" in verdicts else "proved" if verdicts == {"proved"} else "unknown"


def require_premises(claims: Sequence[Claim]) -> None:
    """No claim may be proved while one that it rests on is not."""
    failed = {claim.kind for claim in claims if claim.verdict != "proved"}
    for claim in claims if failed else ():
        if claim.verdict == "proved" and (premises := failed.intersection(claim.theorem.rests_on)):
            raise Inconsistent(f"'{claim.statement}' was proved without its {min(premises)}.")

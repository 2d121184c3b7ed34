"""Claims and their verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Verdict = Literal["proved", "refuted", "unknown"]
About = Literal["exact", "stored", "executed"]


@dataclass(frozen=True)
class Claim:
    """A statement, its verdict, the reason in plain words, and the evidence for rechecking it."""

    kind: str
    about: About
    verdict: Verdict
    statement: str
    detail: str
    evidence: dict[str, Any]


@dataclass(frozen=True)
class Question:
    """A statement that awaits its verdict."""

    kind: str
    about: About
    statement: str

    def proved(self, detail: str = "", **evidence: Any) -> Claim:
        return Claim(self.kind, self.about, "proved", self.statement, detail, evidence)

    def refuted(self, detail: str, **evidence: Any) -> Claim:
        """`evidence` holds a witness that has been replayed on the real object."""
        return Claim(self.kind, self.about, "refuted", self.statement, detail, evidence)

    def unknown(self, reason: object, **evidence: Any) -> Claim:
        text = str(reason)
        text = text[:1].upper() + text[1:]
        return Claim(self.kind, self.about, "unknown", self.statement, text, evidence)


NO_SNAP = "This rests on exact operators, and none were proved."


def worst(claims: Iterable[Claim]) -> Verdict:
    """Refuted if any claim is, proved only if there are claims and all of them are."""
    verdicts = {claim.verdict for claim in claims}
    return "refuted" if "refuted" in verdicts else "proved" if verdicts == {"proved"} else "unknown"

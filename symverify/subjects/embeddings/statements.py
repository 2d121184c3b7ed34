"""The laws of the embeddings, and their certificates."""

from typing import Literal

from symverify.claims.claim import Certificate, Statement

LawName = Literal[
    "linear", "add", "subtract", "decode", "magnitude", "sign", "zero", "multiply", "divide"
]
_SENTENCES: dict[LawName, str] = {
    "linear": "e(a) + e(b) = e(a + b)",
    "add": "adding the embeddings of a and b gives that of a + b",
    "subtract": "subtracting the embedding of b from that of a gives that of a - b",
    "decode": "decoding e(a) gives a",
    "magnitude": "the log magnitudes of non-zero a and b add up to that of a*b",
    "sign": "multiplying gives the sign of a*b",
    "zero": "multiplying sets the zero mask exactly when a*b = 0",
    "multiply": "multiplying the embeddings of a and b gives that of a*b",
    "divide": "dividing the embedding of a*b by that of non-zero b gives that of a",
}


class Axioms(Certificate):
    axioms: list[str]


class Numbers(Certificate):
    a: float
    b: float


class Law(Statement):
    kind, about, certificates = "law", "exact", (Axioms, Numbers)

    name: LawName

    @property
    def assumes(self) -> tuple[str, ...]:
        return ("the embeddings compute in real arithmetic",)

    def __str__(self) -> str:
        return _SENTENCES[self.name]

"""The theorems about recurrent networks, and their certificates."""

from typing import Any

from symverify.claims.claim import Certificate, Statement

_ONE_PRODUCT = ("each step is one matrix product, whose sums may be taken in any order",)


class Enclosure(Certificate):
    """Cones that hold the hidden states, up to the safe depth. docs/kinds.md gives the layout.

    Each of the `stages` is a count of single steps, then the steps and rounds of a leap, or zeros.
    `numbers` are encoded as the report's `stored` is.
    """

    stages: list[list[int]]
    numbers: dict[str, Any]


class FollowsMachine(Statement):
    """Up to the safe depth, which is enough to take every transition, the outputs are the machine's."""

    kind, about = "machine", "executed"
    certificates = (Enclosure,)

    @property
    def assumes(self) -> tuple[str, ...]:
        return _ONE_PRODUCT

    def __str__(self) -> str:
        return "the outputs follow a finite machine"


class FailingWord(Certificate):
    word: list[int]


class Tracks(Statement):
    """A `depth` of None stands for every length."""

    kind, about, rests_on = "drift", "executed", ("machine",)
    certificates = (FailingWord,)
    remedy = "Train on longer words, or use a wider format."

    depth: int | None
    dtype: str

    @property
    def assumes(self) -> tuple[str, ...]:
        return _ONE_PRODUCT

    def __str__(self) -> str:
        span = "number of" if self.depth is None else f"{self.depth:,}"
        return f"after any {span} commands in {self.dtype}, the network's output is the machine's"

"""The report on a recurrent network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from symverify.operators.approval import Identity
from symverify.operators.stored import Stored
from symverify.subjects.permutations.findings import AlgebraicReport


@dataclass(frozen=True)
class Tracking:
    """The machine's `outputs` by state, from state 0, and the shortest failing word that was found."""

    dtype: str
    outputs: list[int]
    safe_depth: int
    failing_word: list[int] | None


class SequenceReport(AlgebraicReport):
    """`stored` holds the transitions, and `operators` are those of the machine."""

    tracking: Tracking | None = None
    stored_ends: dict[str, Stored]

    def identity(self, sha256: str) -> Identity | None:
        found = super().identity(sha256)
        return replace(found, outputs=self.tracking.outputs) if found and self.tracking else None

    def _held_to(self) -> Iterator[str]:
        yield from super()._held_to()
        yield "the outputs were not compared with labels"

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from super()._facts()
        if tracking := self.tracking:
            word = tracking.failing_word
            failure = f"a word of {len(word):,} fails" if word else "no word was seen to fail"
            yield (
                "depth",
                f"every word of up to {tracking.safe_depth:,} commands is proved; {failure}",
            )


REPORT = SequenceReport

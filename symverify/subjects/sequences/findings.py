"""The report on a sequence model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from symverify.errors import count
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.approval import Identity
from symverify.operators.stored import Stored
from symverify.subjects.permutations.findings import AlgebraicReport

Method = Literal["cones", "words", "merging", "invariant"]


@dataclass(frozen=True)
class Failure:
    """After `place` tokens of the failing word the output is `actual`, and should be `expected`.

    A margin is by how much the right logit exceeds all others, after each token.
    """

    place: int
    expected: int
    actual: int
    margins: list[float]
    typical_margins: list[float]


@dataclass(frozen=True)
class Tracking:
    """The machine takes state `q` to `moves[token][q]`, from state 0, and gives `outputs` by state.

    It `is_given`, or else was extracted. `failing_word` is the shortest that was found, and
    `is_shortest` says that no shorter one fails. The longest word that was run has `compared` tokens.
    """

    dtype: str
    outputs: list[int]
    safe_depth: int
    failing_word: list[int] | None
    moves: list[list[int]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    is_given: bool = False
    method: Method | None = None
    is_shortest: bool = False
    failure: Failure | None = None
    compared: int | None = None


@dataclass(frozen=True)
class ConeProof:
    """Cones that hold a linear network's states, up to the safe depth. docs/sequences.md gives the layout.

    Each of the `stages` is a count of single steps, then the steps and rounds of a leap, or zeros.
    """

    stages: list[list[int]]
    numbers: Stored


@dataclass(frozen=True)
class InvariantProof:
    """Box `i` goes from `low[i]` to `high[i]`, for machine state `states[i]`.

    The first holds the start, and token `t` takes box `i` into box `after[t][i]`.
    """

    low: Stored
    high: Stored
    states: list[int]
    after: list[list[int]]


class SequenceReport(AlgebraicReport):
    """`operators` are the machine's transitions, once it is proved to be followed.

    A linear network is `stored`, with its `stored_ends`, and has as many `slots` as hidden units. A
    module has neither. Its `cell` is here if it has an `invariant`.
    """

    stored: Stored | None = None  # type: ignore[assignment]
    stored_ends: dict[str, Stored] = {}
    tracking: Tracking | None = None
    cones: ConeProof | None = None
    cell: dict[str, Any] | None = None
    invariant: InvariantProof | None = None

    def identity(self, sha256: str) -> Identity | None:
        found = super().identity(sha256)
        return replace(found, outputs=self.tracking.outputs) if found and self.tracking else None

    def _held_to(self) -> Iterator[str]:
        tracking, settings = self.tracking, self.settings
        is_given = bool(tracking and tracking.is_given)
        if self.specification.generators or not is_given:
            yield from super()._held_to()
        yield "against the given machine" if is_given else "with outputs matched only up to naming"
        if tracking and settings.get("vocabulary", 0) > len(tracking.moves):
            yield f"for {len(tracking.moves):,} of the model's {settings['vocabulary']:,} tokens"
        if (threshold := settings.get("threshold")) is not None:
            yield f"taking an output above {threshold:g} as 1"
        if tracking and tracking.method and (step := settings.get("step")):
            yield f"about {step}, which the forward matched on words of up to {tracking.compared:,} tokens"

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from super()._facts()
        if tracking := self.tracking:
            depth, word = tracking.safe_depth, tracking.failing_word
            span = "any length" if depth == NO_LIMIT else f"up to {count(depth, 'token')}"
            failure = f"a word of {len(word):,} fails" if word else "no word was seen to fail"
            yield "depth", f"every word of {span} is proved; {failure}" if depth else failure


REPORT = SequenceReport

"""The report on a sequence model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from symverify.algebra.words.word import spell
from symverify.claims.claim import Claim
from symverify.errors import count
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.approval import Identity
from symverify.operators.stored import Stored
from symverify.render.page import Figures, Page
from symverify.spelling import option
from symverify.subjects.permutations.findings import AlgebraicReport
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.tables import tracking_tables
from symverify.subjects.sequences.wording import in_tokens

if TYPE_CHECKING:
    from symverify.render.figures import Gallery

Method = Literal["cones", "words", "merging", "invariant"]

_WORD_CHARACTERS = 400
_CONVENTIONS = {
    "words": "tokens are read from left to right, and an output is compared after each",
    "relations": "a*b reads a, then b",
}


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

    @property
    def machine(self) -> Machine:
        return Machine(np.array(self.moves, np.intp), np.array(self.outputs, np.intp))


@dataclass(frozen=True)
class ConeProof:
    """Cones that hold a linear network's states, up to the safe depth. docs/certificates.md gives the layout.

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

    depth_unit: ClassVar[str] = "token"

    stored: Stored | None = None  # type: ignore[assignment]
    stored_ends: dict[str, Stored] = {}
    tracking: Tracking | None = None
    cones: ConeProof | None = None
    cell: dict[str, Any] | None = None
    invariant: InvariantProof | None = None

    @property
    def worded_claims(self) -> list[Claim]:
        return list(map(in_tokens, self.claims))

    @property
    def followed(self) -> Tracking | None:
        """The machine, if the words that are proved are long enough to take all its transitions."""
        if not (tracking := self.tracking):
            return None
        if self.is_exact and not tracking.moves:  # a version 1 report has them only as operators
            action = self.action
            return replace(tracking, moves=action.images.tolist(), names=list(action.names))
        reaches = tracking.is_given and tracking.safe_depth >= tracking.machine.radius
        return tracking if self.is_exact or reaches else None

    @property
    def is_mendable(self) -> bool:
        is_specified = bool(
            self.tracking and (self.tracking.is_given or self.specification.generators)
        )
        return (
            is_specified
            and self.stored is None
            and bool(self.tracking and self.tracking.method)
            and self._refutes_only("drift")
        )

    @property
    def classes(self) -> int:
        """How many labels the network chooses among."""
        if readout := self.stored_ends.get("readout"):
            return readout.shape[0]
        return int(self.settings["labels"])

    def identity(self, sha256: str) -> Identity | None:
        if not (found := self.followed):
            return None
        kind = self.settings["kind"]
        return Identity(sha256, kind, self.slots, found.names, found.moves, found.outputs, None)

    def figures_to_compare(self) -> dict[str, object]:
        figures = super().figures_to_compare()
        del figures["the leak"]
        return figures | ({"the safe depth": "unlimited"} if self.safe_depth == NO_LIMIT else {})

    def _held_to(self) -> Iterator[str]:
        tracking, settings = self.tracking, self.settings
        is_given = bool(tracking and tracking.is_given)
        if self.specification.generators or not is_given:
            yield from super()._held_to()
        yield "against the given machine" if is_given else "with outputs matched only up to naming"
        if tracking and settings.get("vocabulary", 0) > len(tracking.moves):
            yield f"for {len(tracking.moves):,} of the model's {count(settings['vocabulary'], 'token')}"
        if settings.get("orientation") == "row":
            yield "taking the logits as readout @ h, which the orientation leaves alone"
        if (threshold := settings.get("threshold")) is not None:
            yield f"taking an output above {threshold:g} as 1"
        if tracking and tracking.method and (step := settings.get("step")):
            run = count(tracking.compared or 0, "token")
            yield f"about {step}, with the forward run on words of up to {run}"

    def page(self) -> Page:
        page, tracking = super().page(), self.tracking
        heading, settings = self.title, dict(self.settings)
        if tracking and tracking.moves:
            sizes = count(len(tracking.moves), "token"), count(len(tracking.outputs), "state")
            heading = f"{self.title}: {sizes[0]}, and a machine of {sizes[1]}"
        if self.stored is None:
            del settings["orientation"]
        return replace(
            page,
            heading=heading,
            steps=list(self._advice()),
            tables={**page.tables, "Conventions": _CONVENTIONS, "Settings": settings},
            listings=list(tracking_tables(tracking)) if tracking else [],
            operators=0,
            rows=lambda _: (),
        )

    def _advice(self) -> Iterator[str]:
        if self.safe_depth is not None and self.safe_depth < NO_LIMIT:
            yield f"Keep words to {count(self.safe_depth, 'token')}."
            if self.followed:
                yield "For longer ones, deploy the machine with symverify export."
        if not (self.tracking and self.tracking.is_given):
            yield f"To prove that these are the outputs you meant, give {option('machine')}."

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from ((label, text) for label, text in super()._facts() if label != "orbits")
        if not (tracking := self.tracking):
            return
        depth, word = tracking.safe_depth, tracking.failing_word
        span = "any length" if depth == NO_LIMIT else f"up to {count(depth, 'token')}"
        fails = f"a word of {len(word):,} fails" if word else "no word was seen to fail"
        proved = f"every word (sequence of tokens) of {span} is proved"
        yield "depth", proved if depth == NO_LIMIT else f"{proved}; {fails}" if depth else fails
        if word:
            yield "word", _spelt(word, tracking)

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.subjects.sequences.figures import tracking_figures

        plots = tracking_figures(self.tracking, gallery) if self.tracking else {}
        return Figures(plots=plots, title="Figures")


def _spelt(word: list[int], tracking: Tracking) -> str:
    """The failing word by its tokens' names, with runs as powers, and what goes wrong on it."""
    runs = ((token, len(list(run))) for token, run in groupby(word))
    names = tracking.names or [str(token) for token in range(max(word) + 1)]
    text = " ".join(spell(names[token]) + (f"^{n}" if n > 1 else "") for token, n in runs)
    if len(text) > _WORD_CHARACTERS:
        text = f"{text[:_WORD_CHARACTERS].rpartition(' ')[0]} ... (the JSON has all of it)"
    if failure := tracking.failure:
        text += f" gives {failure.actual} at token {failure.place:,}, and should give {failure.expected}"
    return text + " (^n repeats a token n times)" * ("^" in text)


REPORT = SequenceReport

"""The theorems about operators that snap, and their certificates. Words use the operators' names."""

from decimal import Decimal
from typing import Any, Literal

from symverify.algebra.words.word import spell
from symverify.claims.claim import Certificate, Statement
from symverify.errors import count, listing
from symverify.exact import brief
from symverify.operators.statements import DRIFT_REMEDY, EXACT, _Drift

ExactKind = Literal["permutation", "signed", "function"]


class Leak(Certificate):
    """The largest leak. `potentials` are for the operators whose columns' maxima do not show the snap.

    They give a fraction to take from each row, after which the maxima are strict and do show it.
    """

    leak: float
    potentials: dict[str, list[str]] | None = None


class Blur(Certificate):
    """The entry of `operator` that is farthest from its nearest exact one."""

    operator: str
    row: int
    column: int
    value: float
    leak: float


class Snaps(Statement):
    """Each operator has one nearest exact operator of the kind `to`, within `tolerance`."""

    kind, about = "snap", "stored"
    certificates = Leak, Blur
    remedy = "Train for longer, or check that the task is a permutation at all."

    to: ExactKind
    tolerance: float

    def __str__(self) -> str:
        noun = self.to.replace("signed", "signed permutation")
        return f"each operator is within {self.tolerance:g} of one {noun}"


class _Exact(Statement):
    about, rests_on = "exact", EXACT
    subject, point = "the operators", "slot"  # what a sentence calls them


class KeepsTotal(_Exact):
    kind = "conservation"

    def __str__(self) -> str:
        return "the snapped operators keep sum(x) exactly"


class KeepsLength(_Exact):
    kind = "conservation"

    def __str__(self) -> str:
        return "the snapped operators keep the length of x exactly"


class Orthogonal(_Exact):
    kind = "orthogonality"

    def __str__(self) -> str:
        return "each snapped operator has P @ P.T = I"


class OrderMatters(Certificate):
    """Two operators, and a slot that they move differently in the two orders."""

    not_commuting: list[list[str | int]]


class Commutation(_Exact):
    """Of all the `pairs` of operators, just those in `apart` do not commute. None if not known."""

    kind, certificates = "commutation", (OrderMatters,)

    pairs: int
    apart: list[list[str]] | None

    def __str__(self) -> str:
        if not self.apart:
            return "which operators commute" if self.apart is None else "all the operators commute"
        shown = listing((f"{spell(a)} and {spell(b)}" for a, b in self.apart), 4)
        rest = "; every other pair does" if len(self.apart) < self.pairs else ""
        return f"{shown} do not commute{rest}"


class Sides(Certificate):
    """A slot that the two sides move differently. `residual` is measured on the stored matrices."""

    slot: int | None = None
    residual: float | None = None


class RelationHolds(_Exact):
    """One of the presentation's relations."""

    kind, certificates = "relation", (Sides,)
    remedy = "Check the training data of the operators in that relation, and their binding."

    text: str

    def __str__(self) -> str:
        return self.text


class EquationHolds(RelationHolds):
    """One of the user's own equalities or inequalities."""

    kind = "equation"
    remedy = "Check the training data and the names of those commands."


class Derives(RelationHolds):
    """A word equals a permutation. Later words may call it by `name`."""

    kind, remedy = "derivation", ""

    name: str | None = None

    def __str__(self) -> str:
        return f"{spell(self.name)} = {self.text}" if self.name else self.text


class Count(Certificate):
    order: str


class DirectFactors(Certificate):
    """`factors` has a `FactorProof`'s fields for each direct factor. Their orders multiply."""

    order: str
    factors: list[dict[str, Any]]


class GroupOrder(_Exact):
    """`order` is in decimal digits, or None if it is not known."""

    kind, certificates = "order", (DirectFactors, Count)

    order: str | None

    def __str__(self) -> str:
        return _order_sentence(self.subject, "group", self.order)


class MonoidOrder(_Exact):
    """The identity is counted."""

    kind, certificates = "order", (Count,)

    order: str | None

    def __str__(self) -> str:
        return _order_sentence(self.subject, "monoid", self.order)


def _order_sentence(subject: str, noun: str, order: str | None) -> str:
    if order is None:
        return f"the generated {noun}'s order"
    return f"{subject} generate a {noun} of order {brief(Decimal(order))}"


class ResetWord(Certificate):
    word: str


class NeverMeet(Certificate):
    slots: list[int]


class Reset(_Exact):
    """Whether a word that sends every slot to one slot `exists`. None if that is not known."""

    kind, certificates = "reset", (ResetWord, NeverMeet)

    exists: bool | None

    def __str__(self) -> str:
        if self.exists is None:
            return f"whether some word resets the {self.point}s"
        return (
            f"{'some' if self.exists else 'no'} word sends every {self.point} to one {self.point}"
        )


class Subgroups(Certificate):
    """A chain of subgroups, each with its generators and index, and a bound on the last one."""

    steps: list[dict[str, Any]]
    last_order: str


class WordSubgroup(Certificate):
    """`words` generate a subgroup of that `index`. Named x1, x2, ..., they satisfy `relators`.

    Those follow from the relations and the `lemmas`. `steps` and `last_order` bound the group that
    they present, as in `Subgroups`.
    """

    words: list[str]
    index: int
    lemmas: list[str]
    relators: list[str]
    steps: list[dict[str, Any]]
    last_order: str


class LargerQuotient(Certificate):
    """A `word` that is trivial, or an `equation` that holds, for the operators and not in `quotient`."""

    quotient: dict[str, Any]
    word: str | None = None
    equation: str | None = None


class BrokenRelation(Certificate):
    relation: str


class SideBySide(Certificate):
    """The orders of the standard action, and of it and the operators together."""

    standard_order: str
    joint_order: str
    word: str | None = None


class Presents(_Exact):
    """Sending each generator to its operator is an isomorphism from what the specification presents."""

    kind, rests_on = "presents", (*EXACT, "relation", "order")
    certificates = Subgroups, WordSubgroup, LargerQuotient, BrokenRelation, SideBySide
    remedy = "Look for commands that were learned as the identity or as one another."

    name: str | None
    monoid: bool

    def __str__(self) -> str:
        name = self.name or f"the presented {'monoid' if self.monoid else 'group'}"
        return f"{self.subject} generate {name}, not a quotient of it"


class Unreached(Certificate):
    slot: int


class TwoWays(Certificate):
    words: list[str]


class ActionIntervals(_Exact):
    """One of Lewin's axioms, where the interval from s to t is the element that takes s to t."""

    kind, rests_on = "intervals", (*EXACT, "order")
    certificates = Unreached, TwoWays

    axiom: Literal["compose", "unique"]

    def __str__(self) -> str:
        if self.axiom == "compose":
            return "intervals compose"
        return "each point and interval lead to exactly one point"


class StrayRun(Certificate):
    """What the Torch executor made of the report's worst run."""

    commands: int
    error: float


class SlotDrift(_Drift):
    rests_on = EXACT
    certificates, remedy = (StrayRun,), DRIFT_REMEDY

    def __str__(self) -> str:
        return (
            f"after any {count(self.depth, 'command')} in {self.dtype}, every slot is within "
            f"{self.tolerance:g} * max(abs(x)) of the exact result"
        )


class Radii(Certificate):
    """For each command, the largest radius that is `proved`, and the nearest seen to be `broken`."""

    radii: dict[str, dict[str, float | None]]


class BoxCover(Certificate):
    """For each command, the `cuts` that split its ball into boxes on which `network` is bounded.

    docs/certificates.md gives the layout of both.
    """

    radii: dict[str, dict[str, float | None]]
    network: dict[str, Any]
    cuts: list[list[list[int]]]


class NoisyCommand(Certificate):
    """A `vector` near the command of `operator`, and the `matrix` that Torch makes of it."""

    operator: str
    radii: dict[str, dict[str, float | None]]
    vector: list[float]
    images: list[int]
    matrix: list[list[float]]
    network: dict[str, Any] | None = None


class Robust(Statement):
    kind, about, rests_on = "robustness", "stored", EXACT
    certificates = Radii, BoxCover, NoisyCommand
    remedy = "Round commands to one-hot before the controller, or train with noisy commands."

    noise: float

    @property
    def assumes(self) -> tuple[str, ...]:
        return ("the controller computes in real arithmetic",)

    def __str__(self) -> str:
        return f"a command off by up to {self.noise:g} leaves each column's largest entry in place"

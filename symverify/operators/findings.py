"""What every report on operators holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from symverify.algebra.notation.cycles import format_images, format_signed
from symverify.claims.claim import Verdict
from symverify.errors import count
from symverify.io.rewriting import FORMATS
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.approval import Identity
from symverify.operators.operator_set import OperatorSet
from symverify.operators.stored import Stored
from symverify.render.page import Page, Row
from symverify.report import Record, Report
from symverify.settings import Executed, Reading

_CONVENTIONS = {
    "matrices": "y = M @ x, after transposing any that were read with the row orientation",
    "images": "0-based; the content of slot j moves to slot images[j]",
    "words": "a*b does a, then b; a @ b is b*a; cycles are 1-based",
}
_CONSTRAINTS = {
    "column": "a column softmax",
    "row": "a row softmax",
    "sinkhorn": "20 rounds of Sinkhorn",
    "hard": "a hard maximum",
}
_CYCLES = "(1,2,3) moves 1 to 2 to 3 to 1."
_MOVES = {
    "signed": "1->-2 moves 1 to 2 and changes its sign.",
    "function": f"{_CYCLES} 2->1 moves 2 to 1.",
}
_LEAK = " The leak is the largest row or column sum of abs(stored - nearest exact operator)."
_IN_SPECIFICATION = ("bind", "define", "claims", "intended", "machine")
_IF_USED = ("controller", "model", "constraint", "logits", "key", "axis", "names")
_IN_PYTHON = "symverify.repair, with the arguments that symverify.verify had"
_LOST_LEAK = 2**-26  # twice this is lost in float32's rounding of 1
_MOST_IMAGES = 2**19  # whose cycles are written out on a page


class OperatorRecord(Record):
    """An operator's nearest exact operator. It stands for the operator only if the snap is proved."""

    name: str
    images: list[int]
    leak: float
    margin: float | None


class Specification(Record):
    """What was asked. Relations, definitions and claims use the operators' names."""

    name: str | None = None
    binding: dict[str, str] = {}
    generators: list[str] = []
    relations: list[str] = []
    standard: list[list[int]] | None = None
    definitions: dict[str, str] = {}
    claims: list[str] = []
    left_out: list[str] = []
    approved: Identity | None = None


class Standing(Record):
    """What a repair compares. `leak` is the largest distance of an operator from its exact one."""

    verdict: Verdict
    leak: float | None
    safe_depth: int | None

    @classmethod
    def of(cls, report: "OperatorReport") -> "Standing":
        leak = (
            None
            if report.settings["kind"] == "recurrent"
            else max((x.leak for x in report.operators), default=None)
        )
        return cls(verdict=report.verdict, leak=leak, safe_depth=report.safe_depth)

    def __str__(self) -> str:
        depth = "unlimited" if self.safe_depth == NO_LIMIT else f"{self.safe_depth or 0:,}"
        leak = "" if self.leak is None else f", leak {self.leak:.2g}"
        return f"{self.verdict}{leak}, safe depth {depth}"


class RepairRecord(Record):
    """The weights `moved` by that fraction of their length, as one vector."""

    way: str
    moved: float
    before: Standing


class OperatorReport(Report):
    """`safe_depth` is the most commands that are proved; 10^15 stands for no limit."""

    subject: Literal["operators"] = "operators"
    safe_depth: int | None = None
    slots: int
    operators: list[OperatorRecord] = []
    specification: Specification = Field(default_factory=Specification)
    stored: Stored
    conventions: dict[str, str] = _CONVENTIONS
    repair: RepairRecord | None = None

    if TYPE_CHECKING:  # `verify` returns the subclass for its kind, with findings such as `group`

        def __getattr__(self, name: str) -> Any: ...

    @property
    def proved_depth(self) -> int | None:
        return self.safe_depth

    @property
    def is_mendable(self) -> bool:
        """Whether `repair`, with the same settings, may have a way to mend what is refuted."""
        return False

    def is_enough(self, settings: Executed) -> bool:
        """Proved at the depth that was asked, or else at any that rounding allows.

        It limits that of dense matrices, and of operators that merge slots, however exact they are.
        """
        is_sharp = all(operator.leak < _LOST_LEAK for operator in self.operators)
        is_limited = settings.in_any_basis or (settings.kind == "function" and is_sharp)
        is_deep = settings.depth is not None or is_limited or self.safe_depth == NO_LIMIT
        return bool(self) and is_deep

    def _is_plainly_mendable(self) -> bool:
        """The exact operators are right, and only the floats are at fault."""
        is_rewritten = all(Path(own.name).suffix.lower() in FORMATS for own in self.inputs)
        return self.is_mendable and is_rewritten and self._refutes_only("conservation", "drift")

    def _refutes_only(self, *kinds: str) -> bool:
        refuted = {claim.kind for claim in self.claims if claim.verdict == "refuted"}
        return bool(refuted) and refuted <= set(kinds)

    def identity(self, sha256: str) -> Identity | None:
        """What an approval compares, or None if no operators are proved."""
        return None

    def figures_to_compare(self) -> dict[str, object]:
        leak = max((operator.leak for operator in self.operators), default=0)
        return {"the leak": f"{leak:.1e}", "the safe depth": self.safe_depth}

    def _held_to(self) -> Iterator[str]:
        return iter(())

    def _conditions(self) -> Iterator[str]:
        if self and self.safe_depth is None:
            yield "no depth was proved"
        yield from self._held_to()
        yield from how_read(self.settings)
        yield from super()._conditions()

    def page(self) -> Page:
        page, stored = super().page(), self.stored
        sizes = f"{count(len(self.operators), 'operator')} on {count(self.slots, 'slot')}"
        heading = f"{self.title}: {sizes}, {self.settings['orientation']} orientation"
        limited = self.safe_depth is not None and self.safe_depth < NO_LIMIT
        return replace(
            page,
            heading=heading if self.operators else self.title,
            tables={"Conventions": self.conventions, **page.tables},
            steps=[self._keep_to()] if limited else [],
            stored=(f"{stored.dtype}, shape {stored.shape}", stored.sha256) if stored else None,
            operators=len(self.operators),
            changes=list(self._changes()),
            command=_IN_PYTHON if self._is_plainly_mendable() else None,
            rows=self._rows,
            key=self._key(),
        )

    def _keep_to(self) -> str:
        if not self.safe_depth:
            return f"Not even one {self.depth_unit} is proved accurate."
        return f"Keep runs to {count(self.safe_depth, self.depth_unit)}."

    def _key(self) -> str:
        moves = _MOVES.get(self.settings["kind"], _CYCLES)
        leaks = any(operator.leak for operator in self.operators)
        return f"Slots are the entries of the state x, counted from 1. {moves}{_LEAK * leaks}"

    def _changes(self) -> Iterator[tuple[str, str]]:
        if repair := self.repair:
            yield (
                "repair",
                f"{repair.way}. The weights moved by {repair.moved:.2g} times their norm.",
            )
            yield "before", str(repair.before)
            yield "after", str(Standing.of(self))

    def _rows(self, most: int) -> list[Row]:
        most = min(most, max(1, _MOST_IMAGES // max(1, self.slots)))
        spelt = format_signed if self.settings["kind"] == "signed" else format_images
        return [Row(op.name, spelt(op.images), op.leak, op.margin) for op in self.operators[:most]]


def described(stored: OperatorSet) -> dict[str, Any]:
    """The fields of an `OperatorReport` that say what it is about."""
    return {
        "title": stored.title,
        "slots": stored.slots,
        "inputs": list(stored.sources),
        "stored": Stored.of(stored.values, stored.dtype),
    }


def recorded(settings: Reading, read: Sequence[OperatorSet]) -> dict[str, Any]:
    """The settings as a report gives them: of those for reading, only the ones that were used."""
    left_out = (*_IN_SPECIFICATION, *_IF_USED)
    found = {name: value for name, value in vars(settings).items() if name not in left_out}
    found["max_megabytes"] = settings.budget.megabytes
    for operators in read:
        found |= operators.used
    return found


def how_read(settings: Mapping[str, Any]) -> Iterator[str]:
    """What the reading of operators assumed."""
    ending = _CONSTRAINTS.get(settings.get("constraint") or "")
    if settings.get("controller"):
        yield f"assuming a Linear/ReLU stack with {ending}"
    elif settings.get("logits"):
        yield f"assuming {ending} of the logits"
    if settings.get("orientation") == "row":
        yield "assuming y = x @ M"
    if precision := settings.get("matmul_precision"):
        yield f"in {settings['dtype']}, with Torch's float32 products set to {precision}"
        if precision == settings["dtype"] == "bfloat16":
            yield "from an input that bfloat16 holds exactly"

"""The report on a module's symmetry."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from symverify.errors import listing
from symverify.render.page import Branch, Page
from symverify.report import Record, Report


class Culprit(Record):
    """The innermost line of the user's own code at which the symmetry is lost, and its submodule."""

    file: str
    line: int
    module: str


class PartRecord(Record):
    """How the last result of a submodule moves. The one that `breaks` is the first that does not."""

    module: str
    moves: str
    breaks: bool


class StepGraph(Record):
    """Each step is its operation, its operands and its details. `counts` must not move."""

    steps: list[list[Any]]
    outputs: list[int]
    counts: list[int]


class SymmetryReport(Report):
    """`defect` is a measurement: the largest difference in one run, in the module's own format."""

    subject: Literal["symmetry"] = "symmetry"
    culprit: Culprit | None = None
    defect: float | None = None
    parts: list[PartRecord] = []
    graphs: list[StepGraph] = []

    def _conditions(self) -> Iterator[str]:
        shapes = listing(self.settings["shapes"], 4)
        yield f"under {' x '.join(self.settings['group'])}"
        yield f"over the reals, for inputs of shape {shapes}, in {self.settings['mode']} mode"
        if self.settings["stored_weights"]:
            yield "for the present weights only"
        if any(getattr(claim.theorem, "without_ties", False) for claim in self.claims):
            yield "assuming no ties"
        if self.claims_of("snap"):
            yield "with its constants snapped"
        if self.verdict == "proved":
            yield from (x for claim in self.claims for x in getattr(claim.theorem, "provisos", ()))
        yield from super()._conditions()

    def page(self) -> Page:
        facts = []
        if self.defect is not None:
            measured = (
                f"f(g x) and g f(x) differ by {self.defect:.2g} in one floating-point run on the "
                "examples, with the present weights"
            )
            facts.append(("measured", measured))
        tree = [Branch(part.module, part.moves, part.breaks) for part in self.parts]
        return replace(super().page(), facts=facts, tree=tree)


REPORT = SymmetryReport

"""The reports on exact operators: the algebra that they generate, and how far their floats drift."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.words.action import Action
from symverify.claims.claim import Claim, worst
from symverify.errors import InputError, listing
from symverify.operators.approval import Identity
from symverify.operators.findings import OperatorReport
from symverify.operators.statements import EXACT
from symverify.render.page import Figures, Page
from symverify.report import Record
from symverify.subjects.permutations.drift.record import Drift
from symverify.subjects.permutations.statements import KeepsTotal

if TYPE_CHECKING:
    from sympy.combinatorics import Permutation

    from symverify.render.figures import Gallery

_NAMES_SHOWN = 4
_UNSPECIFIED = "no specification was given"


class GroupRecord(Record):
    """The generated group. The sum over each orbit is conserved, and no other linear sum is."""

    order: str
    name: str | None
    orbits: list[list[int]]


class MonoidRecord(Record):
    """The generated monoid, with its identity. `reset_word` sends every slot to one slot."""

    order: str | None
    is_group: bool
    reset_word: str | None


class AlgebraicReport(OperatorReport):
    """A report whose `operators` are exact once its snap, or its machine, is proved."""

    group: GroupRecord | None = None
    monoid: MonoidRecord | None = None

    @property
    def _snaps(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind in EXACT]

    @property
    def is_exact(self) -> bool:
        """Whether `operators` are proved to stand for the stored ones."""
        return worst(self._snaps) == "proved"

    @property
    def action(self) -> Action:
        """The snapped operators. Raises `InputError` unless the snap is proved."""
        if not self.is_exact:
            cause = f" {self._snaps[0].detail}" if self._snaps else ""
            raise InputError(f"{self.title} has no exact operators.{cause}")
        names = tuple(operator.name for operator in self.operators)
        return Action(names, np.array([operator.images for operator in self.operators], np.intp))

    @property
    def permutations(self) -> dict[str, "Permutation"]:
        """The snapped operators as SymPy permutations."""
        return self.action.to_sympy()

    def identity(self, sha256: str) -> Identity | None:
        names, images = [op.name for op in self.operators], [op.images for op in self.operators]
        found = Identity(sha256, self.settings["kind"], self.slots, names, images, None, None)
        return found if self.is_exact else None

    def figures_to_compare(self) -> dict[str, object]:
        structure = self.group or self.monoid
        return {"the order": structure and structure.order, **super().figures_to_compare()}

    def _held_to(self) -> Iterator[str]:
        asked = self.specification
        name = asked.name or "the given presentation"
        if asked.generators and self.settings["relations_only"]:
            yield f"against only the relations of {name}, which a smaller group may also satisfy"
        elif asked.generators:
            yield f"against {name}"
        elif asked.claims or asked.approved or self.settings.get("interval_system"):
            yield "no presentation was given"
        else:
            yield _UNSPECIFIED
        binding, names = asked.binding, [operator.name for operator in self.operators]
        by_name = all(generator.lower() == bound.lower() for generator, bound in binding.items())
        if not by_name and names and list(binding.values()) != names:
            pairs = (f"{bound} as {generator}" for generator, bound in binding.items())
            yield f"taking {listing(pairs, _NAMES_SHOWN)}"

    def _conditions(self) -> Iterator[str]:
        yield from super()._conditions()
        if names := self.specification.left_out:
            yield f"{listing(names, _NAMES_SHOWN)} {'were' if names[1:] else 'was'} left out"

    def page(self) -> Page:
        page = super().page()
        steps = list(self._steps(page))
        if _UNSPECIFIED in page.scope:
            steps.append("To prove that these are the operators you meant, give a presentation.")
        order = self.group.order if self.group else None
        return replace(
            page, steps=steps, facts=list(self._facts()), order=order, figures=self._figures
        )

    def _steps(self, page: Page) -> Iterator[str]:
        yield from page.steps

    def _facts(self) -> Iterator[tuple[str, str]]:
        binding = self.specification.binding
        if any(generator != operator for generator, operator in binding.items()):
            yield "binding", listing(f"{name} = {bound}" for name, bound in binding.items())
        if group := self.group:
            if group.name:
                yield "group", group.name
            degree = sum(map(len, group.orbits))
            sums = (listing((slot_name(x, degree) for x in orbit), 12) for orbit in group.orbits)
            kept = "; each keeps its sum" if self._keeps_sums() else ""
            yield "orbits", listing(f"{{{slots}}}" for slots in sums) + kept

    def _keeps_sums(self) -> bool:
        return any(isinstance(claim.theorem, KeepsTotal) for claim in self.claims)

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.subjects.permutations.figures import group_figures

        if self.group is None:
            return Figures()
        return Figures(plots=dict(group_figures(self.action, self.group.order, gallery)))


class PermutationReport(AlgebraicReport):
    drift: Drift | None = None

    @property
    def is_mendable(self) -> bool:
        """If its `targets` are clear and right, which takes the settings to tell."""
        refuted = {claim.kind for claim in self.claims if claim.verdict == "refuted"}
        return bool(refuted) and "robustness" not in refuted and self.stored.dtype != "exact"

    @property
    def is_gather(self) -> bool:
        """Whether the exact operators only reorder slots, so that they can be exported."""
        return bool(self.settings["kind"] == "permutation")

    def _steps(self, page: Page) -> Iterator[str]:
        yield from page.steps
        if page.steps and self.is_gather:
            yield "For longer ones, deploy the exact operators with symverify export."

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from super()._facts()
        if self.drift:
            yield "depth", str(self.drift)

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.subjects.permutations.figures import drift_figures, snap_figures

        drift = drift_figures(self.drift, gallery) if self.drift else {}
        heatmaps = snap_figures(self.stored, self.operators, gallery)
        return Figures(heatmaps, {**super()._figures(gallery).plots, **drift})


REPORT = PermutationReport

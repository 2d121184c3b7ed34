"""The reports on exact operators: the algebra that they generate, and how far their floats drift."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from symverify.algebra.presentations.naming import is_alias
from symverify.algebra.words.action import Action
from symverify.claims.claim import Claim, worst
from symverify.errors import InputError, listing
from symverify.exact import brief
from symverify.operators.approval import Identity
from symverify.operators.findings import OperatorReport
from symverify.operators.statements import EXACT
from symverify.render.page import Figures, Page
from symverify.report import Record
from symverify.settings import Conserving
from symverify.spelling import option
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
            how = option("presentation")
            steps.append(
                f"To prove that these are the operators you meant, name their group with {how}."
            )
        routine = self._routine_kinds()
        return replace(
            page,
            steps=steps,
            facts=list(self._facts()),
            figures=self._figures,
            is_routine=lambda claim: claim.kind in routine,
        )

    def _routine_kinds(self) -> set[str]:
        """Those that nobody asked about, and the steps towards `presents`."""
        kinds = {"orthogonality", "commutation", "derivation"}
        if self.settings.get("mass_tolerance") in (None, Conserving.mass_tolerance):
            kinds.add("conservation")
        if self.claims_of("presents"):
            kinds |= {"relation", "order", "decomposition"}
        return kinds

    def _steps(self, page: Page) -> Iterator[str]:
        yield from page.steps

    def _facts(self) -> Iterator[tuple[str, str]]:
        binding = self.specification.binding
        if any(generator != operator for generator, operator in binding.items()):
            pairs = listing(f"{bound} as {name}" for name, bound in binding.items())
            yield "binding", f"taking {pairs}"
        if group := self.group:
            yield "group", self._in_words(group)
            yield "orbits", self._orbits(group.orbits)

    def _orbits(self, orbits: list[list[int]]) -> str:
        if len(orbits) == 1:
            return "commands can move any slot's content to any slot"
        sets = (listing(map(self._point, orbit), 12) for orbit in orbits)
        kept = "; each set keeps its sum" if self._keeps_sums() else ""
        return f"contents stay within slots {listing(f'{{{slots}}}' for slots in sets)}{kept}"

    def _point(self, point: int) -> str:
        """Past the slots come their negatives, for signed operators."""
        return str(point + 1) if point < self.slots else f"-{point - self.slots + 1}"

    def _in_words(self, group: GroupRecord) -> str:
        """By the user's name for it, where that is proved to be one of its names."""
        asked, presents = self.specification.name, worst(self.claims_of("presents"))
        is_asked = asked and (presents == "proved" or is_alias(group.name, asked))
        name = asked if is_asked else group.name
        size = "1 element" if group.order == "1" else f"{brief(Decimal(group.order))} elements"
        text = f"{name}, with {size}" if name else size
        if name and name == asked and presents == "refuted":
            return f"{text}, but these operators do not act as its generators should"
        return text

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
        snaps = snap_figures(self.stored, self.operators, self.settings["snap_tolerance"], gallery)
        return replace(snaps, plots={**super()._figures(gallery).plots, **drift})


REPORT = PermutationReport

"""The report on matrices in any basis."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from symverify.algebra.permutations.images import element_order
from symverify.claims.claim import Claim
from symverify.errors import InputError, count, listing
from symverify.numerics.formats import FORMATS
from symverify.operators.approval import Identity
from symverify.operators.statements import accurate_for
from symverify.operators.stored import Stored
from symverify.render.page import Figures, Page, Row
from symverify.report import Record
from symverify.subjects.matrices.norms import Matrices
from symverify.subjects.matrices.statements import SmallResidual
from symverify.subjects.matrices.wording import (
    blocks_by_kind,
    linear_forms,
    shares,
    tables_of,
    without_points,
)
from symverify.subjects.permutations.findings import AlgebraicReport

if TYPE_CHECKING:
    from symverify.render.figures import Gallery

_KEY = (
    "The order is how many repeats give the identity. The distance is to the exact matrix, in the "
    "spectral norm."
)


class ClassRecord(Record):
    """A conjugacy class, by one `word` in it, and the character's `value` there in GAP's notation."""

    word: str
    size: int | None
    order: int
    value: str


class PartRecord(Record):
    """A complex irreducible part. It lies in those of the representation's `blocks`."""

    degree: int
    multiplicity: int
    name: str | None
    character: list[str]
    blocks: list[int]


class KernelRecord(Record):
    """The elements of the presented group that do nothing: how many, if known, and some short ones."""

    order: str | None
    words: list[str]


class RungRecord(Record):
    """A base point, and words for the letters that move it. `2 * g + 1` is generator g's inverse."""

    base: int
    letters: list[list[int]]


class Representation(Record):
    """The exact matrices are `basis @ u @ inv(basis)`, for u within `error` of `unitary`.

    Those have diagonal `blocks` of these sizes. `fine` takes real blocks to complex ones, of the sizes
    `fine_blocks`. No stored matrix is further than `distance` from its exact one, in the spectral norm.
    """

    distance: float
    degrees: list[int]
    parts: list[PartRecord]
    classes: list[ClassRecord]
    faithful: bool | None
    kernel: KernelRecord | None
    blocks: list[int]
    basis: Stored
    unitary: Stored
    error: float
    fine: Stored | None
    fine_blocks: list[int]
    rungs: list[RungRecord]


class StrayRecord(Record):
    """`cycle` over and over, for `length` commands in all, takes `state` that far from the exact result."""

    cycle: list[str]
    length: int
    state: Stored
    error: float


class DriftRecord(Record):
    """The bound tries every word of up to `block` commands."""

    dtype: str
    tolerance: float
    safe_depth: int
    block: int
    run: StrayRecord | None


class ShareRecord(Record):
    """A part that was kept, of that dimension, and its `share` of the table's variance."""

    size: int
    share: float
    name: str | None


class FitRecord(Record):
    """How the matrices were fitted to a table. These figures are measured, not proved.

    They act on `(vector - mean) @ directions`, whose `covariance` is a fraction of the table's
    variance. `residual` is the worst generator's error there, as a fraction of the vectors' size.
    """

    order: str
    left_out: list[str]
    explained: float
    parts: list[ShareRecord]
    residual: float
    directions: Stored
    covariance: Stored


class MatrixReport(AlgebraicReport):
    """`operators` are permutations that generate the same group as the exact matrices do.

    `names` are those of the `stored` matrices, in order.
    """

    representation: Representation | None = None
    straying: DriftRecord | None = None
    fit: FitRecord | None = None
    names: list[str] = []

    @property
    def is_mendable(self) -> bool:
        """Not if the matrices are already as exact as their format allows."""
        if not self._refutes_only("drift") or self.settings.get("embeddings"):
            return False
        rounding = (
            FORMATS[self.settings["dtype"] or self.stored.dtype.removeprefix("complex ")].unit
            * self.slots
        )
        return any(operator.leak > rounding for operator in self.operators)

    @property
    def exact_matrices(self) -> Matrices:
        """In your basis, acting on columns, in float64. Raises `InputError` unless the snap is proved."""
        if self.representation is None:
            raise InputError(f"{self.title} has no exact matrices.")
        basis, unitary = self.representation.basis.values, self.representation.unitary.values
        found: Matrices = basis @ unitary @ np.linalg.inv(basis)
        return found

    @property
    def worded_claims(self) -> list[Claim]:
        return list(map(without_points, self.claims))

    def figures_to_compare(self) -> dict[str, object]:
        figures = super().figures_to_compare()
        figures["the distance"] = figures.pop("the leak")
        return figures

    def page(self) -> Page:
        page, is_complex = super().page(), self.stored.dtype.startswith("complex")
        number = self.stored.shape[0]
        kind = "fitted " * bool(self.fit) + "complex " * is_complex
        sizes = f"{count(number, f'{kind}matrix', f'{kind}matrices')} in {count(self.slots, 'dimension')}"
        conventions = {key: text for key, text in self.conventions.items() if key != "images"}
        conventions["words"] = conventions["words"].partition("; cycles")[0]
        return replace(
            page,
            heading=f"{self.title}: {sizes}, {self.settings['orientation']} orientation",
            tables={**page.tables, "Conventions": conventions},
            leak="distance",
            key=_KEY,
            listings=list(tables_of(self.representation)) if self.representation else [],
        )

    def _rows(self, most: int) -> list[Row]:
        return [
            Row(op.name, f"order {element_order(np.array(op.images)):,}", op.leak, None)
            for op in self.operators[:most]
        ]

    def _steps(self, page: Page) -> Iterator[str]:
        yield from page.steps
        if page.steps:
            yield "symverify export writes the corrected matrices."

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.subjects.matrices.figures import LEGEND, basis_figures, eigenvalue_figure
        from symverify.subjects.permutations.figures import group_figures

        found, names = self.representation, self.names * (self.stored.dtype != "exact")
        basis, exact = (found.basis.values, found.unitary.values) if found else (None, None)
        heatmaps = basis_figures(self.stored, names, basis, exact, gallery)
        plots = eigenvalue_figure(self.stored, names, gallery)
        if self.group:
            plots |= group_figures(self.action, self.group.order, gallery, on_slots=False)
        return Figures(heatmaps, plots, "Structure", LEGEND)

    def identity(self, sha256: str) -> Identity:
        """The stored bits. Every representation of a group, in every basis, may have the same permutations."""
        kind, no_images = self.settings["kind"], [list[int]() for _ in self.names]
        return Identity(sha256, kind, self.slots, self.names, no_images, None, self.stored.sha256)

    def _held_to(self) -> Iterator[str]:
        if fit := self.fit:
            yield f"for matrices fitted to {fit.explained:.1%} of the table's variance"
            yield f"one step misses the next vector by {fit.residual:.1%}"
            yield f"taking {fit.order}"
            if fit.left_out:
                yield f"leaving out the {'rows' if fit.left_out[1:] else 'row'} {listing(fit.left_out, 4)}"
        if any(isinstance(claim.theorem, SmallResidual) for claim in self.claims):
            yield "only the relations' residuals on the stored matrices: no exact matrices were found"
        else:
            yield from super()._held_to()

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from (fact for fact in super()._facts() if fact[0] != "orbits")
        if fit := self.fit:
            yield (
                "fit",
                (
                    f"{self.slots} of the table's {count(fit.directions.shape[0], 'dimension')}, for the parts with "
                    f"more than an even share of its variance"
                ),
            )
            yield "variance", listing(shares(fit, self.representation), 12)
        if found := self.representation:
            parts = (f"{x.times} x " * (x.times > 1) + x.name for x in blocks_by_kind(found))
            yield "parts", listing(parts, 12)
            sizes = listing(found.blocks, 12)
            yield "blocks", f"in the right basis, the parts are diagonal blocks of size {sizes}"
            yield (
                "traces",
                listing(
                    (
                        f"{own.value} for {'the identity' if own.word == '1' else own.word}"
                        for own in found.classes
                    ),
                    6,
                ),
            )
            if found.kernel and found.kernel.words:
                yield (
                    "kernel",
                    f"words that should act but give the identity include {listing(found.kernel.words, 3)}",
                )
            elif found.faithful:
                yield "kernel", "trivial: different elements have different matrices (faithful)"
            if forms := linear_forms(found):
                yield "kept", listing(forms, 4)
        if drift := self.straying:
            proved = accurate_for(drift.safe_depth, f"{drift.tolerance:g} * |x|", drift.dtype)
            broken = f"; a run of {drift.run.length:,} errs by more" if drift.run else ""
            yield "depth", proved + broken


REPORT = MatrixReport

"""The report on matrices in any basis."""

from collections.abc import Iterator

import numpy as np

from symverify.errors import InputError, count, listing
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.stored import Stored
from symverify.report import Record
from symverify.subjects.matrices.norms import Matrices
from symverify.subjects.matrices.statements import SmallResidual
from symverify.subjects.permutations.findings import AlgebraicReport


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


class MatrixReport(AlgebraicReport):
    """`operators` are permutations that generate the same group as the exact matrices do."""

    representation: Representation | None = None
    straying: DriftRecord | None = None

    @property
    def exact_matrices(self) -> Matrices:
        """In your basis, acting on columns, in float64. Raises `InputError` unless the snap is proved."""
        if self.representation is None:
            raise InputError(f"{self.title} has no exact matrices.")
        basis, unitary = self.representation.basis.values, self.representation.unitary.values
        found: Matrices = basis @ unitary @ np.linalg.inv(basis)
        return found

    def _held_to(self) -> Iterator[str]:
        if any(isinstance(claim.theorem, SmallResidual) for claim in self.claims):
            yield "only the relations' residuals on the stored matrices: no exact matrices were found"
        else:
            yield from super()._held_to()

    def _facts(self) -> Iterator[tuple[str, str]]:
        yield from (fact for fact in super()._facts() if fact[0] != "orbits")
        if found := self.representation:
            parts = (
                f"{part.multiplicity} x " * (part.multiplicity > 1)
                + (part.name or f"size {part.degree}")
                for part in found.parts
            )
            yield "parts", listing(parts, 12).replace(", frequency ", ", ")
            if found.kernel and found.kernel.words:
                yield "kernel", f"{listing(found.kernel.words, 3)} and all that follows from them"
        if drift := self.straying:
            depth = (
                "any number of commands"
                if drift.safe_depth == NO_LIMIT
                else count(drift.safe_depth, "command")
            )
            broken = f"; a word of {drift.run.length:,} breaks that" if drift.run else ""
            yield "depth", f"{depth} stay within {drift.tolerance:g} in {drift.dtype}{broken}"


REPORT = MatrixReport

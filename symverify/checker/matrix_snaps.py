"""The exact matrices of a report on matrices in any basis, and how near the stored ones are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from .balls import Ball, Square, block_diagonal, cut_out, frobenius, matrix_difference
from .ladders import Ladder
from .ledger import Json, Skipped, need
from .maps import Map, is_permutation
from .near_representations import ExactBlock
from .subject import Subject, are_below, chunks, entries_of


@dataclass(frozen=True)
class ExactMatrices:
    """They are `basis @ u @ inv(basis)`, where u has the exact `blocks` on its diagonal."""

    ladder: Ladder
    basis: Ball
    unitary: list[Square]
    spans: list[range]
    blocks: list[ExactBlock]

    def unitary_at(self, element: Map) -> Ball:
        places = self.ladder.places(element)
        centre = block_diagonal([block.at(places) for block in self.blocks])
        return Ball(centre, max(block.error for block in self.blocks))

    def in_users_basis(self, matrix: Ball) -> Ball:
        return self.basis @ matrix @ self.basis.inverse

    def in_own_basis(self, matrix: Square) -> Ball:
        return self.basis.inverse @ Ball(matrix) @ self.basis


def array_in(stored: Json, shape: list[int], *, is_complex: bool) -> Square:
    """A certificate's array, as rows."""
    expected = ("complex float64", [*shape, 2]) if is_complex else ("float64", shape)
    need((stored["dtype"], stored["shape"]) == expected, "an array has another shape or format")
    return chunks(entries_of(stored, may_be_complex=True), shape[-1])


def spans_of(sizes: Sequence[int], total: int) -> list[range]:
    need(are_below(sizes, math.inf) and all(sizes) and sum(sizes) == total, "its blocks do not fit")
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def confirm_bound(ball: Ball, bound: float, what: str) -> None:
    need(0 <= bound < math.inf, f"{what} is malformed")
    if not ball.is_within(bound):
        need(ball.least <= bound, f"{what} is at least {ball.least:.6g}, not {bound}")
        raise Skipped(f"this checker bounds {what} only by {ball.most:.6g}")


def exact_matrices(subject: Subject) -> ExactMatrices:
    record, size, tick = subject.report["representation"], subject.slots, subject.ledger.tick
    images, is_complex = list(subject.images.values()), subject.is_complex
    alike = len(set(map(len, images))) == 1 and all(map(is_permutation, images))
    need(alike, "the operators' images are not permutations of one set")
    ladder, spans = Ladder(images, record["rungs"], tick), spans_of(record["blocks"], size)
    basis = Ball(array_in(record["basis"], [size, size], is_complex=is_complex))
    rows = array_in(record["unitary"], [len(images), size, size], is_complex=is_complex)
    unitary = chunks(rows, size)
    blocks = [ExactBlock(ladder, [cut_out(u, span) for u in unitary], tick) for span in spans]
    return ExactMatrices(ladder, basis, unitary, spans, blocks)


def check_distances(subject: Subject, tolerance: float) -> None:
    exact, record = subject.once(exact_matrices), subject.report["representation"]
    error, leaks = max(block.error for block in exact.blocks), []
    for operator, stored, given in zip(
        subject.report["operators"], subject.matrices(), exact.unitary
    ):
        subject.ledger.tick()
        inside = block_diagonal([cut_out(given, span) for span in exact.spans])
        found = error + frobenius(matrix_difference(given, inside))
        need(0 <= record["error"] < math.inf, "the error is malformed")
        if not found <= record["error"]:
            raise Skipped(f"this checker bounds the unitary matrices' error only by {found:.6g}")
        gap = Ball(stored) - exact.in_users_basis(Ball(inside, error))
        confirm_bound(gap, operator["leak"], f"the leak of {operator['name']}")
        leaks.append(operator["leak"])
    need(record["distance"] == max(leaks), "the distance is not the largest leak")
    need(record["distance"] <= tolerance, "the distance is past the tolerance")

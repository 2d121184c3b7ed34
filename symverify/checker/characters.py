"""The irreducible parts of the exact matrices, from their traces on every element.

The mean of one character times another's conjugate is a whole number, so it is enough to know it
to within a half.
"""

from dataclasses import dataclass, field
from operator import mul
from typing import Any

from .balls import (
    Square,
    adjoint,
    afford,
    block_diagonal,
    cut_out,
    frobenius,
    matrix_difference,
    matrix_product,
    unit_matrix,
)
from .ledger import Skipped, need
from .maps import then
from .matrix_snaps import array_in, exact_matrices, spans_of
from .near_representations import ExactBlock
from .subject import MOST_ENTRIES, Subject

# A character's mean size is at most its root mean square, so for irreducible ones, and sums of two,
# errors of this size move a mean product by under 1/4.
_MOST_TRACE_ERROR = 0.05
_FINE_ERROR = 1e-6


@dataclass
class Irreducible:
    """`values` are within `error` of its character. `blocks` has the block that each copy lies in."""

    degree: int
    values: list[Any]
    error: float
    blocks: list[int] = field(default_factory=list)

    @property
    def is_trivial(self) -> bool:
        return round(sum(self.values).real / len(self.values)) == 1


def _mean_product(first: list[Any], second: list[Any]) -> int:
    return round(float(sum(map(mul, first, second)).real) / len(first))


def _conjugated(values: list[Any]) -> list[Any]:
    return [x.conjugate() for x in values]


def _character(block: ExactBlock) -> Irreducible:
    if not block.trace_error < _MOST_TRACE_ERROR:
        raise Skipped("rounding is too coarse to tell the irreducible parts apart")
    return Irreducible(block.size, block.traces(), block.trace_error)


def irreducibles(subject: Subject) -> list[Irreducible]:
    """In the order in which they first appear."""
    exact, found = subject.once(exact_matrices), list[Irreducible]()
    afford(exact.ladder.order * sum(len(span) ** 2 for span in exact.spans), "the characters")
    if exact.ladder.order * len(subject.report["representation"]["fine_blocks"]) > MOST_ENTRIES:
        raise Skipped("the characters are too large to hold")
    for number, (block, pieces) in enumerate(zip(exact.blocks, _pieces(subject))):
        parts = [_character(piece) for piece in pieces or [block]]
        if pieces:
            whole = _character(block).values
            rest = [x - sum(own) for x, *own in zip(whole, *(part.values for part in parts))]
            need(_mean_product(rest, _conjugated(rest)) == 0, "a block is not the sum of its parts")
        for part in parts:
            subject.ledger.tick()
            conjugates = _conjugated(part.values)
            need(_mean_product(part.values, conjugates) == 1, "a part is not irreducible")
            alike = (x for x in found if x.degree == part.degree)
            known = next((x for x in alike if _mean_product(x.values, conjugates)), part)
            known.blocks.append(number)
            if known is part:
                found.append(part)
    return found


def _pieces(subject: Subject) -> list[list[ExactBlock]]:
    """For each real block, the two complex ones that it splits into, or none."""
    exact, record, size = (
        subject.once(exact_matrices),
        subject.report["representation"],
        subject.slots,
    )
    spans = spans_of(record["fine_blocks"], size)
    if record["fine"] is None:
        need(spans == exact.spans, "the fine blocks are not the blocks")
        return [[] for _ in spans]
    fine, found = array_in(record["fine"], [size, size], is_complex=True), []
    _need_alike(matrix_product(adjoint(fine), fine), unit_matrix(size))
    turned = [matrix_product(matrix_product(adjoint(fine), u), fine) for u in exact.unitary]
    for matrix in turned:
        _need_alike(matrix, block_diagonal([cut_out(matrix, span) for span in spans]))
    for block in exact.spans:
        inside = [span for span in spans if span.start in block]
        need(len(inside) <= 2 and sum(map(len, inside)) == len(block), "its blocks do not fit")
        halves = [[cut_out(u, span) for u in turned] for span in inside if span != block]
        found.append([ExactBlock(exact.ladder, half, subject.ledger.tick) for half in halves])
    return found


def _need_alike(found: Square, expected: Square) -> None:
    gap = frobenius(matrix_difference(found, expected))
    need(gap <= _FINE_ERROR, "the fine basis does not split the blocks")


def check_faithful(subject: Subject) -> None:
    """Only then do the permutations stand for the matrices. The identity's trace is the dimension."""
    parts = subject.once(irreducibles)
    degree, error = sum(x.degree for x in parts), 2 * sum(x.error for x in parts)
    traces = map(sum, zip(*(part.values for part in parts)))
    next(traces)
    if not all(trace.real < degree - error for trace in traces):
        raise Skipped("the matrices were not shown to tell all of the permutations apart")


def kept_forms(subject: Subject) -> tuple[int, int]:
    """The trivial parts count the linear ones. With m copies of a part there are m^2 Hermitian ones.

    For real matrices those count the bilinear forms, and the symmetric ones outnumber the
    alternating ones by the sum of the parts' Frobenius-Schur indicators.
    """
    parts = subject.once(irreducibles)
    linear = sum(len(part.blocks) for part in parts if part.is_trivial)
    pairings = sum(len(part.blocks) ** 2 for part in parts)
    if subject.is_complex:
        return linear, pairings
    return linear, (pairings + sum(len(x.blocks) * _indicator(subject, x) for x in parts)) // 2


def _indicator(subject: Subject, part: Irreducible) -> int:
    exact = subject.once(exact_matrices)
    if any(len(exact.spans[block]) == part.degree for block in part.blocks):
        return 1  # it has real matrices
    if not _mean_product(part.values, part.values):
        return 0  # its character is not real
    ladder = exact.ladder
    total = sum(part.values[ladder.number(then(g, g))] for g in ladder.elements())
    return round(float(total.real) / ladder.order)

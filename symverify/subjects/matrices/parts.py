"""Splitting an exact representation into irreducible parts, and proving that they are."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from symverify.errors import Incomplete
from symverify.subjects.matrices.images import Multiplied
from symverify.subjects.matrices.norms import (
    Matrices,
    adjoint,
    frobenius,
    normal,
    product_error,
    spectral,
)
from symverify.subjects.matrices.stability import Stable

_SAME_EIGENVALUE = 1e-8
_MOST_ERROR = 0.05  # of a trace. A mean of products of two characters is then within 1/4
_DRAWS = 3
_TOO_COARSE = "float64's rounding is too coarse to tell the irreducible parts apart."


@dataclass(frozen=True, eq=False)
class Blocks:
    """The columns of the unitary `basis` in each of the `spans` are kept by every element."""

    basis: Matrices
    spans: list[slice]


@dataclass(frozen=True)
class Split:
    """`kinds` numbers the blocks so that equivalent ones have one number, from 0 in order."""

    kinds: list[int]
    is_faithful: bool
    error: float  # of any element's matrix on any block


def blocks_of(multiplied: Multiplied, within: Blocks | None, *, is_complex: bool) -> Blocks:
    """The eigenspaces of a random Hermitian matrix that commutes with the group. They refine `within`."""
    size, random = multiplied.generators.shape[-1], np.random.default_rng(0)
    within = within or Blocks(
        np.eye(size, dtype=complex if is_complex else float), [slice(0, size)]
    )
    best: tuple[float, Blocks] | None = None
    for _ in range(_DRAWS):
        drawn = normal(random, (size, size), is_complex=is_complex)
        mean = (
            adjoint(within.basis)
            @ multiplied.mean_of_conjugates(drawn + adjoint(drawn))
            @ within.basis
        )
        columns, spans, least = [], [], np.inf
        for span in within.spans:
            values, axes = np.linalg.eigh(mean[span, span])
            (cuts,) = np.nonzero((gaps := np.diff(values)) > _SAME_EIGENVALUE)
            columns.append(within.basis[:, span] @ axes if len(cuts) else within.basis[:, span])
            ends = [span.start, *(span.start + cuts + 1).tolist(), span.stop]
            spans += [slice(start, stop) for start, stop in pairwise(ends)]
            least = min(least, gaps[cuts].min(initial=np.inf))
        if best is None or least > best[0]:
            best = least, Blocks(np.hstack(columns), spans)
        if least > 1e-3:
            break
    assert best is not None
    return best[1]


def prove_split(multiplied: Multiplied, stable: Stable, blocks: Blocks) -> Split:
    """Each block is within a known distance of a subspace that the exact representation keeps.

    Their characters have whole numbers as the means of their products, so it is enough to know those
    to within a half. A mean square of 1 makes a part irreducible, and a mean product of 1 makes two
    equivalent. An element whose trace is not the dimension is not in the kernel.
    """
    basis, size = blocks.basis, len(blocks.basis)
    turned = adjoint(basis) @ np.array(list(multiplied.matrices.values())) @ basis
    for span in blocks.spans:
        turned[:, span, span] = 0
    rounding = 4 * product_error(size) * size + frobenius(adjoint(basis) @ basis - np.eye(size))
    leak = stable.length * (frobenius(turned).max() + rounding)
    error = 16 * size * (leak + stable.error)
    means, nearest, is_first = np.zeros((len(blocks.spans),) * 2, complex), -np.inf, True
    for traces in multiplied.traces(basis, blocks.spans):
        means += adjoint(traces) @ traces / multiplied.ladder.order
        nearest = max(nearest, traces[is_first:].real.sum(axis=1).max(initial=-np.inf))
        is_first = False
    whole = np.rint(means.real)
    if not (
        error < _MOST_ERROR
        and np.abs(means - whole).max() < 1 / 4
        and (whole.diagonal() == 1).all()
    ):
        raise Incomplete(_TOO_COARSE)
    firsts = whole.argmax(axis=1)
    is_faithful = bool(size - nearest > 2 * size * (leak + stable.error))
    return Split(np.unique(firsts, return_inverse=True)[1].tolist(), is_faithful, error / size)


def prove_real_blocks(
    multiplied: Multiplied, real: list[slice], fine: Blocks, split: Split
) -> None:
    """Raises `Incomplete` unless each of the `real` blocks is irreducible over the reals.

    It is if it has one complex part, or two of which the first is not of real type. Beside a different
    part, one of real type is its own conjugate. One that keeps an antisymmetric form is quaternionic.
    """
    random, size = np.random.default_rng(0), len(fine.basis)
    drawn, doubled = np.zeros((size, size), complex), []
    for block in real:
        held = [n for n, span in enumerate(fine.spans) if block.start <= span.start < block.stop]
        if len(held) == 1:
            continue
        first = fine.basis[:, fine.spans[held[0]]]
        if len(held) > 2 or spectral(first.T @ first) > 1 / 2:
            raise Incomplete(_TOO_COARSE)
        if split.kinds[held[0]] == split.kinds[held[1]]:
            form = random.standard_normal((first.shape[1],) * 2)
            drawn += first @ (form - form.T) @ first.T
            doubled.append(block)
    if doubled:
        kept = multiplied.mean_of_conjugates(drawn)
        if not all(spectral(kept[own, own]) > split.error * spectral(drawn) for own in doubled):
            raise Incomplete(_TOO_COARSE)

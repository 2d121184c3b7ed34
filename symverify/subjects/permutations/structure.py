"""Claims that every set of permutations gets: orthogonality, commutation and derived swaps."""

from string import ascii_uppercase

import numpy as np

from symverify.algebra.permutations.images import identity
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Explicit, Power, Product, Relation
from symverify.budget import BLOCK_ENTRIES, Meter
from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, OutOfBudget
from symverify.io.arrays import Floats
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.statements import Commutation, OrderMatters, Orthogonal

COMMUTATION_OPERATORS = 128
_DERIVED_SWAPS = 4
_MEASURING_SHARE = 0.05


def prove_orthogonality(equations: Equations, matrices: Floats | None) -> Claim:
    """Prove `P @ P.T = I`: the transposed table, then the table, returns every slot to itself."""
    question = Orthogonal()
    try:
        for name in equations.action.names:
            if equations.counterexample(Relation(Product((Power(name, -1), name)))) is not None:
                raise Inconsistent(f"{name} snapped to a permutation, yet has no inverse.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    if matrices is None or not _measurable(matrices, equations.prover.meter):
        return question.proved()
    residual = max(map(_orthogonality_residual, matrices))
    return question.proved(
        f"The stored matrices miss it by about {residual:.2g}." if residual else ""
    )


def _measurable(matrices: Floats, meter: Meter) -> bool:
    """Whether the stored matrices' residual, on which nothing rests, is cheap."""
    work = matrices.size * matrices.shape[-1]
    return 16 * matrices[0].size <= meter.bytes and meter.share(_MEASURING_SHARE).affords(work)


def _orthogonality_residual(matrix: Floats) -> float:
    matrix = matrix.astype(float)
    product = matrix @ matrix.T
    product[np.diag_indices_from(product)] -= 1
    return float(max(product.max(), -product.min()))


def prove_commutation(equations: Equations) -> Claim:
    """Sort the pairs of operators into those that commute and those that do not.

    Operators that touch no slot in common commute. For other pairs, either a slot shows that the
    two orders differ, or Z3 proves that none does.
    """
    action = equations.action
    moved = (action.images != identity(action.degree)).astype(np.float32)
    for row, images in zip(moved, action.images):
        row[images[row > 0]] = 1  # a function may move things to a slot that it fixes
    overlapping = [
        (action.names[i], action.names[j]) for i, j in np.argwhere(np.triu(moved @ moved.T, 1))
    ]
    swapped = {pair: Relation(Product(pair), Product(pair[::-1])) for pair in overlapping}
    # Few slots are compared at once, so that even an unknown claim says which pairs differ.
    meter = equations.prover.meter if len(swapped) * action.degree > BLOCK_ENTRIES else None
    pairs = len(action.names) * (len(action.names) - 1) // 2
    try:
        slots = {pair: action.differs_at(relation, meter) for pair, relation in swapped.items()}
    except OutOfBudget as reason:
        return Commutation(pairs, None).unknown(reason)
    apart = {pair: slot for pair, slot in slots.items() if slot is not None}
    witnesses: list[list[str | int]] = [[*pair, slot] for pair, slot in apart.items()]
    question = Commutation(pairs, list(map(list, apart)))
    try:
        for pair, relation in swapped.items():
            if slots[pair] is None and equations.counterexample(relation) is not None:
                raise Inconsistent(f"Z3 and the replay disagree on {relation}.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    return question.proved(certificate=OrderMatters(witnesses))


def derived_swaps(action: Action) -> list[tuple[str, Product, Explicit]]:
    """If the operators are swaps, the name, word and images of further swaps with slot A.

    Conjugating the swap of W and X by that of A and W gives the swap of A and X.
    """
    if action.degree > len(ascii_uppercase):
        return []
    moved = [np.flatnonzero(row != identity(action.degree)).tolist() for row in action.images]
    if any(len(slots) != 2 for slots in moved):
        return []
    known = {slots[1]: name for name, slots in zip(action.names, moved) if slots[0] == 0}
    queue, derived = list(known), []
    for near in queue:
        for step, slots in zip(action.names, moved):
            far = sum(slots) - near
            if near in slots and far not in (0, *known):
                name = known[far] = f"A{ascii_uppercase[far]}"
                images = [far if x == 0 else 0 if x == far else x for x in range(action.degree)]
                word = Product((known[near], step, known[near]), as_matrices=True)
                derived.append((name, word, Explicit(tuple(images))))
                queue.append(far)
    derived = derived[:_DERIVED_SWAPS]
    return [] if any(name in action.names for name, _, _ in derived) else derived

"""Whether stored matrices keep the total."""

from fractions import Fraction

from symverify.algebra.notation.cycles import slot_name
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, OutOfBudget
from symverify.exact import as_written, rounded_up
from symverify.io.arrays import Floats
from symverify.numerics.sums import exact_sums
from symverify.operators.statements import ColumnSums, LargestChange, WrongTotal
from symverify.solver.smt import Obligation, Prover, real, reals, total


def prove_column_sums(
    question: ColumnSums,
    names: tuple[str, ...],
    matrices: Floats,
    prover: Prover,
    *,
    rows: bool = False,
) -> Claim:
    """Decide whether `|sum(M @ x) - sum(x)| <= tolerance * sum(|x|)` for every `M` and `x`.

    The change is `sum(c[j] * x[j])`, where `c[j]` is column j's exact sum less 1. Z3 looks for an
    `x = p - q` with `p, q >= 0` that breaks the bound, given each column's extremes over the
    operators. The bound is symmetric under `x -> -x`, so one sign suffices. It fails only if it
    fails for the worst column alone, and that witness is replayed in rationals. With `rows`, the
    question is about the transposes.
    """
    matrices = matrices.mT if rows else matrices
    limit = as_written(question.tolerance)
    try:
        extremes, (index, slot), worst = _excesses(matrices, prover.meter)
    except OutOfBudget as reason:
        return question.unknown(reason)
    columns = list(dict.fromkeys(extremes))
    parts = [f"{sign}{j}" for j in range(len(columns)) for sign in "pq"]
    gains = [
        f"(- (* {real(high)} p{j}) (* {real(low)} q{j}))" for j, (low, high) in enumerate(columns)
    ]
    obligation = Obligation(
        "\n".join([reals(parts), *(f"(assert (>= {part} 0.0))" for part in parts)]),
        (f"(> {total(gains)} (* {real(limit)} {total(parts)}))",),
        "QF_LRA",
    )
    try:
        if prover.countermodel(obligation) is None:
            change = rounded_up(worst)
            detail = f"The worst {'row' if rows else 'column'} misses a sum of 1 by {change:.2g}."
            return question.proved(detail, LargestChange(change))
    except OutOfBudget as reason:
        return question.unknown(reason)
    after = sum(map(Fraction, matrices[index, :, slot].tolist()), Fraction(0))
    if abs(after - 1) <= limit:
        raise Inconsistent("Z3's counterexample to a column sum did not replay.")
    name, where = names[index], slot_name(slot)
    fault = (
        f"The row of {name} for {where} sums to"
        if rows
        else f"{name} turns 1 in {where} into a total of"
    )
    return question.refuted(f"{fault} {float(after):.9g}.", WrongTotal(name, slot, float(after)))


def _excesses(
    matrices: Floats, meter: Meter
) -> tuple[list[tuple[Fraction, Fraction]], tuple[int, int], Fraction]:
    """Each column's least and greatest sum less 1, then where that is largest in size, and the size."""
    extremes: list[tuple[Fraction, Fraction]] = []
    place, worst = (0, 0), Fraction(0)
    for block in meter.blocks(matrices, "adding the columns"):
        excess = exact_sums(matrices[block], 1, meter).plus(-1)
        found = [
            (Fraction(low, excess.denominator), Fraction(high, excess.denominator))
            for low, high in zip(excess.numerators.min(axis=0), excess.numerators.max(axis=0))
        ]
        extremes = [(min(a, c), max(b, d)) for (a, b), (c, d) in zip(extremes or found, found)]
        index, slot = excess.argmax()
        if abs(excess[index, slot]) > worst:
            place, worst = (block.start + index, slot), abs(excess[index, slot])
    return extremes, place, worst

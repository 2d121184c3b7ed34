"""The `conservation` claims: a command keeps the total."""

from fractions import Fraction

from symverify.algebra.notation.cycles import slot_name
from symverify.budget import Meter
from symverify.claims.claim import Claim, Question
from symverify.errors import OutOfBudget
from symverify.exact import as_written, rounded_up
from symverify.io.arrays import Floats
from symverify.numerics.sums import exact_sums
from symverify.solver.smt import Obligation, Prover, real, reals, total
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.nearest import Exact


def prove_stored_conservation(
    names: tuple[str, ...],
    matrices: Floats,
    tolerance: float,
    prover: Prover,
    *,
    rows: bool = False,
) -> Claim:
    """Decide whether `|sum(M @ x) - sum(x)| <= tolerance * sum(|x|)` for every `M` and `x`.

    The change is `sum(c[j] * x[j])`, where `c[j]` is column j's exact sum less 1. Z3 looks for an
    `x = p - q` with `p, q >= 0` that breaks the bound, given each column's extremes over the
    operators. The bound is symmetric under `x -> -x`, so one sign suffices. It fails only if it
    fails for the worst column alone, and that witness is replayed in rationals.
    """
    statement = f"one command changes sum(x) by at most {tolerance:g} * sum(abs(x))"
    if rows:  # the same claim about the transposes
        statement = f"each row sums to 1 within {tolerance:g}"
        matrices = matrices.mT
    question = Question("conservation", "stored", statement)
    limit = as_written(tolerance)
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
            return question.proved(f"The most is {change:.2g}.", change=change)
    except OutOfBudget as reason:
        return question.unknown(reason)
    after = sum(map(Fraction, matrices[index, :, slot].tolist()), Fraction(0))
    if abs(after - 1) <= limit:
        return question.unknown("Z3's counterexample did not replay.")
    name, where = names[index], slot_name(slot, matrices.shape[-1])
    fault = (
        f"Row {slot} of {name} sums to"
        if rows
        else f"{name} turns 1 in slot {where} into a total of"
    )
    return question.refuted(
        f"{fault} {float(after):.9g}.", operator=name, slot=slot, total=float(after)
    )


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


def prove_exact_length(exact: Exact, prover: Prover) -> Claim:
    """Prove `|P @ x|^2 = |x|^2` for every `x`, where each entry of `P @ x` is a signed entry of `x`."""
    question = Question(
        "conservation", "exact", "the snapped operators keep the length of x exactly"
    )
    before = [f"x{slot}" for slot in range(exact.images.shape[1])]
    try:
        for images, signs in prover.meter.each(zip(exact.images, exact.signs), "proving lengths"):
            after = [before[j] if signs[j] > 0 else f"(- {before[j]})" for j in images.argsort()]
            sums = " ".join(total([f"(* {x} {x})" for x in side]) for side in (after, before))
            if prover.countermodel(Obligation(reals(before), (f"(distinct {sums})",), "QF_NRA")):
                return question.unknown("Z3 found a counterexample, which cannot be replayed.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    return question.proved()


def prove_exact_conservation(equations: Equations) -> Claim:
    """Prove `sum(P @ x) = sum(x)` for every `x`, on each set of slots that an operator moves."""
    question = Question("conservation", "exact", "the snapped operators keep sum(x) exactly")
    names = equations.action.names
    done: set[tuple[int, ...]] = set()
    try:
        for (table,) in (t for name in names for t in equations.orbit_tables([name])):
            if table in done:
                continue
            done.add(table)
            before = [f"x{slot}" for slot in range(len(table))]
            arriving: list[list[str]] = [[] for _ in table]
            for content, image in zip(before, table):
                arriving[image].append(content)
            differs = f"(distinct {total(list(map(total, arriving)))} {total(before)})"
            if equations.prover.countermodel(Obligation(reals(before), (differs,), "QF_LRA")):
                return question.unknown("Z3 found a counterexample, which cannot be replayed.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    return question.proved()

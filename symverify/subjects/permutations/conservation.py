"""What the snapped operators keep exactly: the total, or the length."""

from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, OutOfBudget
from symverify.solver.smt import Obligation, Prover, reals, total
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.nearest import Exact
from symverify.subjects.permutations.statements import KeepsLength, KeepsTotal


def prove_exact_length(exact: Exact, prover: Prover) -> Claim:
    """Prove `|P @ x|^2 = |x|^2` for every `x`, where each entry of `P @ x` is a signed entry of `x`."""
    question = KeepsLength()
    before = [f"x{slot}" for slot in range(exact.images.shape[1])]
    try:
        for images, signs in prover.meter.each(zip(exact.images, exact.signs), "proving lengths"):
            after = [before[j] if signs[j] > 0 else f"(- {before[j]})" for j in images.argsort()]
            sums = " ".join(total([f"(* {x} {x})" for x in side]) for side in (after, before))
            if prover.countermodel(Obligation(reals(before), (f"(distinct {sums})",), "QF_NRA")):
                raise Inconsistent(f"Z3 denies that {question}.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    return question.proved()


def prove_exact_conservation(equations: Equations) -> Claim:
    """Prove `sum(P @ x) = sum(x)` for every `x`, on each set of slots that an operator moves."""
    question = KeepsTotal()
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
                raise Inconsistent(f"Z3 denies that {question}.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    return question.proved()

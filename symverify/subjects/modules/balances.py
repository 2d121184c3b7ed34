"""Claims that hold by construction: for all weights and inputs of a captured module."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from symverify.budget import Meter
from symverify.checker.graph_proofs import (
    MOST_MONOMIALS,
    Crowded,
    Means,
    Stuck,
    Unbalanced,
    require_balance,
    require_non_negative,
    rounding_bound,
)
from symverify.checker.graph_rounding import is_arithmetic
from symverify.checker.graph_values import values_beneath
from symverify.checker.ledger import Skipped, Wrong
from symverify.claims.claim import Claim, Statement
from symverify.errors import Incomplete, Inconsistent, NoPremise, OutOfBudget, Unsupported
from symverify.graph.nodes import Line
from symverify.graph.witnesses import Runs, Witness, first_trials, more_trials
from symverify.numerics.precision import float32_products
from symverify.solver.smt import Prover
from symverify.subjects.modules.graphs import Graphs
from symverify.subjects.modules.statements import (
    ErrorBound,
    KeepsBalance,
    NonNegativeOutputs,
    RealRun,
    RoundingBound,
)
from symverify.subjects.modules.term_queries import confirm, is_never_negative

_FEW_MONOMIALS = 30_000  # past this, a search for a witness is cheaper than going on
_BYTES_A_MONOMIAL = 1_000
_PROOF_SHARE = 0.75  # of the time; the rest is for a witness, should the proof fail
_NOT_REPLAYED = "No run of the real module showed a failure."


@dataclass(frozen=True)
class Subject:
    """A module's `graphs`, or else the `obstacle` to capturing it, and real runs of it."""

    graphs: Graphs
    obstacle: OutOfBudget | None
    runs: Runs
    names: Sequence[str]


@contextmanager
def _deciding(prover: Prover, meter: Meter, doing: str, most: int) -> Iterator[Means]:
    """The means for the checker's rules, with Z3. An error's cause says where they got stuck."""
    most = min(most, meter.bytes // _BYTES_A_MONOMIAL)
    solver = partial(is_never_negative, prover)
    try:
        yield Means(partial(meter.tick, doing), most, solver, partial(confirm, prover))
    except Stuck as stuck:
        no_rule = not isinstance(stuck, Unbalanced) and stuck.suspects[0].kind == "unknown"
        raise (Unsupported if no_rule else Incomplete)(str(stuck)) from stuck
    except Skipped as reason:
        raise Unsupported(str(reason)) from None
    except RecursionError:
        raise Unsupported("it scales a value too many times in a row") from None
    except Wrong as fault:
        raise Inconsistent(f"a module's graph is malformed: {fault}.") from None


def prove_balance(question: KeepsBalance, subject: Subject, prover: Prover) -> Claim:
    """Decide whether the two sides of the balance are the same real function.

    Each entry of their difference is a polynomial in the graph's entries. The checker's rule
    simplifies it to zero, and Z3 proves each stretch of that. Ranges show that nothing on the way is
    NaN. The graph's entries may take values that the module's never do, so only a real run refutes.
    """
    witness = _search(subject.runs, first_trials())
    reason = _obstacle_to_balance(subject, prover, _FEW_MONOMIALS)
    if reason and not witness:
        witness = _search(subject.runs, more_trials())
    if reason and isinstance(reason.__cause__, Crowded) and not witness:
        reason = _obstacle_to_balance(subject, prover, MOST_MONOMIALS)
    if reason is None and witness is None:
        return question.proved("Z3 proved it over the reals, on the captured forward.")
    if witness:
        stuck = reason and reason.__cause__
        line = _culprit(witness, stuck, subject.graphs) if isinstance(stuck, Stuck) else None
        detail = f"a total of {witness.before:.9g} becomes {witness.after:.9g}."
        if f"{witness.before:.9g}" == f"{witness.after:.9g}":
            detail = (
                f"a total of {witness.before:.9g} changes by {witness.after - witness.before:.3g}."
            )
        return _refuted(question, subject, witness, detail, line)
    return _unsettled(question, reason)


def _obstacle_to_balance(subject: Subject, prover: Prover, most: int) -> OutOfBudget | None:
    """None is the proof."""
    meter = prover.meter.share(_PROOF_SHARE)
    try:
        with _deciding(prover, meter, "simplifying the balance", most) as means:
            require_balance(subject.graphs.read(computed=False), means)
    except OutOfBudget as failure:
        return failure
    return subject.obstacle


def prove_non_negative(question: NonNegativeOutputs, subject: Subject, prover: Prover) -> Claim:
    """Decide whether the inputs that `subject.runs` keeps non-negative give non-negative outputs.

    The checker's rule decides. Where that cannot tell a sign, Z3 looks a few levels down.
    """
    witness, reason = _search(subject.runs, first_trials(), one_sided=True), subject.obstacle
    try:
        with _deciding(prover, prover.meter, "bounding the outputs", MOST_MONOMIALS) as means:
            graphs = [] if witness else subject.graphs.read(computed=False)
            require_non_negative(graphs, question.given, means)
    except OutOfBudget as failure:
        reason = failure
    if reason is None and witness is None:
        return question.proved()
    if witness := witness or _search(subject.runs, more_trials(), one_sided=True):
        return _refuted(question, subject, witness, f"an output is {witness.after:.6g}.", None)
    return _unsettled(question, reason)


def prove_rounding(
    question: RoundingBound, subject: Subject, balance: Claim, prover: Prover
) -> Claim:
    """Bound how far rounding moves the balance, as a multiple of the question's measure."""
    if balance.verdict != "proved":
        return question.unknown(NoPremise("this rests on the exact balance, which is not proved."))
    try:
        error = _rounding(subject, question.dtype, prover)
    except OutOfBudget as reason:
        gates = isinstance(reason.__cause__, Unbalanced)
        preface = "the balance must hold whatever each gate computes, but " if gates else ""
        return question.unknown(reason, preface + _sentence(reason))
    if error >= 1:
        useless = (
            f"the best bound, {error:.2g} * {question.measure}, says nothing. Ask about one step."
        )
        return question.unknown(Incomplete(useless))
    shown = float(f"{error * 1.01:.2e}")
    detail = f"Assuming that {question.conditions}."
    return replace(question, bound=shown).proved(detail, ErrorBound(shown))


def _rounding(subject: Subject, dtype: str, prover: Prover) -> float:
    with _deciding(prover, prover.meter, "bounding the rounding", MOST_MONOMIALS) as means:
        graphs = subject.graphs.read(computed=True)
        used = (value for graph in graphs for value in values_beneath(graph.sides, is_arithmetic))
        narrows = dtype == "float32" != float32_products()
        if narrows and any(value.kind == "matmul" for value in used):
            raise Unsupported(f"Torch is set to multiply float32 matrices in {float32_products()}")
        return rounding_bound(graphs, dtype, means)


def _search(runs: Runs, trials: list[Any], *, one_sided: bool = False) -> Witness | None:
    with suppress(OutOfBudget):
        return runs.find(trials, one_sided=one_sided)
    return None


def _sentence(reason: object) -> str:
    return f"{str(reason).rstrip('.')}."


def _culprit(witness: Witness, stuck: Stuck, graphs: Graphs) -> Line | None:
    """A division that was seen to lose mass, if the proof stopped there too. Else where it stopped."""
    suspects = [(value.kind, graphs.lines[value.line]) for value in stuck.suspects]
    lines = [line for _, line in suspects if line != Line()]
    leaking = [line for line in witness.leaking if line in lines]
    others = [line for kind, line in suspects if kind != "reciprocal"]
    return next(iter([*leaking, *(line for line in others if line in lines), *lines]), None)


def _refuted(
    question: Statement, subject: Subject, witness: Witness, outcome: str, line: Line | None
) -> Claim:
    trial = witness.trial
    detail = (
        f"With {witness.weights_in_words} and {witness.inputs_in_words(subject.names)}, {outcome}"
    )
    culprit = None
    if line:
        detail += f" It is lost at {line}."
        culprit = {"file": line.file, "line": line.number, "module": line.module}
    seed = trial.seed if trial.weights else None
    return question.refuted(detail, RealRun(witness.inputs, seed, witness.weights, culprit))


def _unsettled(question: Statement, reason: OutOfBudget | None) -> Claim:
    why = reason or Incomplete("no graph was captured")
    return question.unknown(why, f"{_sentence(why)} {_NOT_REPLAYED}")

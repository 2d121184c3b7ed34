"""Claims that hold by construction: for all weights and inputs of a captured module."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symverify.claims.claim import Claim, Statement
from symverify.errors import (
    Incomplete,
    Inconsistent,
    NoPremise,
    OutOfBudget,
    Reason,
    Unsupported,
    listing,
)
from symverify.graph.lowering import Lowered, lower
from symverify.graph.nodes import Graph, Line
from symverify.graph.primitives import Value, beneath
from symverify.graph.ranges import Ranges
from symverify.graph.reduction import reduce
from symverify.graph.rounding import rounding_error
from symverify.graph.terms import Polynomial, Terms, scaled, total
from symverify.graph.witnesses import Runs, Witness, first_trials, more_trials
from symverify.numerics.formats import FORMATS, Format
from symverify.solver.smt import Prover
from symverify.subjects.modules.statements import (
    ErrorBound,
    KeepsBalance,
    NonNegativeOutputs,
    RealRun,
    RoundingBound,
)
from symverify.subjects.modules.term_queries import identity, nearby

_MOST_MONOMIALS = 400_000
_FEW_MONOMIALS = 30_000  # past this, a search for a witness is cheaper than going on
_LEVELS = (2, 5, 12, 40)
_PROOF_SHARE = 0.75  # of the time; the rest is for a witness, should the proof fail
_SHOWN_CHARACTERS = 100
_NOT_REPLAYED = "No run of the real module showed a failure."


@dataclass(frozen=True)
class Subject:
    """A module's `graphs`, or else the `obstacle` to capturing it, and real runs of it."""

    graphs: Sequence[Graph]
    obstacle: OutOfBudget | None
    runs: Runs
    names: Sequence[str]


class _Lost(OutOfBudget):
    """The proof does not go through. `suspects` are the values that it cannot get past."""

    reason: Reason = "incomplete"

    def __init__(self, message: str, suspects: Sequence[Value]) -> None:
        super().__init__(message)
        self.suspects = suspects


class _NoRule(_Lost):
    reason = "unsupported"


class _Crowded(_Lost):
    """The polynomial grew past the number of monomials allowed."""


def prove_balance(question: KeepsBalance, subject: Subject, prover: Prover) -> Claim:
    """Decide whether the two sides of the balance are the same real function.

    Each entry of their difference is a polynomial in the graph's entries. Z3 proves each stretch
    of its simplification, and that what remains is zero. Ranges show that nothing on the way is
    NaN. The graph's entries may take values that the module's never do, so only a real run refutes.
    """
    witness = _search(subject.runs, first_trials())
    reason = _obstacle_to_balance(subject, prover, _FEW_MONOMIALS)
    if reason and not witness:
        witness = _search(subject.runs, more_trials())
    if isinstance(reason, _Crowded) and not witness:
        reason = _obstacle_to_balance(subject, prover, _MOST_MONOMIALS)
    if reason is None and witness is None:
        return question.proved("Z3 proved it over the reals, on the captured forward.")
    if witness:
        line = _culprit(witness, reason.suspects if isinstance(reason, _Lost) else [])
        detail = f"a total of {witness.before:.9g} becomes {witness.after:.9g}."
        if f"{witness.before:.9g}" == f"{witness.after:.9g}":
            detail = (
                f"a total of {witness.before:.9g} changes by {witness.after - witness.before:.3g}."
            )
        return _refuted(question, subject, witness, detail, line)
    return _unsettled(question, reason)


def _obstacle_to_balance(subject: Subject, prover: Prover, most: int) -> OutOfBudget | None:
    """None is the proof."""
    try:
        for graph in subject.graphs:
            sides = lower(graph, exact=True).of(graph.answers)
            ranges = Ranges(sides, [], prover.meter)
            for side in sides:
                _require_defined(ranges, side)
            _require_equal(Terms(sides, ranges), sides, prover, most)
    except OutOfBudget as failure:
        return failure
    return subject.obstacle


def _require_defined(ranges: Ranges, value: Value) -> None:
    if doubtful := ranges.first_undefined(value):
        if doubtful.kind == "unknown" and "empty" not in doubtful.detail:
            raise _NoRule(f"there is no rule for {doubtful.name}, at {doubtful.line}", [doubtful])
        where = "" if doubtful.kind == "constant" else f" at {doubtful.line}"
        raise _Lost(f"{doubtful.name}{where} may give NaN or infinity", [doubtful])


def _require_equal(terms: Terms, sides: list[Value], prover: Prover, most: int) -> None:
    """Raises `OutOfBudget` unless the sides are equal, entry by entry."""
    meter = prover.meter.share(_PROOF_SHARE)
    for before, after in dict.fromkeys(
        zip(*(terms.numbers(side).ravel().tolist() for side in sides))
    ):
        try:
            difference = total([terms.form(after), scaled(terms.form(before), -1)])
            found = reduce(terms, difference, meter, most)
        except RecursionError:
            raise Unsupported("it scales a value too many times in a row") from None
        suspects = found.suspects
        if found.rest is None or not _always(terms, found.rest, "(distinct {} 0.0)", prover):
            at = dict.fromkeys(f"{value.name} at {value.line}" for value in suspects)
            reason = (
                f"the proof cannot get past {listing(at, 3)}" if at else "the sides differ as sums"
            )
            lost = _Crowded if found.rest is None else _Lost
            raise lost(f"{reason}, with constants taken exactly", suspects)
        for stretch in found.stretches:
            if prover.countermodel(identity(stretch)) is not None:
                raise Inconsistent("Z3 denies a step of the simplification.")


def _always(terms: Terms, polynomial: Polynomial, counterexample: str, prover: Prover) -> bool:
    """Whether Z3 rules `counterexample` out, looking ever deeper into the terms."""
    if not polynomial:
        return True
    asked = None
    for levels in _LEVELS if terms.ranges else ():
        prover.meter.tick("proving with Z3")
        if (obligation := nearby(terms, polynomial, counterexample, levels)) in (None, asked):
            break
        asked = obligation
        with suppress(OutOfBudget):
            if obligation and prover.countermodel(obligation) is None:
                return True
    return False


def prove_non_negative(question: NonNegativeOutputs, subject: Subject, prover: Prover) -> Claim:
    """Decide whether the inputs that `subject.runs` keeps non-negative give non-negative outputs.

    Ranges pass up through the graph. Where one is too coarse, as for `x - gate * x`, Z3 looks a
    few levels down and takes the entries below as arbitrary within their ranges.
    """
    witness, reason = _search(subject.runs, first_trials(), one_sided=True), subject.obstacle
    try:
        for graph in () if witness else subject.graphs:
            _non_negative(lower(graph, exact=True), subject.runs.non_negative, prover)
    except OutOfBudget as failure:
        reason = failure
    if reason is None and witness is None:
        return question.proved()
    if witness := witness or _search(subject.runs, more_trials(), one_sided=True):
        return _refuted(question, subject, witness, f"an output is {witness.after:.6g}.", None)
    return _unsettled(question, reason)


def _non_negative(lowered: Lowered, positions: Iterable[int], prover: Prover) -> None:
    graph, named = lowered.graph, set(map(str, positions))
    given = [lowered.values[node] for node in graph.inputs if graph.nodes[node].name in named]
    outputs = lowered.of(graph.outputs)
    terms = Terms(outputs, None)

    def holds(value: Value, ranges: Ranges) -> bool:
        doubtful = np.broadcast_to(ranges[value].low < 0, value.shape)
        entries = dict.fromkeys(terms.numbers(value)[doubtful].tolist())
        return all(_always(terms, terms.form(term), "(< {} 0.0)", prover) for term in entries)

    def sharpen(ranges: Ranges, value: Value) -> None:
        terms.ranges = ranges
        if value.kind != "add" or ranges[value].state.any() or (ranges[value].low >= 0).all():
            return
        parts = [ranges[operand] for operand in value.operands]
        takes_away = any(
            (a.low >= 0).all() and (b.high <= 0).all() for a, b in (parts, parts[::-1])
        )
        if takes_away and holds(value, ranges):
            ranges.known[value] = replace(ranges[value], low=np.array(0.0))

    ranges = Ranges(outputs, given, prover.meter, sharpen)
    for output in outputs:
        _require_defined(ranges, output)
        if not holds(output, ranges):
            negative = beneath([output], lambda value: bool((ranges[value].low < 0).any()))
            last = [v for v in negative if v.kind != "move" and (ranges[v].low < 0).any()][-1]
            raise Incomplete(f"{last.name} at {last.line} may be negative")


def prove_rounding(
    question: RoundingBound, subject: Subject, balance: Claim, prover: Prover
) -> Claim:
    """Bound how far rounding moves the balance, as a multiple of the question's measure.

    The sides must be equal whatever each gate computes, so a gate that is computed twice counts
    as two. What is left is the rounding of the sums and products between the gates.
    """
    form, measure = FORMATS[question.dtype], question.measure
    if balance.verdict != "proved":
        return question.unknown(NoPremise("this rests on the exact balance, which is not proved."))
    try:
        error = max(_rounding(lower(graph, exact=False), form, prover) for graph in subject.graphs)
    except _Lost as reason:
        return question.unknown(
            reason, f"the balance must hold whatever each gate computes, but {reason}."
        )
    except OutOfBudget as reason:
        return question.unknown(reason, _sentence(reason))
    if error >= 1:
        useless = f"the best bound, {error:.2g} * {measure}, says nothing. Ask about one step."
        return question.unknown(Incomplete(useless))
    shown = float(f"{error * 1.01:.2e}")
    detail = "Assuming that nothing overflows, and that no divisor underflows to zero."
    return replace(question, bound=shown).proved(detail, ErrorBound(shown))


def _rounding(lowered: Lowered, form: Format, prover: Prover) -> float:
    sides = lowered.of(lowered.graph.answers)
    error = rounding_error(sides, form, prover.meter)
    _require_equal(Terms(sides, None), sides, prover, _MOST_MONOMIALS)
    return error


def _search(runs: Runs, trials: list[Any], *, one_sided: bool = False) -> Witness | None:
    with suppress(OutOfBudget):
        return runs.find(trials, one_sided=one_sided)
    return None


def _sentence(reason: object) -> str:
    return f"{str(reason).rstrip('.')}."


def _culprit(witness: Witness, suspects: Sequence[Value]) -> Line | None:
    """A division that was seen to lose mass, if the proof stopped there too. Else where it stopped."""
    lines = [value.line for value in suspects if value.line != Line()]
    leaking = [line for line in witness.leaking if line in lines]
    others = [value.line for value in suspects if value.kind != "reciprocal"]
    return next(iter([*leaking, *(line for line in others if line in lines), *lines]), None)


def _refuted(
    question: Statement, subject: Subject, witness: Witness, outcome: str, line: Line | None
) -> Claim:
    trial = witness.trial
    shown = (f"{name} = {_brief(value)}" for name, value in zip(subject.names, witness.inputs))
    detail = f"With {witness.weights_in_words} and {', '.join(shown)}, {outcome}"
    culprit = None
    if line:
        detail += f" It is lost at {line}."
        culprit = {"file": line.file, "line": line.number, "module": line.module}
    seed = trial.seed if trial.weights else None
    return question.refuted(detail, RealRun(witness.inputs, seed, witness.weights, culprit))


def _unsettled(question: Statement, reason: OutOfBudget | None) -> Claim:
    why = reason or Incomplete("no graph was captured")
    return question.unknown(why, f"{_sentence(why)} {_NOT_REPLAYED}")


def _brief(value: Any) -> str:
    def spelt(item: Any) -> str:
        if isinstance(item, list):
            return f"[{', '.join(map(spelt, item[:_SHOWN_CHARACTERS]))}]"
        return f"{item:.4g}" if isinstance(item, float) else str(item)

    text = spelt(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."

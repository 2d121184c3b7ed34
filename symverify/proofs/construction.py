"""Claims that hold by construction: for all weights and inputs of a traced module."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from symverify.errors import OutOfBudget, listing
from symverify.floats.formats import Format
from symverify.proofs.claim import Claim, Question
from symverify.proofs.smt import Obligation, Prover, real
from symverify.tracing.balance import Replay
from symverify.tracing.rounding import rounding_error
from symverify.tracing.terms import INFINITY, NON_NEGATIVE, Terms
from symverify.tracing.trace import INPUT, WEIGHT, Trace

_OPAQUE = ("max", "reciprocal")
_SMALL_QUERY = 200
_NOT_REPLAYED = "No run of the real module showed a failure."


def prove_balance(
    statement: str, traced: Trace | str, runs: Sequence[Replay], prover: Prover
) -> Claim:
    """Decide whether the two sides of the balance are the same real function.

    Every value that the module can compute is a value of its terms, so it is enough that Z3 finds
    none on which the sides differ. Terms may take values that the module never does, so only a
    run of the real module refutes.
    """
    question = Question("conservation", "exact", statement)
    failed = next((run for run in runs if run.imbalance), None)
    if failed:
        detail = f"{_weights(failed)}, a total of {failed.before:.6g} becomes {failed.after:.6g}."
        return question.refuted(detail, inputs=failed.inputs, weights_seed=failed.weights_seed)
    if isinstance(traced, str):
        return question.unknown(f"{traced} {_NOT_REPLAYED}")
    terms, opaque = traced.terms, True
    for sides in dict.fromkeys(zip(*(side.ravel().tolist() for side in traced.outputs[:2]))):
        goal = "(distinct {} {})"
        outer = list(terms.beneath(sides, _OPAQUE))
        finite = all(terms.terms[number].origin != INFINITY for number in outer)
        if finite and _holds(terms, outer, sides, goal, prover, opaque=True):
            continue
        whole, opaque = list(terms.beneath(sides)), False
        if not (finite and len(whole) < _SMALL_QUERY and _holds(terms, whole, sides, goal, prover)):
            return question.unknown(f"{_lost(terms, outer, prover)} {_NOT_REPLAYED}")
    detail = "Z3 proved it over the reals, on the traced forward."
    return question.proved(detail, for_any_gate_values=opaque)


def prove_non_negative(traced: Trace | str, runs: Sequence[Replay], prover: Prover) -> Claim:
    """Decide whether non-negative inputs give non-negative outputs.

    Ranges pass up through the terms. Where one is too coarse, Z3 looks a few levels down and takes
    the terms below as arbitrary within their ranges.
    """
    question = Question("non-negativity", "exact", "for all weights, no output is negative")
    if failed := next((run for run in runs if run.least < 0), None):
        detail = f"{_weights(failed)}, an output is {failed.least:.6g}."
        return question.refuted(detail, inputs=failed.inputs, weights_seed=failed.weights_seed)
    if isinstance(traced, str):
        return question.unknown(f"{traced} {_NOT_REPLAYED}")
    terms = traced.terms
    outputs = list(dict.fromkeys(n for part in traced.outputs[2:] for n in part.ravel().tolist()))

    def shown(number: int, levels: Iterable[int]) -> bool:
        cuts = (_near(terms, number, level) for level in levels)
        return any(_holds(terms, cut, [number], "(< {} 0.0)", prover) for cut in cuts if cut)

    for number in terms.beneath(outputs):
        term, known = terms.terms[number], terms.ranges[number]
        if known.low < 0 and term.kind in ("sum", "product"):
            plain = all(terms.ranges[part].low >= 0 for part in term.parts)
            if plain or (len(term.parts) <= 4 and shown(number, (3, 6))):
                terms.ranges[number] = replace(NON_NEGATIVE, high=known.high)
    for number in outputs:
        if not shown(number, (1, 0, 4, 8)):
            return question.unknown(
                f"{_lost(terms, terms.beneath([number]), prover)} {_NOT_REPLAYED}"
            )
    return question.proved()


def prove_rounding(traced: Trace | str, balance: Claim, form: Format) -> Claim:
    """Bound how far rounding moves the total, given that the balance holds for any gate values."""
    question = Question(
        "rounding", "executed", f"rounding in {form.name} keeps the total in bounds"
    )
    if isinstance(traced, str) or not balance.evidence.get("for_any_gate_values"):
        return question.unknown(
            "this rests on the exact balance holding for any values of the gates."
        )
    if len(traced.dtypes) > 1 or form.operand_bits:
        return question.unknown("the forward mixes floating-point formats.")
    state, result = (
        part.reshape(-1, part.shape[-1]) for part in (traced.inputs[0], traced.outputs[2])
    )
    error = max(
        rounding_error(traced.terms, after, set(before.tolist()), form)
        for before, after in zip(state, result)
    )
    if math.isinf(error):
        return question.unknown(
            "the outputs are not the state times constants, sigmoids and clamps that are computed once."
        )
    shown = float(f"{error * 1.01:.2e}")
    statement = f"in {form.name}, the total changes by at most {shown:g} * max(abs(x))"
    return replace(question, statement=statement).proved(bound=shown)


def _weights(run: Replay) -> str:
    own = run.weights_seed is None
    return f"With {'its own' if own else 'random'} weights and input {str(run.inputs[0])[:120]}"


def _near(terms: Terms, root: int, levels: int) -> list[int]:
    """The terms within `levels` of `root`, or none if there are too many to ask about."""
    found = {root}
    for _ in range(levels):
        found |= {part for number in found for part in terms.terms[number].parts}
    return sorted(found) if len(found) < _SMALL_QUERY else []


def _lost(terms: Terms, numbers: Iterable[int], prover: Prover) -> str:
    if prover.meter.seconds_left < 0:
        return "the time allowed ran out. Raise --max-seconds."
    found = [terms.terms[number] for number in numbers]
    origins = dict.fromkeys(str(t.origin) for t in reversed(found) if t.kind == "variable")
    blind = [name for name in origins if name not in (INPUT, WEIGHT, "softmax", "sigmoid")]
    if blind:
        return f"the proof loses track of the values at {listing(blind, 4)}."
    return f"it does not follow for arbitrary values of {listing(origins)}, with constants taken exactly."


_SPELLINGS = {
    "sum": "(+ {all})",
    "product": "(* {all})",
    "max": "(ite (> {all}) {all})",
    "rest": "(- 1.0 0.0 {all})",
    "reciprocal": "(/ 1.0 {all})",
}


def _holds(
    terms: Terms,
    numbers: list[int],
    roots: Sequence[int],
    goal: str,
    prover: Prover,
    opaque: bool = False,
) -> bool:
    """Whether Z3 rules out `goal` on `roots`. Terms whose parts are not in `numbers` are arbitrary.

    With `opaque`, so are maxima and reciprocals, and no ranges are assumed: a polynomial identity.
    """
    names: dict[int, Any] = {}
    lines = []
    for number in numbers:
        term, known = terms.terms[number], terms.ranges[number]
        names[number] = name = real(term.origin) if term.kind == "constant" else f"t{len(names)}"
        inside = all(part in names for part in term.parts) and not (opaque and term.kind in _OPAQUE)
        if term.kind in _SPELLINGS and inside:
            spelt = _SPELLINGS[term.kind].format(all=" ".join(names[part] for part in term.parts))
            lines.append(f"(define-fun {name} () Real {spelt})")
            if term.kind != "rest":
                continue
        elif term.kind != "constant":
            lines.append(f"(declare-const {name} Real)")
        if not opaque and term.kind != "constant":
            ends = [(">=", known.low), ("<=", known.high), (">", 0 if known.positive else math.inf)]
            lines += [
                f"(assert ({op} {name} {real(end)}))" for op, end in ends if abs(end) < math.inf
            ]
    obligation = Obligation("\n".join(lines), (goal.format(*map(names.get, roots)),), "QF_NRA")
    try:
        return prover.countermodel(obligation) is None
    except OutOfBudget:
        return False

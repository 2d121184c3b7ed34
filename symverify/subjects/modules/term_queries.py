"""Questions about terms as SMT-LIB. Terms are named as they appear, so like steps give one text."""

import math
from collections.abc import Iterable
from contextlib import suppress

from symverify.checker.graph_polynomials import TermPolynomial
from symverify.checker.graph_reduction import Stretch
from symverify.checker.graph_terms import Terms
from symverify.errors import Inconsistent, OutOfBudget
from symverify.solver.smt import Obligation, Prover, real, reals, total

_MOST_TERMS = 200
_LEVELS = (2, 5, 12, 40)
_COMPARISONS = {"gt": ">", "ge": ">=", "eq": "="}
_DEFINED = ("add", "mul", "div", "where", "sum", "scatter")


class _Names(dict[int, str]):
    def __missing__(self, term: int) -> str:
        self[term] = f"t{len(self)}"
        return self[term]

    def spelt(self, polynomial: TermPolynomial) -> str:
        parts = []
        for monomial, coefficient in polynomial.items():
            factors = [self[term] for term in monomial]
            if coefficient != 1 or not factors:
                factors.append(real(coefficient))
            parts.append(f"(* {' '.join(factors)})" if factors[1:] else factors[0])
        return total(parts)


def confirm(prover: Prover, stretch: Stretch) -> None:
    if prover.countermodel(_identity(stretch)) is not None:
        raise Inconsistent("Z3 denies a step of the simplification.")


def is_never_negative(prover: Prover, terms: Terms, polynomial: TermPolynomial) -> bool:
    """Whether Z3 shows that, looking ever deeper into the terms."""
    asked = None
    for levels in _LEVELS:
        prover.meter.tick("proving with Z3")
        if (obligation := _nearby(terms, polynomial, levels)) in (None, asked):
            break
        asked = obligation
        with suppress(OutOfBudget):
            if obligation and prover.countermodel(obligation) is None:
                return True
    return False


def _identity(stretch: Stretch) -> Obligation:
    """No values of the free terms make the stretch's change differ from its relations' sum."""
    names = _Names()
    change = names.spelt(stretch.change)
    zero = total([f"(* {names.spelt(a)} {names.spelt(b)})" for a, b in stretch.relations])
    defined = [
        f"(define-fun {names[term]} () Real {names.spelt(stretch.definitions[term])})"
        for term in sorted(stretch.definitions)
    ]
    free = [name for term, name in names.items() if term not in stretch.definitions]
    return Obligation(
        "\n".join([reals(free), *defined]), (f"(distinct {change} {zero})",), "QF_NRA"
    )


def _nearby(terms: Terms, polynomial: TermPolynomial, levels: int) -> Obligation | None:
    """`polynomial` is not negative, with the terms of the latest `levels` values defined.

    Earlier terms are arbitrary within their ranges. None if that takes too many terms.
    """
    names, meanings = _Names(), {}
    spelt = f"(< {names.spelt(polynomial)} 0.0)"
    while levels and (open_terms := [term for term in names if term not in meanings]):
        first = terms.owner(max(open_terms)).first
        latest = [term for term in open_terms if term >= first]
        for term in latest:
            meanings[term] = _meaning(terms, term, names)
            if len(names) > _MOST_TERMS:
                return None
        levels -= any(meanings[term] for term in latest)
    lines = []
    for term in sorted(names):
        if meaning := meanings.get(term):
            lines.append(f"(define-fun {names[term]} () Real {meaning})")
        else:
            lines.append(reals([names[term]]))
        lines += [] if meaning and _is_guarded(terms, term) else _facts(terms, term, names)
    return Obligation("\n".join(lines), (spelt,), "QF_NRA") if len(names) <= _MOST_TERMS else None


def _meaning(terms: Terms, term: int, names: _Names) -> str | None:
    value = terms.owner(term)
    if terms.span(term).state:
        return None
    if value.kind in _DEFINED or (value.kind == "matmul" and value.operands[0].shape[-1] <= 16):
        return names.spelt(terms.definition(term) or {})
    if value.kind not in ("max", "compare", "reciprocal"):
        return None
    operands = terms.operands(term)
    if any(terms.span(operand).state for operand in operands):
        return None
    both = " ".join(names.spelt(terms.form(operand)) for operand in operands)
    if value.kind == "compare":
        return f"(ite ({_COMPARISONS[value.detail]} {both}) 1.0 0.0)"
    return f"(ite (> {both}) {both})" if value.kind == "max" else f"(/ 1.0 {both})"


def _is_guarded(terms: Terms, term: int) -> bool:
    """Its range holds only where it is selected, so that must not be assumed of its definition."""
    value = terms.owner(term)
    reciprocal = value.operands[2] if value.kind == "div" else value
    return reciprocal.kind == "reciprocal" and reciprocal.detail is not None


def _facts(terms: Terms, term: int, names: _Names) -> Iterable[str]:
    low, high, nonzero, state = terms.span(term)
    value, name = terms.owner(term), names[term]
    if state:
        return
    for sign, end in ((">=", low), ("<=", high)):
        if math.isfinite(end):
            yield f"(assert ({sign} {name} {real(end)}))"
    if nonzero:
        yield f"(assert (distinct {name} 0.0))"
    if value.kind in ("softmax", "one_hot"):
        named = [
            names[other] for other in terms.simplex(term) or () if other <= term and other in names
        ]
        yield f"(assert (<= {total(named)} 1.0))"

"""A running error analysis of traced terms."""

import math
from collections.abc import Collection, Iterable

from symverify.floats.formats import OUTWARD, Format
from symverify.tracing.terms import Terms

_EXACTLY_RANGED = ("sigmoid", "hardsigmoid")
_UNBOUNDED = (0, math.inf, math.inf)


def rounding_error(
    terms: Terms, outputs: Iterable[int], state: Collection[int], form: Format
) -> float:
    """A bound on the outputs' errors together, as a fraction of the largest of `state`.

    Each term has a degree in the state, a bound on its size and one on its error. Gates, such as
    a sigmoid or a clamp, have no error: whatever value they compute is the arbitrary value that
    the exact balance was proved for. That needs each gate to have one value.
    """
    outputs = [int(number) for number in outputs]
    known: dict[int, tuple[int, float, float]] = {}
    for number in terms.beneath(outputs, stop_at=("max", "rest", "reciprocal")):
        term = terms.terms[number]
        if number in state:
            known[number] = 1, 1.0, 0.0
        elif term.kind == "constant":
            size = abs(float(term.origin))
            error = (
                0.0 if size in (0, 1) else 2 * form.unit * size + 2.0 ** (form.least - form.bits)
            )
            known[number] = 0, size, error
        elif term.kind == "sum" and len({known[part][0] for part in term.parts}) == 1:
            size, error = (sum(known[part][field] for part in term.parts) for field in (1, 2))
            error += float(form.growth(len(term.parts) - 1)) * (size + error)
            known[number] = known[term.parts[0]][0], size, error
        elif term.kind == "product":
            (p, a, da), (q, b, db) = (known[part] for part in term.parts)
            error = a * db + b * da + da * db
            if not _is_negation(terms, number):
                error += form.unit * (a * b + error) + form.underflow
            known[number] = (p + q, a * b, error) if math.isfinite(error) else _UNBOUNDED
        elif _may_differ(terms, number):
            known[number] = _UNBOUNDED
        else:
            low, high = _computed_range(terms, number)
            known[number] = 0, max(-low, high) * (1 + form.unit), 0.0
    linear = all(known[number][0] == 1 for number in outputs if number)
    error = sum(known[number][2] for number in outputs) * OUTWARD
    return error if linear and math.isfinite(error) else math.inf


def _is_negation(terms: Terms, number: int) -> bool:
    term = terms.terms[number]
    return term.kind == "product" and any(terms.terms[part].origin == -1 for part in term.parts)


def _may_differ(terms: Terms, gate: int) -> bool:
    """Whether `gate` is computed twice, from arithmetic that may round differently each time."""
    return gate in terms.repeated and not all(
        terms.terms[number].kind in ("constant", "variable", "max") or _is_negation(terms, number)
        for number in terms.beneath([gate])
    )


def _computed_range(terms: Terms, number: int, depth: int = 8) -> tuple[float, float]:
    """A range that holds in floating point too: through maxima and negations only."""
    term, known = terms.terms[number], terms.ranges[number]
    if term.kind == "constant" or (term.kind == "variable" and term.origin in _EXACTLY_RANGED):
        return float(known.low), float(known.high)
    if depth and term.kind in ("max", "product"):
        a, b = (_computed_range(terms, part, depth - 1) for part in term.parts)
        if term.kind == "max":
            return max(a[0], b[0]), max(a[1], b[1])
        for sign, other in ((a, b), (b, a)):
            if sign == (-1, -1):
                return -other[1], -other[0]
    return -math.inf, math.inf

"""Reports on the embeddings' laws.

The report quotes only the terms of each operation. The two sides of each law are put together
here, and compared as normal forms for each sign of a and of b.
"""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product, zip_longest
from pathlib import Path

from .fields import Fields, account_for_fields, below
from .ledger import Json, Ledger, Tick, need, stored_part
from .polynomials import (
    Real,
    constant,
    evaluator,
    logarithm,
    minus,
    over,
    plus,
    sign_of,
    times,
    with_signs,
)
from .rules import Rule, check_claims

Coordinates = list[Real]  # those that are left out at the end are zero; a number has one

_MAGNITUDE_AXIS = 1
_SIGN_AXIS = 2
_ZERO_AXIS = 3
_OPERATIONS = "encode_linear add subtract decode encode_logarithmic multiply divide"
_LAW_FIELDS = Fields(
    {
        *"terms settings.dim settings.scale".split(),
        *below("terms", "rows operations sha256"),
        *below("terms.operations", _OPERATIONS),
    },
    set(),
)


@dataclass(frozen=True)
class _Embeddings:
    terms: Json
    scale: Fraction
    tick: Tick

    def apply(self, operation: str, *arguments: Coordinates) -> Coordinates:
        def coordinate(argument: int, axis: int) -> Real:
            need(min(argument, axis) >= 0, "a term is malformed")
            return _along(axis, arguments[argument])

        value = evaluator(self.terms["rows"], coordinate, self.tick)
        return list(map(value, self.terms["operations"][operation]))

    def linear(self, number: Real) -> Coordinates:
        return self.apply("encode_linear", [number])

    def logarithmic(self, number: Real) -> Coordinates:
        return self.apply("encode_logarithmic", [number])

    def multiplied(self, a: Real, b: Real) -> Coordinates:
        return self.apply("multiply", self.logarithmic(a), self.logarithmic(b))


def _along(axis: int, vector: Coordinates) -> Real:
    return vector[axis] if axis < len(vector) else constant(0)


def _vector_sum(left: Coordinates, right: Coordinates) -> Coordinates:
    return [plus(x, y) for x, y in zip_longest(left, right, fillvalue=constant(0))]


def _log_magnitudes(e: _Embeddings, a: Real, b: Real) -> tuple[Coordinates, Coordinates]:
    both = times(a, b)
    size = over(logarithm(times(constant(sign_of(both)), both)), constant(e.scale))
    vectors = _vector_sum(e.logarithmic(a), e.logarithmic(b)), e.logarithmic(both)
    return [_along(_MAGNITUDE_AXIS, vector) for vector in vectors], [size, size]


@dataclass(frozen=True)
class _Law:
    """`e` is the linear embedding and `f` the logarithmic one."""

    equation: str
    sides: Callable[[_Embeddings, Real, Real], tuple[Coordinates, Coordinates]]
    non_zero: str = ""


_LAWS = {
    "linear": _Law(
        "e(a) + e(b) = e(a + b)",
        lambda e, a, b: (_vector_sum(e.linear(a), e.linear(b)), e.linear(plus(a, b))),
    ),
    "add": _Law(
        "add(e(a), e(b)) = e(a + b)",
        lambda e, a, b: (e.apply("add", e.linear(a), e.linear(b)), e.linear(plus(a, b))),
    ),
    "subtract": _Law(
        "subtract(e(a), e(b)) = e(a - b)",
        lambda e, a, b: (e.apply("subtract", e.linear(a), e.linear(b)), e.linear(minus(a, b))),
    ),
    "decode": _Law("decode(e(a)) = a", lambda e, a, _: (e.apply("decode", e.linear(a)), [a])),
    "magnitude": _Law(
        "the magnitudes of f(a) + f(b) and of f(a*b) are log|a*b| / scale", _log_magnitudes, "ab"
    ),
    "sign": _Law(
        "the sign of multiply(f(a), f(b)) is that of a*b",
        lambda e, a, b: (
            [_along(_SIGN_AXIS, e.multiplied(a, b))],
            [constant(sign_of(times(a, b)))],
        ),
    ),
    "zero": _Law(
        "the zero mask of multiply(f(a), f(b)) is 1 where a*b = 0 and 0 elsewhere",
        lambda e, a, b: (
            [_along(_ZERO_AXIS, e.multiplied(a, b))],
            [constant(sign_of(times(a, b)) == 0)],
        ),
    ),
    "multiply": _Law(
        "multiply(f(a), f(b)) = f(a*b)",
        lambda e, a, b: (e.multiplied(a, b), e.logarithmic(times(a, b))),
    ),
    "divide": _Law(
        "divide(f(a*b), f(b)) = f(a)",
        lambda e, a, b: (
            e.apply("divide", e.logarithmic(times(a, b)), e.logarithmic(b)),
            e.logarithmic(a),
        ),
        "b",
    ),
}


def check_laws(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    terms = stored_part(report, "terms")
    need(not files and not report["inputs"], "it is about no files")
    account_for_fields(report, _LAW_FIELDS, LAW_RULES, ledger)
    quoted_terms = json.dumps([terms["rows"], terms["operations"]], sort_keys=True)
    digest = hashlib.sha256(quoted_terms.encode()).hexdigest()
    need(digest == terms["sha256"], "the terms do not match their digest")
    dim, scale = report["settings"]["dim"], report["settings"]["scale"]
    need(0 < scale < math.inf, "the scale is malformed")
    need(max(map(len, terms["operations"].values())) <= dim, "a result has too many coordinates")
    ledger.aside.add("settings.dim")  # the terms say nothing of coordinates that stay zero
    asked = [{"type": "Law", "name": name} for name in _LAWS]
    embeddings = _Embeddings(terms, Fraction(scale), ledger.tick)
    check_claims(embeddings, report["claims"], asked, LAW_RULES, ledger)
    if ledger.status == 0:
        ledger.scope = [
            f"embeddings: e is the linear one and f the logarithmic one, with the scale {scale!r}",
            f"terms: as the report quotes them, SHA-256 {digest}; no code was compared with them",
            "arithmetic: that of the real numbers, without rounding",
        ]


def _law_holds(embeddings: _Embeddings, theorem: Json, _: Json) -> bool:
    """A side that is undefined equals nothing."""
    law = _LAWS[theorem["name"]]
    for signs in product(*((-1, 1) if name in law.non_zero else (-1, 0, 1) for name in "ab")):
        pairs = zip_longest(*law.sides(embeddings, *with_signs(*signs)), fillvalue=constant(0))
        if any(left is None or left != right for left, right in pairs):
            return False
    return True


def _law_sentence(theorem: Json) -> str:
    law = _LAWS[theorem["name"]]
    but = f" with {' and '.join(law.non_zero)} not zero" if law.non_zero else ""
    return f"by the terms that the report quotes, {law.equation}, for all real a and b{but}"


LAW_RULES = {"Law": Rule("law", "exact", _law_sentence, _law_holds, evidence="axioms a b")}

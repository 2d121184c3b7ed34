"""The embeddings' laws, proved on the terms that their own code builds."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import z3

from symverify.claims.claim import Claim
from symverify.errors import Incomplete, OutOfBudget
from symverify.solver.smt import Obligation, Prover, reals
from symverify.subjects.embeddings.geometry import MAGNITUDE, SIGN, ZERO, Linear, Logarithmic, Space
from symverify.subjects.embeddings.single import single_space
from symverify.subjects.embeddings.statements import Axioms, Law, LawName, Numbers

AXIOM = "log(x*y) = log(x) + log(y) for positive x and y"
Sides = Callable[[Linear, Logarithmic, Any, Any], tuple[Any, Any]]


def _product(_: Linear, e: Logarithmic, a: Any, b: Any) -> tuple[Any, Any]:
    return e.multiply(e.encode(a), e.encode(b)), e.encode(a * b)


def _magnitude(_: Linear, e: Logarithmic, a: Any, b: Any) -> tuple[Any, Any]:
    """Both the sum and the product's own coordinate are log|a*b|, over the scale."""
    size = e.space.log(e.space.where(a * b < 0, -1.0, 1.0) * (a * b)) / e.scale
    return [(e.encode(a) + e.encode(b))[MAGNITUDE], e.encode(a * b)[MAGNITUDE]], [size, size]


def _sign(_: Linear, e: Logarithmic, a: Any, b: Any) -> tuple[Any, Any]:
    sign = e.space.where(a * b < 0, -1.0, e.space.where(a * b == 0, 0.0, 1.0))
    return e.multiply(e.encode(a), e.encode(b))[SIGN], sign


def _zero(_: Linear, e: Logarithmic, a: Any, b: Any) -> tuple[Any, Any]:
    return e.multiply(e.encode(a), e.encode(b))[ZERO], e.space.where(a * b == 0, 1.0, 0.0)


# Each law has the variables that must not be zero, and its two sides.
LAWS: dict[LawName, tuple[str, Sides]] = {
    "linear": ("", lambda e, _, a, b: (e.encode(a) + e.encode(b), e.encode(a + b))),
    "add": (
        "",
        lambda e, _, a, b: (e.add(e.encode(a), e.encode(b)), e.encode(a + b)),
    ),
    "subtract": (
        "",
        lambda e, _, a, b: (e.subtract(e.encode(a), e.encode(b)), e.encode(a - b)),
    ),
    "decode": ("", lambda e, _, a, b: (e.decode(e.encode(a)), a)),
    "magnitude": ("ab", _magnitude),
    "sign": ("", _sign),
    "zero": ("", _zero),
    "multiply": ("", _product),
    "divide": (
        "b",
        lambda _, e, a, b: (e.divide(e.encode(a * b), e.encode(b)), e.encode(a)),
    ),
}


def prove_law(name: LawName, dim: int, scale: float, prover: Prover) -> Claim:
    """Run the embeddings on symbolic reals, and ask Z3 for `a` and `b` on which the sides differ.

    Each logarithm is a variable, tied to the others by the instances of `AXIOM` among their
    arguments, and NaN is an arbitrary value. A model is replayed in floats before it is reported.
    """
    question = Law(name)
    non_zero, sides = LAWS[name]
    logs: list[tuple[Any, Any]] = []

    def log(argument: Any) -> Any:
        logs.append((argument, z3.Real(f"log{len(logs)}")))
        return logs[-1][1]

    def term(value: Any) -> Any:
        if isinstance(value, float | int):
            return z3.Real("undefined") if math.isnan(value) else z3.Q(*value.as_integer_ratio())
        return value

    def run(space: Space, factor: Any, a: Any, b: Any) -> Any:
        both = sides(Linear(space, factor), Logarithmic(space, factor), a, b)
        return zip(*(np.asarray(side, object).ravel() for side in both))

    def where(condition: Any, a: Any, b: Any) -> Any:
        return z3.If(condition, term(a), term(b))

    space = Space(single_space(dim, object).vector, where, log, lambda _: z3.Real("undefined"))
    pairs = [(term(x), term(y)) for x, y in run(space, term(scale), *z3.Reals("a b"))]
    facts = [z3.Real(variable) != 0 for variable in non_zero]
    known = [*logs, (z3.RealVal(1), z3.RealVal(0))]
    for (x, lx), (y, ly), (z, lz) in product(known, repeat=3):
        facts.append(z3.Implies(z3.And(x > 0, y > 0, x * y == z), lz == lx + ly))
    names = ["a", "b", "undefined", *(str(variable) for _, variable in logs)]
    obligation = Obligation(
        "\n".join([reals(names), *(f"(assert {fact.sexpr()})" for fact in facts)]),
        tuple(dict.fromkeys(f"(distinct {x.sexpr()} {y.sexpr()})" for x, y in pairs)),
        "QF_NRA",
    )
    try:
        model = prover.countermodel(obligation)
    except OutOfBudget as reason:
        return question.unknown(reason)
    if model is None:
        return question.proved(
            f"Assuming {AXIOM}." if logs else "", Axioms([AXIOM] if logs else [])
        )
    floats = single_space(dim)
    for a, b in ((float(model["a"]), float(model["b"])), (2.0, -3.0)):
        if not all(
            math.isclose(x, y, rel_tol=1e-9, abs_tol=1e-9) for x, y in run(floats, scale, a, b)
        ):
            return question.refuted(f"It fails for a = {a:g} and b = {b:g}.", Numbers(a, b))
    return question.unknown(Incomplete("Z3's counterexample does not fail in floats."))

"""Exact normal forms of terms in two reals a and b, once the signs of those are fixed.

A value is a polynomial in |a|, |b|, their reciprocals, log|a| and log|b|. As functions those four
are algebraically independent, so two values agree for all such a and b exactly when their
polynomials do. None stands for a value that is undefined.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from .ledger import Skipped, Tick, need

# The coefficient, never zero, for each tuple of powers of |a|, |b|, log|a| and log|b|.
Polynomial = dict[tuple[int, ...], Fraction]
Real = Polynomial | None

_CONSTANT = (0, 0, 0, 0)
_SIZE_A = (1, 0, 0, 0)
_SIZE_B = (0, 1, 0, 0)
_LOG_A = (0, 0, 1, 0)
_LOG_B = (0, 0, 0, 1)
_MOST_PRODUCTS = 10_000
_MOST_BITS = 100_000


def constant(value: Fraction | int) -> Polynomial:
    return _collected([(_CONSTANT, Fraction(value))])


def with_signs(of_a: int, of_b: int) -> tuple[Polynomial, Polynomial]:
    """a and b, where their signs are as given."""
    return _collected([(_SIZE_A, Fraction(of_a))]), _collected([(_SIZE_B, Fraction(of_b))])


def _collected(terms: Sequence[tuple[tuple[int, ...], Fraction]]) -> Polynomial:
    total: Polynomial = defaultdict(Fraction)
    for powers, coefficient in terms:
        total[powers] += coefficient
    if any(max(abs(c.numerator), c.denominator).bit_length() > _MOST_BITS for c in total.values()):
        raise Skipped("a term's coefficients are too long")
    return {powers: coefficient for powers, coefficient in total.items() if coefficient}


def plus(x: Real, y: Real) -> Real:
    return None if x is None or y is None else _collected([*x.items(), *y.items()])


def minus(x: Real, y: Real) -> Real:
    return plus(x, times(constant(-1), y))


def times(x: Real, y: Real) -> Real:
    if x is None or y is None:
        return None
    if len(x) * len(y) > _MOST_PRODUCTS:
        raise Skipped("a term is too large to multiply out")
    pairs = ((p, c, q, d) for p, c in x.items() for q, d in y.items())
    return _collected([(tuple(map(operator.add, p, q)), c * d) for p, c, q, d in pairs])


def over(x: Real, y: Real) -> Real:
    if not y:
        return None
    of_a, of_b, coefficient = _monomial(y)
    return times(x, {(-of_a, -of_b, 0, 0): 1 / coefficient})


def logarithm(x: Real) -> Real:
    if x is None or sign_of(x) <= 0:
        return None
    of_a, of_b, coefficient = _monomial(x)
    if coefficient != 1:
        raise Skipped("a term takes the logarithm of a constant")
    return _collected([(_LOG_A, Fraction(of_a)), (_LOG_B, Fraction(of_b))])


def sign_of(x: Real) -> int:
    if x is None:
        raise Skipped("a term compares a value that is undefined")
    return 0 if not x else 1 if _monomial(x)[2] > 0 else -1


def _monomial(x: Polynomial) -> tuple[int, int, Fraction]:
    """The powers of |a| and |b| and the coefficient, of a value that is nowhere zero."""
    (of_a, of_b, *of_logs), coefficient = next(iter(x.items()))
    if len(x) > 1 or any(of_logs):
        raise Skipped("a term depends on a sign that those of a and b do not settle")
    return of_a, of_b, coefficient


def _compared(test: Callable[[int, int], bool]) -> Callable[[Real, Real], bool]:
    return lambda x, y: test(sign_of(minus(x, y)), 0)


_ARITHMETIC: dict[str, Callable[..., Real]] = {
    "+": plus,
    "-": minus,
    "*": times,
    "/": over,
    "log": logarithm,
    "undefined": lambda: None,
}
_COMPARISONS = {
    "=": _compared(operator.eq),
    "!=": _compared(operator.ne),
    "<": _compared(operator.lt),
    "<=": _compared(operator.le),
    ">": _compared(operator.gt),
    ">=": _compared(operator.ge),
}


def evaluator(
    terms: Sequence[Sequence[Any]], coordinate: Callable[[int, int], Real], tick: Tick
) -> Callable[[int], Real]:
    """The value of each term, by number. A term is an operator and the numbers of earlier terms.

    `["number", p, q]` is p/q, and `["input", i, axis]` has the value `coordinate(i, axis)`.
    """

    def parts(index: int) -> tuple[str, list[Any]]:
        tick()
        need(type(index) is int and 0 <= index < len(terms), "a term is malformed")
        name, *operands = terms[index]
        is_leaf = name in ("number", "input")
        need(is_leaf or all(operand < index for operand in operands), "a term is malformed")
        return name, operands

    def holds(index: int) -> bool:
        name, operands = parts(index)
        if name not in _COMPARISONS:
            raise Skipped(f"this checker does not know the condition {name!r}")
        return _COMPARISONS[name](*map(value, operands))

    @cache
    def value(index: int) -> Real:
        name, operands = parts(index)
        if name == "number":
            return constant(Fraction(*map(int, operands)))
        if name == "input":
            return coordinate(*operands)
        if name == "if":
            condition, if_so, if_not = operands
            return value(if_so if holds(condition) else if_not)
        if name not in _ARITHMETIC:
            raise Skipped(f"this checker does not know the operator {name!r}")
        return _ARITHMETIC[name](*map(value, operands))

    return value

"""Handing obligations to Z3 as SMT-LIB text. Users' names never appear in that text."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import z3

from symverify.budget import Meter
from symverify.errors import Incomplete

_RESOURCE_LIMIT = 200_000_000
_DOING = "proving with Z3"
_SOLVER_BYTES = 80  # that Z3 takes for each character of its assumptions
_KEPT_BYTES = 3  # for each character of an obligation, with the tables that it was made from
_READING_COST = 1_000  # multiplications that take as long as Z3 takes to read a character
_LEAST_SOLVER_MEGABYTES = 32
_contexts = threading.local()


@dataclass(frozen=True)
class Obligation:
    """The `assumptions` can hold, but not together with any one of the `counterexamples`."""

    assumptions: str
    counterexamples: tuple[str, ...]
    logic: str

    @property
    def characters(self) -> int:
        return len(self.assumptions) + sum(map(len, self.counterexamples))

    def script(self) -> str:
        """SMT-LIB to which a solver answers `sat`, then `unsat` for each counterexample."""
        checks = (
            f"(push 1)\n(assert {term})\n(check-sat)\n(pop 1)" for term in self.counterexamples
        )
        return "\n".join(
            [f"(set-logic {self.logic})", self.assumptions, "(check-sat)", *checks, ""]
        )


@dataclass(frozen=True)
class Countermodel:
    """Z3's model of a counterexample."""

    model: Any

    def __getitem__(self, name: str) -> Fraction:
        value = self.model.eval(z3.Real(name, self.model.ctx), model_completion=True)
        return (value.approx(30) if z3.is_algebraic_value(value) else value).as_fraction()


class Prover:
    """Discharges one job's obligations, each once, and keeps them for export."""

    def __init__(self, meter: Meter) -> None:
        self._meter, self._kept = meter, 0
        self.meter = meter  # less the memory that the obligations keep
        self._results: dict[Obligation, Countermodel | None] = {}

    def make_room(self, characters: int) -> None:
        """Stop before a query of that many `characters` is written, if it cannot be solved."""
        self._meter.tick(_DOING)
        self._meter.reserve(self._kept + _SOLVER_BYTES * characters, _DOING)
        self._meter.expect(_READING_COST * characters, _DOING)

    @property
    def version(self) -> str:
        return str(z3.get_version_string())

    @property
    def discharged(self) -> list[Obligation]:
        return [obligation for obligation, result in self._results.items() if result is None]

    def countermodel(self, obligation: Obligation) -> Countermodel | None:
        """None is the proof. Raises `OutOfBudget` if Z3 cannot tell."""
        if obligation not in self._results:
            longest = max(map(len, obligation.counterexamples), default=0)
            self.make_room(len(obligation.assumptions) + longest)
            self._results[obligation] = self._solve(obligation)
            self._kept += _KEPT_BYTES * obligation.characters
            self.meter = self._meter.holding(self._kept)
        return self._results[obligation]

    def _solve(self, obligation: Obligation) -> Countermodel | None:
        if not hasattr(_contexts, "own"):
            _contexts.own = z3.Context()
        if "NRA" in obligation.logic:
            solver = z3.Tactic("qfnra-nlsat", _contexts.own)
            # Multiplying out settles a polynomial identity of any size, where nlsat would not.
            expand = z3.With(z3.Tactic("simplify", _contexts.own), som=True, som_blowup=10**6)
            solver = z3.Then(expand, solver).solver()
        else:
            solver = z3.SimpleSolver(ctx=_contexts.own)
        solver.set(rlimit=_RESOURCE_LIMIT // (40 if "NRA" in obligation.logic else 1))
        solver.set(ctrl_c=False)  # so that Python sees Ctrl-C, and it is not taken for `unknown`
        # Z3 compares this with all that it holds, in every context.
        allowed = max(self.meter.bytes >> 20, _LEAST_SOLVER_MEGABYTES)
        solver.set(max_memory=min((z3.Z3_get_estimated_alloc_size() >> 20) + allowed, 2**31))
        solver.from_string(obligation.assumptions)
        if not self._satisfiable(solver):
            raise Incomplete("the assumptions contradict each other, so they prove nothing.")
        for term in obligation.counterexamples:
            solver.push()
            solver.from_string(f"(assert {term})")
            if self._satisfiable(solver):
                return Countermodel(solver.model())
            solver.pop()
        return None

    def _satisfiable(self, solver: Any) -> bool:
        self._meter.tick(_DOING)
        solver.set(timeout=int(min(1000 * self._meter.seconds_left + 10, 2**31)))
        answer = solver.check()
        if answer == z3.unknown:
            self._meter.tick(_DOING)
            if "memout" in solver.reason_unknown() or "memory" in solver.reason_unknown():
                raise self._meter.out_of_memory(_DOING)
            raise Incomplete(f"Z3 gave up ({solver.reason_unknown()}).")
        return answer == z3.sat


def real(value: Fraction | int | float) -> str:
    """The exact rational that `value` is."""
    numerator, denominator = value.as_integer_ratio()
    size = f"{abs(numerator)}.0" if denominator == 1 else f"(/ {abs(numerator)}.0 {denominator}.0)"
    return f"(- {size})" if numerator < 0 else size


def total(terms: Sequence[str]) -> str:
    return f"(+ {' '.join(terms)})" if len(terms) > 1 else terms[0] if terms else "0.0"


def either(terms: Sequence[str]) -> str:
    return f"(or false {' '.join(terms)})"


def reals(names: Sequence[str]) -> str:
    return "\n".join(f"(declare-const {name} Real)" for name in names)

"""The three theorems about a module's graphs. Each function returns only if its theorem holds.

The graphs together stand for every call. They hold for all finite values of their sources.
docs/soundness/conservation.md has the argument.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from .graph_facts import each_fact
from .graph_polynomials import TermPolynomial, polynomial_difference, polynomial_multiple
from .graph_ranges import Range, Ranges
from .graph_reading import ModuleGraph
from .graph_reduction import Stretch, reduced_polynomial
from .graph_rounding import rounding_error
from .graph_signs import never_negative
from .graph_spans import span_of
from .graph_terms import Terms
from .graph_values import Primitive, values_beneath
from .ledger import Skipped, Tick

MOST_MONOMIALS = 400_000
_NAMED_SUSPECTS = 3


class Stuck(Skipped):
    """The proof does not go through. `suspects` are the values that it cannot get past."""

    def __init__(self, reason: str, suspects: Sequence[Primitive]) -> None:
        super().__init__(reason)
        self.suspects = suspects


class Unbalanced(Stuck):
    """The two sides did not cancel."""


class Crowded(Unbalanced):
    """Their difference grew past the number of monomials allowed."""


@dataclass(frozen=True)
class Means:
    """What a proof may use. The checker has no solver, and gives only `tick`.

    `solver` is asked about a sign that the rules here cannot settle. `confirm` sees each stretch.
    """

    tick: Tick
    most_monomials: int = MOST_MONOMIALS
    solver: Callable[[Terms, TermPolynomial], bool] = lambda terms, polynomial: False
    confirm: Callable[[Stretch], None] = lambda stretch: None

    def never_negative(self, terms: Terms, polynomial: TermPolynomial) -> bool:
        return never_negative(terms, polynomial, self.tick) or self.solver(terms, polynomial)


def require_balance(graphs: Sequence[ModuleGraph], means: Means) -> None:
    """The two sides are finite and equal, over the reals."""
    for graph, roots in _with_carried(graphs, lambda graph: graph.sides):
        ranges = Ranges(roots, means.tick)
        _require_finite(ranges, roots)
        _require_equal(Terms(ranges, graph.sides), graph.sides, means)


def rounding_bound(graphs: Sequence[ModuleGraph], dtype: str, means: Means) -> float:
    """How far rounding in `dtype` moves the sides apart, as `rounding_error` measures it.

    No gate may compute NaN, and the sides must be equal whatever each gate computes, so a gate that
    is computed twice counts as two. What is left is the rounding of the sums and products between.
    """
    errors = []
    for graph, roots in _with_carried(graphs, lambda graph: graph.sides):
        ranges = Ranges(roots, means.tick, computed=True)
        _require_finite(ranges, roots)
        errors.append(rounding_error(graph.sides, ranges, dtype, means.tick))
        _require_equal(Terms(ranges, graph.sides), graph.sides, means)
    return max(errors)


def require_non_negative(
    graphs: Sequence[ModuleGraph], positions: Collection[int], means: Means
) -> None:
    """The outputs are finite and not negative, over the reals, if the inputs at `positions` are."""
    for graph, roots in _with_carried(graphs, lambda graph: graph.outputs):
        given = [v for v in graph.values if v.kind == "source" and v.detail in positions]
        _require_signs(graph.outputs, roots, given, means)


def _require_signs(
    outputs: list[Primitive], roots: list[Primitive], given: list[Primitive], means: Means
) -> None:
    """Ranges pass up through the graph. Where a difference may be negative, its terms are tried."""
    ranges = Ranges([], means.tick, non_negative=given)
    terms = Terms(ranges, roots)

    def holds(value: Primitive) -> bool:
        if ranges[value].low >= 0:
            return True
        spans = each_fact(ranges[value].spans, value.shape, value.shape)
        doubtful = dict.fromkeys(t for t, span in zip(terms.numbers(value), spans) if span.low < 0)
        return all(means.never_negative(terms, terms.form(term)) for term in doubtful)

    for value in values_beneath(roots):
        found = ranges.include(value)
        if value.kind == "add" and not found.state and found.low < 0:
            a, b = (ranges[operand] for operand in value.operands)
            if (_takes_away(a, b) or _takes_away(b, a)) and holds(value):
                ranges.known[value] = found.mapped(lambda s: span_of(max(s.low, 0.0), *s[1:]))
    _require_finite(ranges, roots)
    for output in outputs:
        if not holds(output):
            negative = values_beneath([output], lambda value: ranges[value].low < 0)
            last = [v for v in negative if v.kind != "move" and ranges[v].low < 0][-1]
            raise Stuck(f"{last.name} at {last.line} may be negative", [last])


def _takes_away(whole: Range, part: Range) -> bool:
    return whole.low >= 0 and part.high <= 0


def _with_carried(
    graphs: Sequence[ModuleGraph], asked: Callable[[ModuleGraph], list[Primitive]]
) -> list[tuple[ModuleGraph, list[Primitive]]]:
    """Each graph with the values that must be finite.

    If what is `asked` reads a state, that is finite only because every call leaves it so.
    """
    read = (value for graph in graphs for value in values_beneath(asked(graph)))
    carries = any(value.kind == "source" and value.detail == "state" for value in read)
    return [(graph, asked(graph) + (graph.carried if carries else [])) for graph in graphs]


def _require_finite(ranges: Ranges, roots: Sequence[Primitive]) -> None:
    for doubtful in filter(None, map(ranges.first_undefined, roots)):
        if doubtful.kind == "unknown" and "empty" not in doubtful.name:
            raise Stuck(f"there is no rule for {doubtful.name}, at {doubtful.line}", [doubtful])
        where = "" if doubtful.kind == "constant" else f" at {doubtful.line}"
        how = " once it is rounded" if ranges.computed else ""
        raise Stuck(f"{doubtful.name}{where} may give NaN or infinity{how}", [doubtful])


def _require_equal(terms: Terms, sides: Sequence[Primitive], means: Means) -> None:
    for before, after in dict.fromkeys(zip(*map(terms.numbers, sides))):
        difference = polynomial_difference(terms.form(after), terms.form(before))
        found = reduced_polynomial(terms, difference, means.tick, means.most_monomials)
        if found.rest is None or not _vanishes(terms, found.rest, means):
            at = list(dict.fromkeys(f"{value.name} at {value.line}" for value in found.suspects))
            named = ", ".join(at[:_NAMED_SUSPECTS]) + (", ..." if at[_NAMED_SUSPECTS:] else "")
            reason = f"the proof cannot get past {named}" if at else "the sides differ as sums"
            stuck = Crowded if found.rest is None else Unbalanced
            raise stuck(f"{reason}, with constants taken exactly", found.suspects)
        for stretch in found.stretches:
            means.confirm(stretch)


def _vanishes(terms: Terms, rest: TermPolynomial, means: Means) -> bool:
    if not rest or terms.ranges.computed:
        return not rest
    return all(means.never_negative(terms, polynomial_multiple(rest, sign)) for sign in (1, -1))

"""For every entry of a value, bounds that hold, and whether it is defined at all.

They hold over the reals, or for what the machine computes as long as nothing overflows.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from .directed import DOWNWARD, UPWARD, bound_product
from .graph_facts import Facts, condensed, lane_facts, moved_facts, pointwise_facts
from .graph_reading import tested_range
from .graph_spans import (
    FUNCTION_RANGES,
    NO_SPAN,
    UNDEFINED,
    Span,
    added_span,
    constant_span,
    either_span,
    function_span,
    larger_span,
    multiplied_span,
    peak_span,
    reciprocal_span,
    rounded_span,
    share_span,
    span_of,
    summed_span,
)
from .graph_values import Lengths, Primitive, values_beneath, without_axes
from .ledger import Skipped, Tick
from .rounding import FORMATS, Format

# The largest share of a computed softmax is at least this much of an even share.
_LEAST_PEAK = 0.25
_MOST_DISTINCT_SPANS = 4_096
_UNROUNDED_KINDS = ("source", "constant", "opaque", "unknown", "compare", "one_hot")


@dataclass(frozen=True)
class Range:
    """`floors[axes]` is a lower bound on every sum along `axes` of a value that is never negative."""

    spans: Facts
    floors: dict[Lengths, float] = field(default_factory=dict)

    @cached_property
    def low(self) -> float:
        return float(min(span.low for span in self.spans))

    @cached_property
    def high(self) -> float:
        return float(max(span.high for span in self.spans))

    @cached_property
    def state(self) -> int:
        """That of the worst entry."""
        return int(max(span.state for span in self.spans))

    def mapped(self, rule: Callable[[Span], Span]) -> "Range":
        found = {span: rule(span) for span in set(self.spans)}
        return Range(condensed([found[span] for span in self.spans]), self.floors)


class Ranges:
    """The range of each value beneath `roots`, where the sources in `non_negative` are so."""

    def __init__(
        self,
        roots: Sequence[Primitive],
        tick: Tick,
        *,
        computed: bool = False,
        non_negative: Collection[Primitive] = (),
    ) -> None:
        self.computed, self._tick, self._non_negative = computed, tick, non_negative
        self.known: dict[Primitive, Range] = {}
        for value in values_beneath(roots):
            self.include(value)

    def include(self, value: Primitive) -> Range:
        """Bound one more value, whose operands are known."""
        self._tick()
        if value in self._non_negative and not value.flag:
            self.known[value] = Range([Span(low=0.0)])
        elif self.computed and not (value.flag or value.kind in _UNROUNDED_KINDS):
            self.known[value] = self._as_computed(value)
        else:
            self.known[value] = self._of(value, [self[v] for v in value.operands], None)
        return self.known[value]

    def __getitem__(self, value: Primitive) -> Range:
        return self.known[value]

    def first_undefined(self, root: Primitive) -> Primitive | None:
        """The operation from which NaN or infinity may reach `root`."""
        if not (root.size and self[root].state):
            return None
        doubtful = values_beneath([root], lambda value: bool(self[value].state))
        return next((value for value in doubtful if self[value].state == UNDEFINED), root)

    def simplex(self, value: Primitive) -> Lengths | None:
        """The axes along which `value` sums to 1, if it is built to."""
        if value.kind in ("softmax", "one_hot"):
            axes: Lengths = value.detail
            return axes
        if value.kind != "div" or self.computed:
            return None
        defined = value.operands[2].detail is None and not self[value].state
        return self._normalises(value) if defined else None

    def _plain(self, value: Primitive) -> Primitive:
        """A value that broadcasts to the same entries, past maxima whose winner is known."""
        while inner := value.operands[0] if value.only_broadcasts else self._winner(value):
            value = inner
        return value

    def _winner(self, value: Primitive) -> Primitive | None:
        if value.kind != "max" or self.computed:
            return None
        for a, b in (value.operands, value.operands[::-1]):
            finite = not (self[a].state or self[b].state)
            if finite and a.shape == value.shape and self[a].low >= self[b].high:
                return a
        return None

    def _normalises(self, quotient: Primitive) -> Lengths | None:
        """The axes, if `quotient` divides a value by its own sum along them."""
        numerator, divisor = map(self._plain, quotient.operands[:2])
        if divisor.kind != "sum" or numerator.shape != quotient.shape:
            return None
        (summed,) = divisor.operands
        own = self._plain(summed) is numerator and summed.shape == numerator.shape
        return divisor.detail if own else None

    def _as_computed(self, value: Primitive) -> Range:
        """Operands of another format may be rounded to this one first. Products may underflow."""
        form, parts = FORMATS.get(value.dtype), [self[operand] for operand in value.operands]
        if form is None:
            whole = "int" in value.dtype and value.kind in ("move", "sum")
            return self._of(value, parts, None) if whole else Range([NO_SPAN])
        for place, operand in enumerate(value.operands):
            if operand.dtype != value.dtype:
                parts[place] = Range(parts[place].mapped(partial(rounded_span, form, False)).spans)
        found = self._of(value, parts, form)
        if value.kind == "mul" and value.detail is not None:  # only its sign is known
            found = found.mapped(_sign_of_span)
        scales = value.kind in ("mul", "div", "reciprocal") and not value.negated
        return found.mapped(partial(rounded_span, form, not scales))

    def _of(self, value: Primitive, parts: list[Range], form: Format | None) -> Range:
        def each(rule: Callable[..., Span], *used: int) -> Range:
            given = ((parts[k].spans, value.operands[k].shape) for k in used)
            return Range(pointwise_facts(rule, value.shape, *given))

        match value.kind:
            case "constant":
                return Range(_constant_spans(value.detail or [0]))
            case "move":
                return Range(moved_facts(value, [part.spans for part in parts]))
            case "add":
                found = each(added_span, 0, 1)
                below_peak = _shift_axes(value, ("amax", "logsumexp")) is not None
                return found.mapped(partial(_within, high=0.0)) if below_peak else found
            case "mul":
                found, square = each(multiplied_span, 0, 1), len(set(value.operands)) == 1
                return found.mapped(partial(_within, low=0.0)) if square else found
            case "reciprocal":
                return each(partial(reciprocal_span, value.detail is not None), 0)
            case "div":
                return self._divided(value, each(multiplied_span, 0, 2))
            case "max":
                if winner := self._winner(value):
                    return self[winner]
                absolute = value.operands[1].negated is value.operands[0]
                return each(_absolute_span, 0) if absolute else each(larger_span, 0, 1)
            case "where":
                return self._chosen(value, parts)
            case "function":
                if value.detail not in FUNCTION_RANGES:
                    raise Skipped(f"this checker does not know the function {value.detail!r}")
                found = each(partial(function_span, value.detail, form), 0)
                return Range(found.spans, _peak_floors(value, found))
            case "cast":
                return each(lambda span: span, 0)
            case "sum" | "amax" | "logsumexp" | "softmax":
                return _range_along(value, parts[0], form)
            case "one_hot":
                return Range([Span(0.0, 1.0)], {value.detail: 1.0})
            case "unknown":
                return Range([NO_SPAN])
        if value.flag:
            return Range([Span(0.0, 1.0)])
        whole = value.kind == "opaque" and "int" in value.dtype
        if not whole and any(part.state for part in parts):
            return Range([NO_SPAN])
        signed = value.kind not in ("matmul", "scatter") or any(part.low < 0 for part in parts)
        return Range([Span(low=DOWNWARD if signed else 0.0)])

    def _divided(self, quotient: Primitive, found: Range) -> Range:
        """A part of a sum of parts that are not negative is at most that sum."""
        numerator, divisor, reciprocal = quotient.operands
        if self.computed or found.state or reciprocal.detail is not None:
            return found
        if numerator.shape != quotient.shape or min(self[numerator].low, self[divisor].low) < 0:
            return found
        floors = {
            axes: bound_product(floor, self[reciprocal].low, DOWNWARD)
            for axes, floor in self[numerator].floors.items()
        }
        if (axes := self._normalises(quotient)) is not None:
            return Range(found.mapped(partial(_within, high=1.0)).spans, floors | {axes: 1.0})
        return Range(found.spans, floors)

    def _chosen(self, value: Primitive, parts: list[Range]) -> Range:
        condition, *branches = value.operands
        if not condition.flag:
            return Range([NO_SPAN])
        given = []
        for holds, branch, part in zip((True, False), branches, parts[1:]):
            if not self.computed or branch.dtype == value.dtype:
                low, high, nonzero = tested_range(condition, branch, holds, self.computed)
                part = part.mapped(partial(_within, low=low, high=high, nonzero=nonzero))
            given.append((part.spans, branch.shape))
        return Range(pointwise_facts(either_span, value.shape, *given))


def _constant_spans(entries: list[float]) -> Facts:
    """One span stands for very many different numbers, so that a large table costs little."""
    distinct = set(entries)
    if len(distinct) > _MOST_DISTINCT_SPANS and all(map(math.isfinite, distinct)):
        low, high = constant_span(min(distinct)).low, constant_span(max(distinct)).high
        return [span_of(low, high, 0 not in distinct)]
    spans = {number: constant_span(number) for number in distinct}
    return [spans[number] for number in entries]


def _within(a: Span, low: float = DOWNWARD, high: float = UPWARD, nonzero: bool = False) -> Span:
    return span_of(max(a.low, low), min(a.high, high), a.nonzero or nonzero, a.state)


def _absolute_span(a: Span) -> Span:
    low = max(a.low, -a.high, 0.0)
    return NO_SPAN if a.state else span_of(low, max(a.high, -a.low), a.nonzero)


def _sign_of_span(a: Span) -> Span:
    low, high = 0.0 if a.low >= 0 else DOWNWARD, 0.0 if a.high <= 0 else UPWARD
    return NO_SPAN if a.state else Span(low, high)


def _shift_axes(value: Primitive, kinds: tuple[str, ...]) -> Lengths | None:
    """The axes, if `value` is `a - kind(a)` along them."""
    shift = value.operands[1].negated if value.kind == "add" else None
    if not shift or shift.kind not in kinds or shift.operands[0] is not value.operands[0]:
        return None
    return shift.detail if value.shape == value.operands[0].shape else None


def _peak_floors(value: Primitive, found: Range) -> dict[Lengths, float]:
    """Each lane of `exp(a - amax(a))` has a 1."""
    (operand,) = value.operands
    alike = value.detail == "exp" and value.shape == operand.shape and not found.state
    axes = _shift_axes(operand, ("amax",)) if alike else None
    return {} if axes is None else {axes: 1.0}


def _range_along(value: Primitive, a: Range, form: Format | None) -> Range:
    axes, shape = value.detail, value.operands[0].shape
    if value.kind == "sum":
        floors = (floor for along, floor in a.floors.items() if set(along) <= set(axes))
        rule = partial(summed_span, form, max(floors, default=DOWNWARD))
        return Range(lane_facts(rule, a.spans, shape, axes))
    peaks = Range(lane_facts(peak_span, a.spans, shape, axes))
    if value.kind == "amax":
        return peaks
    if value.kind == "logsumexp":
        return peaks.mapped(lambda peak: span_of(peak.low, UPWARD, state=peak.state))
    given = (a.spans, shape), (peaks.spans, without_axes(shape, axes))
    floor = _LEAST_PEAK / math.prod(shape[axis] for axis in axes) if form else 1.0
    shares = pointwise_facts(partial(share_span, form), shape, *given)
    return Range(shares, {} if peaks.state else {axes: floor})

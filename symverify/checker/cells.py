"""One step of a sequence model, as a report gives it, done on enclosures. See docs/certificates.md."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .cell_functions import CELL_FUNCTIONS
from .directed import relative_error
from .enclosures import OWN_TERM_ERROR, Enclosure, picked_from
from .ledger import Json, Skipped, Tick, need
from .recurrences import Recurrence, largest_in
from .rounding import FORMATS, Format
from .subject import are_below, entries_of

# The next state and the logits, for a token.
Stepper = Callable[[int], tuple[Enclosure, Enclosure]]

_CELL_ARITY = {
    "state": 0, "constant": 0, "add": 2, "mul": 2, "blend": 3, "matmul": 2, "function": 1, "ranks": 1
}  # fmt: skip
_FEWEST_ROUNDINGS = {"add": 1, "mul": 1, "blend": 4, "ranks": 64}
_CHOOSERS = ("relu", "above", "at least")
_OWN_TERMS = 4  # that an operation on enclosures adds up beside those of the operation itself
_OWN_UNDERFLOW = 2.0**-1010
_CUT_OPERANDS = (1 + 2.0**-10) ** 2  # of a product in tf32


@dataclass(frozen=True)
class Operation:
    """`operands` are the numbers of earlier ones. A constant's `detail` is its enclosure."""

    kind: str
    operands: Sequence[int] = ()
    roundings: int = 0
    detail: Any = None


class Cell:
    """`after` and `logits` have the number of an operation for each token."""

    def __init__(
        self,
        form: Format,
        start: Enclosure,
        ops: list[Operation],
        after: list[int],
        logits: list[int],
    ) -> None:
        self.form, self.start, self.width, self._ops = form, start, len(start.centre), ops
        self._sizes: list[int] = []
        for op in ops:
            self._sizes.append(self._size_of(op))
        whole = are_below(after, len(ops)) and are_below(logits, len(ops))
        need(whole and len(after) == len(logits), "the cell's results are malformed")
        self.tokens, self.labels = len(after), self._sizes[logits[0]]
        self._ends = list(zip(after, logits))
        sizes = {(self._sizes[state], self._sizes[head]) for state, head in self._ends}
        need(sizes == {(self.width, self.labels)}, "the cell's results differ in size")
        self._require_roundings(after, logits)
        self._programs = list(map(self._program, self._ends))
        uses = Counter(number for program in self._programs for number in program)
        self._shared = {number for number, times in uses.items() if times > 1}

    def stepper(self, state: Enclosure, tick: Tick) -> Stepper:
        """What several tokens have in common is worked out once."""
        shared: dict[int, Enclosure] = {}

        def step(token: int) -> tuple[Enclosure, Enclosure]:
            values: dict[int, Enclosure] = {}
            for number in self._programs[token]:
                tick()
                op = self._ops[number]
                if op.kind == "state":
                    values[number] = state
                elif number in shared:
                    values[number] = shared[number]
                else:
                    values[number] = self._done(op, [values[x] for x in op.operands])
                if number in self._shared:
                    shared[number] = values[number]
            after, logits = self._ends[token]
            return values[after], values[logits]

        return step

    def _done(self, op: Operation, given: list[Enclosure]) -> Enclosure:
        if op.kind == "constant":
            known: Enclosure = op.detail
            return known
        if op.kind == "gather":
            return picked_from(given, op.detail)
        terms, error = 1, relative_error(self.form, op.roundings)
        if op.kind == "matmul":
            terms = op.detail[2]
            error = _CUT_OPERANDS - 1 + _CUT_OPERANDS * error if self.form.tf32 else error
        error += OWN_TERM_ERROR * (_OWN_TERMS + terms) * (1 + error)
        first = given[0]
        match op.kind:
            case "add":
                found = first.plus(given[1], error)
            case "mul" | "matmul":
                found = first.times(given[1], error, op.detail or ())
            case "blend":
                found = first.blending(given[1], given[2], error)
            case "function":
                found = first.through(CELL_FUNCTIONS[op.detail], error)
            case _:
                found = first.ranked(error)
        if not op.roundings:
            return found.widened(_OWN_UNDERFLOW)
        # A term may be flushed to zero. A rest is at least `error` times the terms' sizes, so below
        # this limit no partial sum overflows.
        flushed = terms * 2.0 ** (self.form.least + 1)
        return found.widened(flushed + _OWN_UNDERFLOW, error / (1 + error) * largest_in(self.form))

    def _program(self, ends: Iterable[int]) -> list[int]:
        pending, needed = list(ends), set[int]()
        while pending:
            if (number := pending.pop()) not in needed:
                needed.add(number)
                pending += self._ops[number].operands
        return sorted(needed)

    def _size_of(self, op: Operation) -> int:
        if op.kind != "gather" and op.kind not in _CELL_ARITY:
            raise Skipped(f"this checker does not know the operation {op.kind!r}")
        if op.kind == "function" and op.detail not in CELL_FUNCTIONS:
            raise Skipped(f"this checker does not know the function {op.detail!r}")
        malformed, count = f"operation {len(self._sizes)} is malformed", len(op.operands)
        need(count == _CELL_ARITY.get(op.kind, count), malformed)
        need(not count or are_below(op.operands, len(self._sizes)), malformed)
        need(type(op.roundings) is int and op.roundings >= 0, malformed)
        sizes = [self._sizes[number] for number in op.operands]
        match op.kind:
            case "constant":
                return len(op.detail.centre)
            case "gather":
                need(are_below(op.detail, sum(sizes)), malformed)
                return len(op.detail)
            case "matmul":
                batch, rows, inner, columns = op.detail
                need(all(type(x) is int and x > 0 for x in op.detail), malformed)
                need(sizes == [batch * rows * inner, batch * inner * columns], malformed)
                return int(batch * rows * columns)
        need(len(set(sizes)) <= 1 and (op.detail is None or op.kind == "function"), malformed)
        return sizes[0] if sizes else self.width

    def _require_roundings(self, after: list[int], logits: list[int]) -> None:
        users: list[list[Operation]] = [[] for _ in self._ops]
        for op in self._ops:
            for number in op.operands:
                users[number].append(op)
        states, heads = set(after), set(logits)
        for number, op in enumerate(self._ops):
            is_last = not users[number] and number not in states
            need(op.kind != "ranks" or is_last, "something is computed from ranks")
            later = [] if number in states or number in heads else users[number]
            enough = op.roundings >= self._fewest_roundings(op, later)
            need(enough, f"operation {number} has fewer roundings than it needs")

    def _fewest_roundings(self, op: Operation, users: list[Operation]) -> int:
        """The machine does not compute `a - b` to compare, nor `b + relu(a - b)` to take a maximum.

        A softmax's difference is rounded by the product with 1 that follows it.
        """
        if op.kind == "function":
            return CELL_FUNCTIONS[op.detail].roundings
        if op.kind == "matmul":
            return int(op.detail[2])
        if op.kind == "add":
            is_gap = users and all(x.detail in _CHOOSERS or self._only_rounds(x) for x in users)
            last = self._ops[op.operands[1]]
            gap = self._ops[last.operands[0]] if last.detail == "relu" else None
            if is_gap or (gap and (gap.kind, gap.roundings) == ("add", 0)):
                return 0
        return 0 if self._multiplies_by(op, -1) else _FEWEST_ROUNDINGS.get(op.kind, 0)

    def _only_rounds(self, op: Operation) -> bool:
        return op.roundings > 0 and self._multiplies_by(op, 1)

    def _multiplies_by(self, op: Operation, number: float) -> bool:
        if op.kind != "mul" or (factor := self._ops[op.operands[1]]).kind != "constant":
            return False
        return bool(factor.detail.is_point and set(factor.detail.centre) == {number})


def read_cell(written: Json) -> Cell:
    ops = []
    for kind, operands, roundings, detail in written["ops"]:
        held = _read_constant(detail) if kind == "constant" else detail
        ops.append(Operation(kind, operands, roundings, held))
    start = _read_constant(written["start"])
    return Cell(FORMATS[written["dtype"]], start, ops, written["after"], written["logits"])


def _read_constant(written: Json) -> Enclosure:
    """An entry that is not finite does no harm unless something uses it."""
    need(written.keys() == {"centre", "radius"}, "a constant is malformed")
    centre, radius = entries_of(written["centre"], must_be_finite=False), written["radius"]
    rest = [0.0] * len(centre) if radius is None else entries_of(radius, must_be_finite=False)
    need(len(rest) == len(centre) and not any(x < 0 for x in rest), "a constant is malformed")
    return Enclosure(list(map(float, centre)), rest).widened(0.0)


def cell_of_arrays(network: Recurrence) -> Cell:
    def exactly(entries: Iterable[float]) -> Enclosure:
        centre = list(entries)
        return Enclosure(centre, [0.0] * len(centre))

    def applied(matrix: list[list[float]], vector: int) -> int:
        ops.append(Operation("constant", detail=exactly(x for row in matrix for x in row)))
        sizes = 1, len(matrix), width, 1
        ops.append(Operation("matmul", (len(ops) - 1, vector), width, sizes))
        return len(ops) - 1

    ops, width = [Operation("state")], len(network.start)
    after = [applied(matrix, 0) for matrix in network.transitions]
    logits = [applied(network.readout, state) for state in after]
    return Cell(network.form, exactly(network.start), ops, after, logits)


def rivals_of(logits: Enclosure, output: int, labels: Iterable[int]) -> list[int]:
    """Those of the other `labels` that `output` is not sure to exceed."""
    return [x for x in labels if x != output and not 0 < logits.lead(output, x) < math.inf]

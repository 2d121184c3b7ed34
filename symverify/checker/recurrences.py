"""A recurrent network as its format holds and runs it, and the machine that it is said to follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from .forms import TERM_SLACK
from .ledger import Tick
from .maps import Map
from .rounding import FORMATS, Format
from .subject import Matrix

ERROR_MARGIN = 1 + 1e-9  # covers the rounding of the bounds on errors


def largest_in(form: Format) -> float:
    return math.ldexp(2 - 2.0 ** (1 - form.bits), 1 - form.least)


def narrowed(value: float, form: Format) -> float:
    """`value` as a tensor of that format holds it. Torch narrows by way of float32."""
    if form.bits < FORMATS["float64"].bits:
        for each in (FORMATS["float32"], form):
            value = each.rounded(value) if abs(value) < 2 * largest_in(each) else value
            value = value * math.inf if abs(value) > largest_in(each) else value
    return float(value)


@dataclass(frozen=True)
class Recurrence:
    """From `h = start`, command `c` does `h = transitions[c] @ h` and outputs `argmax(readout @ h)`."""

    transitions: list[Matrix]
    start: list[float]
    readout: Matrix
    form: Format

    def error(self, norm: float) -> float:
        """What rounding adds, for each unit of `|h|`, to a map whose absolute values have that norm."""
        size = len(self.start)
        relative = self.form.growth(size) + size * TERM_SLACK
        return (relative * norm + size**2 * self.form.underflow) * ERROR_MARGIN

    def output_after(self, word: Sequence[int], tick: Tick) -> int:
        """In a run whose sums are taken in a wider format. A NaN counts as largest, as in Torch."""
        transitions, hidden = list(map(self._operands, self.transitions)), self.start
        for command in word:
            tick()
            hidden = self._applied(transitions[command], hidden)
        logits = self._applied(self._operands(self.readout), hidden)
        ranks = [(1, 0.0) if math.isnan(x) else (0, x) for x in logits]
        return ranks.index(max(ranks))

    def _operands(self, matrix: Matrix) -> Matrix:
        return [[self.form.cut(x) if math.isfinite(x) else x for x in row] for row in matrix]

    def _applied(self, matrix: Matrix, hidden: list[float]) -> list[float]:
        (operands,) = self._operands([hidden])
        rows = [list(map(mul, row, operands)) for row in matrix]
        sums = [math.fsum(row) if sum(map(abs, row)) < math.inf else sum(row) for row in rows]
        return [narrowed(x, self.form) for x in sums]


@dataclass(frozen=True)
class Machine:
    """Command `c` takes state `q` to `moves[c][q]`. It starts in state 0."""

    moves: list[Map]
    outputs: list[int]

    def after(self, states: Sequence[int]) -> list[int]:
        return sorted({row[state] for row in self.moves for state in states})

    def output_after(self, word: Sequence[int]) -> int:
        state = 0
        for command in word:
            state = self.moves[command][state]
        return self.outputs[state]

    def radius(self) -> int | None:
        """The fewest commands within which it takes every transition, if it does."""
        seen, rim, radius = {0}, [0], 0
        while rim:
            rim, radius = [state for state in self.after(rim) if state not in seen], radius + 1
            seen.update(rim)
        return radius if len(seen) == len(self.outputs) else None

    def is_minimal(self, tick: Tick) -> bool:
        """By Moore's refinement. A start that no word returns to has no output, written as 0."""
        columns = list(zip(*self.moves))
        classes: list[int] = list(self.outputs)
        if not any(0 in row for row in self.moves):
            if self.outputs[0] != 0 or columns[0] in columns[1:]:
                return False
            classes[0] = -1
        while True:
            tick()
            numbers: dict[tuple[int, ...], int] = {}
            keys = [(own, *(classes[q] for q in later)) for own, later in zip(classes, columns)]
            finer = [numbers.setdefault(key, len(numbers)) for key in keys]
            if len(numbers) == len(set(classes)):
                return len(numbers) == len(classes)
            classes = finer

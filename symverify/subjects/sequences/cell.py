"""One step of a sequence model, for one word, as a few operations on flat vectors.

| kind | result |
| --- | --- |
| `state` | the state before the step |
| `constant` | a number within `detail.radius` of `detail.centre`, for each entry |
| `gather` | the entries at the places `detail`, among the operands' laid end to end |
| `add`, `mul` | of two operands, entry by entry |
| `blend` | `w * a + (1 - w) * b` |
| `matmul` | a stack of matrix products. `detail` is the batch, the rows, the inner size and the columns |
| `function` | the function named `detail`, of each entry |
| `ranks` | its operand, in place of a softmax of it, which may round two entries to one |

The machine's result errs by `roundings` units of the sum of the sizes of its terms.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from symverify.io.arrays import Floats
from symverify.numerics.formats import Format
from symverify.subjects.sequences.functions import FUNCTIONS

Kind = Literal["state", "constant", "gather", "add", "mul", "blend", "matmul", "function", "ranks"]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Constant:
    centre: Floats
    radius: Floats | None = None


@dataclass(frozen=True, eq=False)
class Op:
    kind: Kind
    size: int
    operands: tuple["Op", ...] = ()
    detail: Any = None
    roundings: int = 0


@dataclass(frozen=True, eq=False)
class Cell:
    """`after` and `logits` have an operation for each token. It runs in the format `form`."""

    start: Constant
    after: Sequence[Op]
    logits: Sequence[Op]
    form: Format

    @property
    def tokens(self) -> int:
        return len(self.after)

    @cached_property
    def programs(self) -> list[list[Op]]:
        return [in_order(ends) for ends in zip(self.after, self.logits)]

    @cached_property
    def _shared(self) -> set[Op]:
        uses = Counter(op for program in self.programs for op in program)
        return {op for op, times in uses.items() if times > 1}

    @cached_property
    def entries(self) -> int:
        """How many numbers one token's step works out."""
        return sum(op.size for op in self.programs[0] if op.kind != "constant")

    def run(
        self, rule: Callable[[Op, list[T]], T], state: T, tokens: Iterable[int] | None = None
    ) -> Iterator[tuple[T, T]]:
        """The next state and the logits for each of the `tokens`, where `rule` does an operation."""
        shared: dict[Op, T] = {}
        for token in range(self.tokens) if tokens is None else tokens:
            values = dict(shared)
            for op in self.programs[token]:
                if op not in values:
                    given = [values[operand] for operand in op.operands]
                    values[op] = state if op.kind == "state" else rule(op, given)
            shared = {op: value for op, value in values.items() if op in self._shared}
            yield values[self.after[token]], values[self.logits[token]]

    def first_state(self) -> Floats:
        return self.start.centre[None]

    def steps(self, states: Floats, tokens: Iterable[int]) -> Iterator[tuple[Floats, Floats]]:
        """In plain float64, for a row of `states` each."""
        with np.errstate(all="ignore"):
            found = list(self.run(_plainly, states, tokens))
        for ends in found:
            after, logits = (np.broadcast_to(x, (len(states), x.shape[-1])) for x in ends)
            yield after, logits


def in_order(roots: Iterable[Op]) -> list[Op]:
    """`roots` and what they are made of, each after its operands."""
    done: dict[Op, None] = {}
    pending = list(roots)
    while pending:
        if missing := [operand for operand in pending[-1].operands if operand not in done]:
            pending += missing
        else:
            done[pending.pop()] = None
    return list(done)


def gathered(parts: Sequence[Floats], places: Any) -> Floats:
    """Along the last axis. The others broadcast."""
    if len(parts) == 1:
        return parts[0][..., places]
    outer = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    wide = [np.broadcast_to(part, (*outer, part.shape[-1])) for part in parts]
    return np.concatenate(wide, axis=-1)[..., places]


def multiplied(left: Floats, right: Floats, sizes: Sequence[int]) -> Floats:
    """The `matmul` of flat vectors, whose other axes broadcast."""
    batch, rows, inner, columns = sizes
    if batch == 1 and right.ndim == 1:
        found = left.reshape(-1, inner) @ right.reshape(inner, columns)
        return found.reshape(*left.shape[:-1], -1)
    if batch == columns == 1 and left.ndim == 1:
        return (right.reshape(-1, inner) @ left.reshape(rows, inner).T).reshape(
            *right.shape[:-1], -1
        )
    found = left.reshape(*left.shape[:-1], batch, rows, inner) @ right.reshape(
        *right.shape[:-1], batch, inner, columns
    )
    return found.reshape(*found.shape[:-3], -1)


def _plainly(op: Op, given: list[Floats]) -> Floats:
    match op.kind:
        case "constant":
            centre: Floats = op.detail.centre
            return centre
        case "gather":
            return gathered(given, op.detail)
        case "add":
            return given[0] + given[1]
        case "mul":
            return given[0] * given[1]
        case "blend":
            return given[2] + given[0] * (given[1] - given[2])
        case "matmul":
            return multiplied(given[0], given[1], op.detail)
        case "function":
            return FUNCTIONS[op.detail].value(given[0])
    return given[0]


def linear_cell(transitions: Floats, start: Floats, readout: Floats, form: Format) -> Cell:
    """`h = transitions[token] @ h`, and then `readout @ h`."""

    def applied(matrix: Op, vector: Op) -> Op:
        rows = matrix.size // vector.size
        return Op("matmul", rows, (matrix, vector), (1, rows, vector.size, 1), vector.size)

    head, *matrices = (
        Op("constant", matrix.size, detail=Constant(matrix.ravel()))
        for matrix in (readout, *transitions)
    )
    state = Op("state", len(start))
    after = [applied(matrix, state) for matrix in matrices]
    return Cell(Constant(start), after, [applied(head, own) for own in after], form)

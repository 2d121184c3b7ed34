"""A recurrent network's safe depth, from cones of hidden states. See docs/soundness/sequences.md.

After each command, every hidden state that a word can reach in a machine state lies in that
state's cone, and its gauge is within known bounds. Nothing is searched for: the certificate gives
each cone, and the scale at which each transition puts one inside the next.
"""

import math
from operator import mul, sub

from .forms import LONGEST_GAUGE, TERM_SLACK, Cone, is_positive, norm_is_below, products
from .ledger import Tick, need
from .recurrences import ERROR_MARGIN, Machine, Recurrence, largest_in
from .subject import Matrix, transposed

# By machine state, one cone. In a leap there are two with one gauge, which stand for all blends.
Frame = dict[int, list[Cone]]
# A transition's two states, and the least and the most by which it multiplies the gauge.
Gain = tuple[int, int, float, float]

_START_WIDTH = 2.0**-48  # more than the rounding of the outer product of a unit vector
_STEP_UNDERFLOW = 2.0**-900


def proved_depth(
    network: Recurrence, machine: Machine, stages: list[list[int]], numbers: list[float], tick: Tick
) -> int:
    """Each of the `stages` is a count of single steps, then the steps and rounds of a leap, if any."""
    walk, depth = _ConeWalk(network, machine, numbers, tick), 0
    for singles, steps, rounds in stages:
        counts = all(type(x) is int and x >= 0 for x in (singles, steps, rounds))
        need(counts and (steps > 0) == (rounds > 0), "a stage is malformed")
        for _ in range(singles):
            walk.step()
        if rounds:
            walk.leap(steps, rounds)
        depth += singles + steps * rounds
    need(walk.used == len(numbers), "numbers are left over after the last cone")
    return depth


def _blur(norm: float, error: float) -> float:
    """With |A| <= norm and |E| <= error, (A + E) D (A + E)^T is at most A D A^T plus this times |D|."""
    return (2 * norm + error) * error * ERROR_MARGIN


class _Command:
    """One transition matrix, with bounds on its norm and on that of its absolute values."""

    def __init__(self, network: Recurrence, matrix: Matrix, norm: float, absolute: float) -> None:
        sizes = [list(map(abs, row)) for row in matrix]
        need(norm_is_below(matrix, norm) and norm_is_below(sizes, absolute), "a norm is too low")
        self.matrix, self.columns, self.absolute = matrix, transposed(matrix), absolute
        self.error = network.error(absolute)
        self.blur = _blur(norm, self.error) + len(matrix) * TERM_SLACK * absolute * absolute

    def takes(self, cone: Cone, scale: float, lower: Matrix, norm: float) -> bool:
        """Whether `cone` lands in that of the form `lower`, which is known to a few parts of `norm`."""
        halves = [products(cone.rows, row) for row in self.matrix]
        gap = [
            [entry - scale * sum(map(mul, half, row)) for entry, row in zip(line, self.matrix)]
            for line, half in zip(lower, halves)
        ]
        underflow = _STEP_UNDERFLOW * (1 + self.absolute)
        shift = scale * (self.blur * cone.norm + underflow) + TERM_SLACK * norm
        return scale > 0 and is_positive(gap, shift)

    def gain(self, cones: list[Cone], reach: float, gauge: list[float]) -> tuple[float, float]:
        pulled_back = products(self.columns, gauge)
        lows, highs = zip(*[cone.ratio(pulled_back) for cone in cones])
        error = self.error * math.hypot(*gauge) * reach
        return min(lows) - error, max(highs) + error


class _Readout:
    def __init__(self, network: Recurrence) -> None:
        self.rows, self.size = network.readout, len(network.start)
        self.norms = [math.hypot(*row) for row in self.rows]
        self.errors = list(map(network.error, self.norms))
        # Their products with a form's lower triangle are `row.D.row`.
        self.squares = [
            [
                x * y * (1 if i == j else 2)
                for i, x in enumerate(row)
                for j, y in enumerate(row[: i + 1])
            ]
            for row in self.rows
        ]

    def gives(self, cone: Cone, output: int) -> bool:
        """Whether the margin `m` of `output` over each other label is positive on `cone`.

        With `m.D.m < 0` it cannot vanish. With `m.D.gauge < 0` as well, nothing between it and the
        gauge can, so it has the gauge's sign.
        """
        squares = products(self.squares, [x for row in cone.lower for x in row])
        mixed = products(self.rows, products(cone.rows, self.rows[output]))
        signs = products(self.rows, cone.pulled)
        slack, underflow = (self.size + 2) ** 2 * TERM_SLACK / 4, _STEP_UNDERFLOW
        for label, (norm, error) in enumerate(zip(self.norms, self.errors)):
            norm, error = norm + self.norms[output], error + self.errors[output]
            square = squares[output] - 2 * mixed[label] + squares[label]
            square += (_blur(norm, error) + slack * norm * norm + underflow) * cone.norm
            sign = signs[output] - signs[label] + (2 * slack * norm + underflow) * cone.norm
            if not (-math.inf < square < 0 and sign < 0) and label != output:
                return False
        return True


class _ConeWalk:
    """Reads the certificate's numbers in order, and checks each frame of cones against the last."""

    def __init__(
        self, network: Recurrence, machine: Machine, numbers: list[float], tick: Tick
    ) -> None:
        self._machine, self._numbers, self._tick, self.used = machine, numbers, tick, 0
        self._size = size = len(network.start)
        self._commands = [_Command(network, m, *self._read(2)) for m in network.transitions]
        self._readout = _Readout(network)
        widest = max(1, *self._readout.norms, *(command.absolute for command in self._commands))
        self._least = 2.0**network.form.scale * math.sqrt(size) * LONGEST_GAUGE
        self._most = largest_in(network.form) / (widest + network.error(widest))

        length = math.hypot(*network.start)
        need(self._least <= length <= self._most, "the start may overflow or underflow")
        unit = [x / length for x in network.start]
        lower = [[-x * y for y in unit[:i]] + [_START_WIDTH - x * x] for i, x in enumerate(unit)]
        self._frame: Frame = {0: [Cone.of(lower, unit)]}
        self._reach = _reach(self._frame)
        self._bounds = {0: (length / ERROR_MARGIN, length * ERROR_MARGIN)}

    def step(self) -> None:
        self._grow(*self._next(1))

    def leap(self, steps: int, rounds: int) -> None:
        """Round `j` starts from the blend `j / rounds` of the way from the cones to the goals."""
        ends = {q: [cone, self._cone(cone.gauge)] for q, (cone,) in self._frame.items()}
        self._enter(ends)
        reach, course = self._reach, [self._next(2) for _ in range(steps - 1)]
        need(self._machine.after(list(self._frame)) == list(ends), "a round ends in other states")
        targets = {q: _advanced(cone, goal, rounds) for q, (cone, goal) in ends.items()}
        course.append((self._cross(self._scales(), targets, ends), reach))
        for _ in range(rounds):
            self._tick()
            for gains, reach in course:
                self._grow(gains, reach)
        self._frame = {q: [goal] for q, (_, goal) in ends.items()}
        self._reach = _reach(self._frame)

    def _next(self, count: int) -> tuple[list[Gain], dict[int, float]]:
        scales, states = self._scales(), self._machine.after(list(self._frame))
        frame: Frame = {state: [] for state in states}
        gauges = [self._read(self._size) for _ in states]
        for _ in range(count):
            for cones, gauge in zip(frame.values(), gauges):
                cones.append(self._cone(gauge))
        targets = {q: [(cone.lower, cone.norm) for cone in cones] for q, cones in frame.items()}
        gains = self._cross(scales, targets, frame)
        self._enter(frame)
        return gains, self._reach

    def _cross(
        self, scales: Matrix, targets: dict[int, list[tuple[Matrix, float]]], frame: Frame
    ) -> list[Gain]:
        """Take every transition, into the forms `targets` with the gauges of `frame`."""
        gains = []
        for command, moves, row in zip(self._commands, self._machine.moves, scales, strict=True):
            for (state, cones), scale in zip(self._frame.items(), row):
                self._tick()
                later = moves[state]
                for cone, target in zip(cones, targets[later], strict=True):
                    need(command.takes(cone, scale, *target), "a command leads out of a cone")
                least, most = command.gain(cones, self._reach[state], frame[later][0].gauge)
                need(least > 0, "a command may turn the hidden state round")
                gains.append((state, later, least, most))
        return gains

    def _enter(self, frame: Frame) -> None:
        for state, cones in frame.items():
            self._tick()
            output = self._machine.outputs[state]
            need(all(self._readout.gives(c, output) for c in cones), "a cone meets another output")
        self._frame, self._reach = frame, _reach(frame)

    def _grow(self, gains: list[Gain], reach: dict[int, float]) -> None:
        bounds: dict[int, tuple[float, float]] = {}
        for state, later, least, most in gains:
            low, high = self._bounds[state]
            lowest, highest = bounds.get(later, (math.inf, 0))
            bounds[later] = min(lowest, least * low), max(highest, most * high)
        for state, (low, high) in bounds.items():
            within = self._least <= low and high * reach[state] <= self._most
            need(within, "the hidden state may overflow or underflow")
        self._bounds = bounds

    def _scales(self) -> Matrix:
        return [self._read(len(self._frame)) for _ in self._commands]

    def _cone(self, gauge: list[float]) -> Cone:
        return Cone.of([self._read(i + 1) for i in range(self._size)], gauge)

    def _read(self, count: int) -> list[float]:
        self.used += count
        need(self.used <= len(self._numbers), "the cones end too soon")
        return self._numbers[self.used - count : self.used]


def _reach(frame: Frame) -> dict[int, float]:
    """By state, the most that `|h|` can be for each unit of the gauge."""
    return {
        state: math.hypot(*map(max, zip(*[cone.extents() for cone in cones])))
        for state, cones in frame.items()
    }


def _advanced(first: Cone, last: Cone, rounds: int) -> list[tuple[Matrix, float]]:
    """Both forms, each moved on by one round's part of the way from `first` to `last`."""
    way = [list(map(sub, b, a)) for a, b in zip(first.lower, last.lower)]
    return [
        (
            [[x + d / rounds for x, d in zip(row, part)] for row, part in zip(cone.lower, way)],
            first.norm + last.norm,
        )
        for cone in (first, last)
    ]

"""How every rotation, reflection and translation at once moves each step's result.

A result is a Cartesian tensor: each of its `legs` is an index that rotates. An entrywise product
of two vectors is the diagonal of a tensor with two indices. That is a leg of power 2, and the sum
along it is a trace, which does not rotate. Only linear operations act on what rotates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from .ledger import Tick
from .steps import Lost, Shape, Step, Steps, in_runs, strides_of

Leg = tuple[int, int]  # an axis, and the distance along it between one component and the next

_ODD = ("tanh", "sin", "sign", "sgn", "atan", "sinh", "asinh", "erf", "reciprocal")
_EVEN = ("abs", "cos", "cosh")


@dataclass(frozen=True)
class Rigid:
    """`legs` have their powers. If `odd`, a reflection also negates it. It moves by `shift` times a translation."""

    legs: frozenset[tuple[Leg, int]] = frozenset()
    odd: bool = False
    shift: Fraction = Fraction(0)

    def has_leg_on(self, axis: int) -> bool:
        return any(own == axis for (own, _), _ in self.legs)


INVARIANT = Rigid()


class _Broken(Exception):
    """Its arguments are those of `Lost`, after the step."""


class RigidSymmetry:
    """`found` has how each step moves in that many `dimensions`, with `reflections` or without."""

    def __init__(
        self, steps: Steps, inputs: Sequence[Rigid], dimensions: int, reflections: bool, tick: Tick
    ) -> None:
        self._steps, self._inputs = steps, inputs
        self._dimensions, self._reflections = dimensions, reflections
        self._uniform: dict[tuple[int, Leg], bool] = {}
        self.found: list[Rigid | Lost] = []
        self.ties: set[int] = set()
        for index in range(len(steps)):
            tick()
            self.found.append(self._outcome(index))

    def verdict(self, index: int, wanted: Rigid) -> Lost | None:
        """None if step `index` moves as is `wanted`."""
        if isinstance(found := self.found[index], Lost):
            return found
        return None if self._fits(index, wanted) else Lost(index, "output")

    def _outcome(self, index: int) -> Rigid | Lost:
        step = self._steps[index]
        if step.static:
            return INVARIANT
        given = list(map(self.found.__getitem__, step.operands))
        if lost := [x for x in given if isinstance(x, Lost)]:
            return min(lost, key=lambda x: x.at)
        try:
            found = self._inferred(step, [x for x in given if isinstance(x, Rigid)])
        except _Broken as broken:
            return Lost(index, *broken.args)
        return found if self._reflections else replace(found, odd=False)

    def _inferred(self, step: Step, given: list[Rigid]) -> Rigid:
        if step.op == "input":
            return self._inputs[step.detail["position"]]
        if all(x == INVARIANT for x in given) and step.detail.get("steady", True):
            return INVARIANT
        if step.op == "opaque":
            raise _Broken("no rule")
        first, shape, name = given[0], self._steps[step.operands[0]].shape, step.detail.get("name")
        match step.op:
            case "reshape":
                legs = ((self._after(leg, shape, step.shape), power) for leg, power in first.legs)
                return replace(first, legs=frozenset(legs))
            case "permute":
                place = step.detail["order"].index
                return replace(
                    first, legs=frozenset(((place(a), s), p) for (a, s), p in first.legs)
                )
            case "expand":
                return first
            case "cat":
                return self._concatenated(step, self._common(step.operands, given))
            case "take":
                return self._taken(step, first, len(shape) - 1)
            case "map":
                return self._mapped(step, given)
            case "reduce" if name in ("sum", "mean"):
                return self._summed(step, first, shape)
            case "pick" if first == INVARIANT and not given[1].has_leg_on(step.detail["axis"]):
                self._require_uniform(step.operands[0], given[1])
                return given[1]
            case "fibre" if name == "cross":
                return self._crossed(step, given)
        raise _Broken("nonlinear" if any(x.legs for x in given) else "sign")

    def _after(self, leg: Leg, before: Shape, after: Shape) -> Leg:
        if (found := self._carried(leg, before, after)) is None:
            raise _Broken("reshape")
        return found

    def _carried(self, leg: Leg, before: Shape, after: Shape) -> Leg | None:
        """The same index after a reshape, unless that spreads it over two axes."""
        distance = leg[1] * math.prod(before[leg[0] + 1 :])
        for axis, inner in enumerate(strides_of(after)):
            if distance % inner == 0 and after[axis] * inner % (distance * self._dimensions) == 0:
                return axis, distance // inner
        return None

    def _fits(self, index: int, wanted: Rigid) -> bool:
        """Zero is a tensor of any kind, but it is no point."""
        return self.found[index] == wanted or (not wanted.shift and self._steps.number(index) == 0)

    def _common(self, operands: Sequence[int], given: Sequence[Rigid]) -> Rigid:
        wanted = next((x for x in given if x != INVARIANT), INVARIANT)
        for operand in operands:
            if not self._fits(operand, wanted):
                raise _Broken("unlike", operand)
        return wanted

    def _concatenated(self, step: Step, moves: Rigid) -> Rigid:
        """Zeros among vectors that lie side by side must be whole vectors too."""
        axis = step.detail["axis"]
        blocks = [stride * self._dimensions for (own, stride), _ in moves.legs if own == axis]
        if any(self._steps[x].shape[axis] % block for x in step.operands for block in blocks):
            raise _Broken("components")
        return moves

    def _taken(self, step: Step, moves: Rigid, last: int) -> Rigid:
        """Along an axis that holds vectors side by side, only whole ones may be taken."""
        size, indices = self._dimensions, step.detail["indices"]
        strides = [stride for (axis, stride), _ in moves.legs if axis == last]
        if not strides:
            return moves
        whole = (
            run[0] % size == 0 and run == tuple(range(run[0], run[0] + size))
            for run in in_runs(indices, size)
        )
        if strides != [1] or step.shape[-1] > 1 or not all(whole):
            raise _Broken("components")
        return moves

    def _mapped(self, step: Step, given: list[Rigid]) -> Rigid:
        name, first = step.detail["name"], given[0]
        if name == "add":
            still = [replace(x, shift=Fraction(0)) for x in given]
            wanted = next(x for x in still if x != INVARIANT)
            for operand, own in zip(step.operands, still):
                if own != wanted and self._steps.number(operand) != 0:
                    raise _Broken("added", operand)
            return replace(wanted, shift=first.shift + given[1].shift)
        if name == "where" and first == INVARIANT:
            chosen = self._common(step.operands[1:], given[1:])
            self._require_uniform(step.operands[0], chosen)
            return chosen
        if name == "mul" or (name == "div" and not given[1].legs):
            return self._multiplied(step, given)
        if len(given) == 1 and not first.legs and name in (*_ODD, *_EVEN):
            return first if name in _ODD else INVARIANT
        raise _Broken("nonlinear" if any(x.legs for x in given) else "sign")

    def _multiplied(self, step: Step, given: list[Rigid]) -> Rigid:
        powers, shift = dict(given[0].legs), Fraction(0)
        for leg, power in given[1].legs:
            powers[leg] = powers.get(leg, 0) + power
        if max(powers.values(), default=0) > 2:
            raise _Broken("nonlinear")
        for own, other, operand in zip(given, given[::-1], step.operands):
            lacking = {(leg, power) for leg, power in other.legs if leg not in dict(own.legs)}
            self._require_uniform(operand, Rigid(frozenset(lacking)))
            if other.shift:
                if not (factor := self._steps.number(operand)):
                    raise _Broken("points")
                is_divisor = step.detail["name"] == "div"
                shift = other.shift * Fraction(factor) ** (-1 if is_divisor else 1)
        return Rigid(frozenset(powers.items()), given[0].odd != given[1].odd, shift)

    def _summed(self, step: Step, moves: Rigid, shape: Shape) -> Rigid:
        axes = step.detail["axes"]
        if any(axis in axes and power == 1 for (axis, _), power in moves.legs):
            raise _Broken("components")
        terms = math.prod(shape[axis] for axis in axes) if step.detail["name"] == "sum" else 1
        legs = frozenset(leg for leg in moves.legs if leg[0][0] not in axes)
        return Rigid(legs, moves.odd, moves.shift * terms)

    def _crossed(self, step: Step, given: list[Rigid]) -> Rigid:
        axis = step.detail["axis"]
        vector = frozenset({((axis, 1), 1)})
        sizes = {self._steps[x].shape[axis] for x in step.operands} | {step.shape[axis]}
        if {self._dimensions, *sizes} != {3} or [x.legs for x in given] != [vector, vector]:
            raise _Broken("cross")
        if any(x.shift for x in given):
            raise _Broken("points")
        return Rigid(vector, given[0].odd == given[1].odd)

    def _require_uniform(self, index: int, moves: Rigid) -> None:
        if not all(self._is_uniform(index, leg) for leg, _ in moves.legs):
            raise _Broken("weighted", index)

    def _is_uniform(self, index: int, leg: Leg) -> bool:
        """Whether a step's entries are the same for each component along `leg`."""
        if self._steps[index].shape[leg[0]] == 1:
            return True
        if (index, leg) not in self._uniform:
            self._uniform[index, leg] = self._shown_uniform(index, leg)
        return self._uniform[index, leg]

    def _shown_uniform(self, index: int, leg: Leg) -> bool:
        step, (axis, stride) = self._steps[index], leg
        first = step.operands[0] if step.operands else index
        shape = self._steps[first].shape
        match step.op:
            case "reshape" if earlier := self._carried(leg, step.shape, shape):
                shown = self._is_uniform(first, earlier)
            case "permute":
                shown = self._is_uniform(first, (step.detail["order"][axis], stride))
            case "expand" | "map" | "reduce" | "pick":
                shown = all(self._is_uniform(operand, leg) for operand in step.operands)
            case _:
                shown = False
        if shown or not step.static:
            return shown
        inner = stride * math.prod(step.shape[axis + 1 :])
        blocks = in_runs(self._steps.symbols(index), inner * self._dimensions)
        return all(block == block[:inner] * self._dimensions for block in blocks)

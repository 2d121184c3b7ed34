"""How every rotation, reflection and translation at once moves each step's result.

A result is a tensor whose `indices` rotate. An entrywise product of two vectors is the diagonal of a
tensor with two indices. That is an index of power 2, and the sum along it is a trace, which does not
rotate. Only linear operations act on what rotates. Where these rules for whole tensors give no
action, `Components` looks for one entry by entry.
docs/soundness/equivariance.md has the argument.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

from .components import Components
from .ledger import Tick
from .rigid_actions import INVARIANT, Index, Leg, Rigid
from .steps import Lost, Shape, Step, Steps, in_runs, strides_of

_ODD = ("tanh", "sin", "sign", "sgn", "atan", "sinh", "asinh", "erf", "reciprocal")
_EVEN = ("abs", "cos", "cosh")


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
        self._components = Components(
            steps, self.found, self._is_uniform, (dimensions, reflections), tick
        )
        for index in range(len(steps)):
            tick()
            self.found.append(self._outcome(index))

    def verdict(self, index: int, wanted: Rigid) -> Lost | None:
        """None if step `index` moves as is `wanted`."""
        if self._fits(index, wanted) or self._components.fits(index, wanted):
            return None
        return found if isinstance(found := self.found[index], Lost) else Lost(index, "output")

    def _outcome(self, index: int) -> Rigid | Lost:
        step = self._steps[index]
        if step.static:
            return INVARIANT
        given = list(map(self.found.__getitem__, step.operands))
        if lost := [x for x in given if isinstance(x, Lost)]:
            return self._components.action_of(index) or min(lost, key=lambda x: x.at)
        try:
            found = self._inferred(step, [x for x in given if isinstance(x, Rigid)])
        except _Broken as broken:
            return self._components.action_of(index) or Lost(index, *broken.args)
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
                return _with_legs(first, lambda leg: _after(leg, shape, step.shape))
            case "permute":
                place = step.detail["order"].index
                return _with_legs(first, lambda leg: leg._replace(axis=place(leg.axis)))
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

    def _fits(self, index: int, wanted: Rigid) -> bool:
        """Zero is a tensor of any kind, but it is no point."""
        return self.found[index] == wanted or (not wanted.shift and self._steps.is_zero(index))

    def _common(self, operands: Sequence[int], given: Sequence[Rigid]) -> Rigid:
        wanted = next((x for x in given if x != INVARIANT), INVARIANT)
        for operand in operands:
            if not self._fits(operand, wanted):
                raise _Broken("unlike", operand)
        return wanted

    def _concatenated(self, step: Step, moves: Rigid) -> Rigid:
        """Zeros among vectors that lie side by side must be whole vectors too."""
        axis = step.detail["axis"]
        blocks = [leg.stride * leg.size for leg in moves.legs if leg.axis == axis]
        if any(self._steps[x].shape[axis] % block for x in step.operands for block in blocks):
            raise _Broken("components")
        return moves

    def _taken(self, step: Step, moves: Rigid, last: int) -> Rigid:
        """Along an axis that holds vectors side by side, only whole ones may be taken."""
        legs = [leg for leg in moves.legs if leg.axis == last]
        if not legs:
            return moves
        size, indices = legs[0].size, step.detail["indices"]
        whole = (
            run[0] % size == 0 and run == tuple(range(run[0], run[0] + size))
            for run in in_runs(indices, size)
        )
        if [leg.stride for leg in legs] != [1] or step.shape[-1] > 1 or not all(whole):
            raise _Broken("components")
        return moves

    def _mapped(self, step: Step, given: list[Rigid]) -> Rigid:
        name, first = step.detail["name"], given[0]
        if name == "add":
            still = [replace(x, shift=Fraction(0)) for x in given]
            wanted = next(x for x in still if x != INVARIANT)
            for operand, own in zip(step.operands, still):
                if own != wanted and not self._steps.is_zero(operand):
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
        powers, shift = Counter[Index](), Fraction(0)
        for index in (*given[0].indices, *given[1].indices):
            powers[index._replace(power=1)] += index.power
        clash = any(first.leg.overlaps(second.leg) for first, second in combinations(powers, 2))
        if clash or max(powers.values(), default=0) > 2:
            raise _Broken("nonlinear")
        for own, other, operand in zip(given, given[::-1], step.operands):
            lacking = {index for index in other.indices if index.leg not in own.legs}
            self._require_uniform(operand, Rigid(frozenset(lacking)))
            if other.shift:
                if not (factor := self._steps.number(operand)):
                    raise _Broken("points")
                is_divisor = step.detail["name"] == "div"
                shift = other.shift * Fraction(factor) ** (-1 if is_divisor else 1)
        indices = frozenset(index._replace(power=power) for index, power in powers.items())
        return Rigid(indices, given[0].odd != given[1].odd, shift)

    def _summed(self, step: Step, moves: Rigid, shape: Shape) -> Rigid:
        axes = step.detail["axes"]
        if any(index.leg.axis in axes and index.power == 1 for index in moves.indices):
            raise _Broken("components")
        terms = math.prod(shape[axis] for axis in axes) if step.detail["name"] == "sum" else 1
        indices = frozenset(index for index in moves.indices if index.leg.axis not in axes)
        return Rigid(indices, moves.odd, moves.shift * terms)

    def _crossed(self, step: Step, given: list[Rigid]) -> Rigid:
        axis = step.detail["axis"]
        vector = frozenset({Index(Leg(axis, 1, 3))})
        sizes = {self._steps[x].shape[axis] for x in step.operands} | {step.shape[axis]}
        if {self._dimensions, *sizes} != {3} or [x.indices for x in given] != [vector, vector]:
            raise _Broken("cross")
        if any(x.shift for x in given):
            raise _Broken("points")
        return Rigid(vector, given[0].odd == given[1].odd)

    def _require_uniform(self, index: int, moves: Rigid) -> None:
        if not all(self._is_uniform(index, leg) for leg in moves.legs):
            raise _Broken("weighted", index)

    def _is_uniform(self, index: int, leg: Leg) -> bool:
        """Whether a step's entries are the same for each component along `leg`."""
        if self._steps[index].shape[leg.axis] == 1:
            return True
        if (index, leg) not in self._uniform:
            self._uniform[index, leg] = self._shown_uniform(index, leg)
        return self._uniform[index, leg]

    def _shown_uniform(self, index: int, leg: Leg) -> bool:
        step, (axis, stride, size) = self._steps[index], leg
        first = step.operands[0] if step.operands else index
        shape = self._steps[first].shape
        match step.op:
            case "reshape" if earlier := _carried(leg, step.shape, shape):
                shown = self._is_uniform(first, earlier)
            case "permute":
                shown = self._is_uniform(first, leg._replace(axis=step.detail["order"][axis]))
            case "expand" | "map" | "reduce" | "pick":
                shown = all(self._is_uniform(operand, leg) for operand in step.operands)
            case _:
                shown = False
        if shown or not step.static:
            return shown
        inner = stride * math.prod(step.shape[axis + 1 :])
        blocks = in_runs(self._steps.symbols(index), inner * size)
        return all(block == block[:inner] * size for block in blocks)


def _with_legs(moves: Rigid, moved: Callable[[Leg], Leg]) -> Rigid:
    indices = (index._replace(leg=moved(index.leg)) for index in moves.indices)
    return replace(moves, indices=frozenset(indices))


def _after(leg: Leg, before: Shape, after: Shape) -> Leg:
    if (found := _carried(leg, before, after)) is None:
        raise _Broken("reshape")
    return found


def _carried(leg: Leg, before: Shape, after: Shape) -> Leg | None:
    """The same index after a reshape, unless that spreads it over two axes."""
    distance = leg.stride * math.prod(before[leg.axis + 1 :])
    for axis, inner in enumerate(strides_of(after)):
        if distance % inner == 0 and after[axis] * inner % (distance * leg.size) == 0:
            return Leg(axis, distance // inner, leg.size)
    return None

"""How one element of a finite group reorders each step's result.

A step has the reordering R if, whenever the inputs are moved by the element, its result is R of
what it was. That is shown for each step from its operands, and holds for all weights, since a static
step has R only if R leaves its symbols as they are. A step may have several reorderings, as a
constant or a broadcast does. One is inferred, and `fits` tests for any other.
docs/soundness/equivariance.md has the argument.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .ledger import Tick
from .reorderings import (
    UNMOVED,
    Factor,
    Order,
    Reordering,
    are_alike,
    collapsed,
    combined,
    matching,
    matching_table,
    regrouped,
    reordering,
    reshaped,
    size_along,
    with_axes_in,
)
from .steps import Lost, Shape, Step, Steps, arranged, in_runs


class _Misfit(Exception):
    """Its arguments are those of `Lost`, after the step."""


class FiniteSymmetry:
    """`found` has each step's reordering. `ties` are the steps that have theirs only without ties."""

    def __init__(self, steps: Steps, inputs: Sequence[Reordering], tick: Tick) -> None:
        self._steps, self._inputs, self._tick = steps, inputs, tick
        self._fitting: dict[tuple[int, Reordering], bool] = {}
        self._scrambled: dict[int, int] = {}  # steps whose axes an earlier reshape has mixed up
        self.found: list[Reordering | Lost] = []
        self.ties: set[int] = set()
        for index in range(len(steps)):
            tick()
            self.found.append(self._outcome(index))

    def verdict(self, index: int, wanted: Reordering) -> Lost | None:
        """None if step `index` has the reordering that is `wanted`."""
        if isinstance(found := self.found[index], Lost):
            return found
        return None if self.fits(index, wanted) else self._blamed(Lost(index, "output"), [index])

    def _outcome(self, index: int) -> Reordering | Lost:
        step = self._steps[index]
        if step.static:
            return UNMOVED
        if lost := [x for x in map(self.found.__getitem__, step.operands) if isinstance(x, Lost)]:
            return min(lost, key=lambda x: x.at)
        try:
            moves = self._inferred(index, step)
        except _Misfit as misfit:
            return self._blamed(Lost(index, *misfit.args), step.operands)
        if any(len(axes) > 1 for axes, _ in moves.factors):
            self._note_scrambling(index, step)
        return moves

    def _note_scrambling(self, index: int, step: Step) -> None:
        if earlier := [self._scrambled[i] for i in step.operands if i in self._scrambled]:
            self._scrambled[index] = earlier[0]
        elif step.op == "reshape":
            groups = regrouped(self._steps[step.operands[0]].shape, step.shape)
            moved = self._moves(step.operands[0]).axes
            if any(old[1:] and new[1:] and moved.intersection(old) for old, new in groups):
                self._scrambled[index] = index

    def _blamed(self, lost: Lost, suspects: Sequence[int]) -> Lost:
        earlier = [self._scrambled[index] for index in suspects if index in self._scrambled]
        return Lost(earlier[0], "reshape") if earlier else lost

    def _moves(self, index: int) -> Reordering:
        found = self.found[index]
        if isinstance(found, Lost):
            raise _Misfit("operands", index)
        return found

    def _inferred(self, index: int, step: Step) -> Reordering:
        if step.op == "input":
            return self._inputs[step.detail["position"]]
        if step.op == "opaque":
            if step.detail["steady"] and all(self.fits(x, UNMOVED) for x in step.operands):
                return UNMOVED
            raise _Misfit("no rule")
        first = step.operands[0]
        moves, shape = self._moves(first), self._steps[first].shape
        match step.op:
            case "reshape":
                return reshaped(moves, shape, step.shape)
            case "permute":
                return with_axes_in(moves, step.detail["order"], step.shape)
            case "expand":
                return moves
            case "cat":
                return self._concatenated(step)
            case "take":
                return self._taken(step, moves, len(shape) - 1)
            case "map":
                return self._mapped(step)
            case "reduce" if moves.renumbering is None:
                return self._reduced(moves, shape, step.shape)
            case "pick":
                wide = self._wide(step)
                numbered = self._moves(step.operands[1]).renumbering
                both = self._shared(step.operands, wide, [None, numbered])
                return self._reduced(replace(both, renumbering=numbered), wide, step.shape)
            case "rank" if not (moves.renumbering or moves.is_tangled(step.detail["axis"])):
                numbered = moves.along(step.detail["axis"]) if step.detail["indices"] else None
                self.ties |= {index} if numbered else set()
                return replace(moves.without(step.detail["axis"]), renumbering=numbered)
            case "fibre":
                both = self._shared(step.operands, self._wide(step), [None] * len(step.operands))
                if step.detail["axis"] not in both.axes:
                    return both
        raise _Misfit("numbers" if moves.renumbering else "order")

    def _wide(self, step: Step) -> Shape:
        return tuple(map(max, zip(*(self._steps[operand].shape for operand in step.operands))))

    def _reduced(self, moves: Reordering, shape: Shape, narrow: Shape) -> Reordering:
        if (found := collapsed(moves, shape, narrow)) is None:
            raise _Misfit("part")
        return found

    def _mapped(self, step: Step) -> Reordering:
        """Numbers of items can only be compared with each other, or chosen between."""
        numbered = next(filter(None, (self._moves(x).renumbering for x in step.operands)), None)
        if step.detail["name"] == "int32":
            return self._moves(step.operands[0])
        if step.detail["name"] in ("at", "indexes"):
            return self._shared(step.operands, step.shape, [numbered, numbered])
        if step.detail["name"] == "where":
            both = self._shared(step.operands, step.shape, [None, numbered, numbered])
            return replace(both, renumbering=numbered)
        if numbered:
            raise _Misfit("numbers")
        return self._shared(step.operands, step.shape, [None] * len(step.operands))

    def _proposed(self, operands: Sequence[int], shape: Shape, apart: int = -1) -> Reordering:
        """The operands' factors, as far as they do not overlap, without those on the axis `apart`."""
        factors: list[Factor] = []
        for operand in operands:
            taken = Reordering(tuple(factors)).axes | {apart}
            factors += [f for f in self._moves(operand).factors if taken.isdisjoint(f[0])]
        return Reordering(tuple(sorted(factors)))

    def _shared(
        self, operands: Sequence[int], shape: Shape, numbered: Sequence[Order | None]
    ) -> Reordering:
        try:
            return self._led_by_first(operands, shape, numbered)
        except _Misfit as misfit:
            with suppress(_Misfit):
                return self._led_by_first(operands[::-1], shape, numbered[::-1])
            raise misfit

    def _led_by_first(
        self, operands: Sequence[int], shape: Shape, numbered: Sequence[Order | None]
    ) -> Reordering:
        """One reordering of `shape` that each operand has, as it broadcasts.

        Axes along which only static operands vary, such as a layer's outputs, go as their
        symbols require.
        """
        moves, settled = self._proposed(operands, shape), set[int]()
        for operand, own in sorted(zip(operands, numbered), key=lambda x: self._steps[x[0]].static):
            step = self._steps[operand]
            unexpanded = self._steps[step.operands[0]] if step.op == "expand" else step
            sizes = step.shape if step.static else unexpanded.shape
            axes = {axis for axis, size in enumerate(sizes) if size > 1}
            narrow = collapsed(replace(moves, renumbering=own), shape, step.shape)
            if narrow and step.static and (free := sorted(axes - settled)):
                more = self._completing(operand, narrow, free)
                moves = reordering([*moves.factors, *more], shape, None)
            settled |= axes
        for operand, own in zip(operands, numbered):
            narrow = collapsed(replace(moves, renumbering=own), shape, self._steps[operand].shape)
            if narrow is None or not self.fits(operand, narrow):
                raise _Misfit("operands", operand)
        return moves

    def _completing(self, index: int, moves: Reordering, free: list[int]) -> list[Factor]:
        """A guess at how the `free` axes of a static step must go, for it to have `moves` too."""
        if moves == UNMOVED:
            return []
        shape = self._steps[index].shape
        order = [*free, *(axis for axis in range(len(shape)) if axis not in free)]
        width = size_along(shape, order[len(free) :])
        moved, plain = (
            in_runs(arranged(symbols, shape, order), width)
            for symbols in (self._moved_symbols(index, moves), self._steps.symbols(index))
        )
        found = matching(moved, plain)
        return [(tuple(free), found)] if found else []

    def _moved_symbols(self, index: int, moves: Reordering) -> list[int]:
        steps, shape = self._steps, self._steps[index].shape
        symbols = steps.symbols(index)
        if moves.renumbering:
            places = {item: place for place, item in enumerate(moves.renumbering)}
            numbers = (places.get(steps.numbers.get(symbol)) for symbol in symbols)  # type: ignore[arg-type]
            symbols = [-1 if number is None else steps.symbol_for(number) for number in numbers]
        return [symbols[i] for i in combined(moves.factors, shape, range(len(shape)))]

    def _concatenated(self, step: Step) -> Reordering:
        axis = step.detail["axis"]
        numbered = next(filter(None, (self._moves(x).renumbering for x in step.operands)), None)
        shared = replace(self._proposed(step.operands, step.shape, axis), renumbering=numbered)
        joined: list[int] = []
        for operand in step.operands:
            own, start = self._steps[operand], len(joined)
            order = self._moves(operand).along(axis)
            if own.static and not self.fits(operand, shared):
                order = dict(self._completing(operand, shared, [axis])).get((axis,))
            order = order or tuple(range(own.shape[axis]))
            whole = reordering([*shared.factors, ((axis,), order)], own.shape, numbered)
            if not self.fits(operand, whole):
                raise _Misfit("operands", operand)
            joined += [start + place for place in order]
        return reordering([*shared.factors, ((axis,), tuple(joined))], step.shape, numbered)

    def _taken(self, step: Step, moves: Reordering, last: int) -> Reordering:
        if last not in moves.axes:
            return moves
        order, indices = moves.along(last), step.detail["indices"]
        found = order and matching_table(indices, [order[i] for i in indices], step.detail["rows"])
        if not found:
            raise _Misfit("window" if step.shape[-1] > 1 else "part")
        factors = [*moves.without(last).factors, ((last,), found[0]), ((last + 1,), found[1])]
        return reordering(factors, step.shape, moves.renumbering)

    def fits(self, index: int, moves: Reordering) -> bool:
        """Whether step `index`, whose reordering is found, is also shown to have `moves`."""
        if are_alike(self._moves(index), moves, self._steps[index].shape):
            return True
        if (index, moves) not in self._fitting:
            self._tick()
            self._fitting[index, moves] = self._by_operands(index, moves) or (
                self._steps[index].static
                and self._moved_symbols(index, moves) == self._steps.symbols(index)
            )
        return self._fitting[index, moves]

    def _fits_taken(self, step: Step, moves: Reordering, last: int) -> bool:
        """Where an entry is taken twice, as padding is, several reorderings of the result will do."""
        (source,), indices = step.operands, step.detail["indices"]
        own = [factor for factor in moves.factors if max(factor[0]) >= last]
        others = [factor for factor in moves.factors if factor not in own]
        if any(min(axes) < last for axes, _ in own):
            return False
        shape, within = self._steps[source].shape, combined(own, step.shape, [last, last + 1])
        return any(
            [indices[i] for i in within] == [order[i] for i in indices]
            and self.fits(source, reordering([*others, ((last,), order)], shape, moves.renumbering))
            for order in (tuple(range(shape[last])), self._moves(source).along(last))
            if order
        )

    def _fits_parts(self, step: Step, moves: Reordering, axis: int) -> bool:
        """Each part of a concatenation must be reordered within itself."""
        order, start = moves.along(axis) or range(step.shape[axis]), 0
        for operand in step.operands:
            shape = self._steps[operand].shape
            own = tuple(place - start for place in order[start : start + shape[axis]])
            factors = [*moves.without(axis).factors, ((axis,), own)]
            if sorted(own) != list(range(shape[axis])):
                return False
            if not self.fits(operand, reordering(factors, shape, moves.renumbering)):
                return False
            start += shape[axis]
        return True

    def _by_operands(self, index: int, moves: Reordering) -> bool:
        step = self._steps[index]
        first = step.operands[0] if step.operands else index
        shape = self._steps[first].shape
        match step.op:
            case "reshape":
                return self.fits(first, reshaped(moves, step.shape, shape))
            case "permute":
                back = sorted(range(len(shape)), key=step.detail["order"].__getitem__)
                return self.fits(first, with_axes_in(moves, back, shape))
            case "expand" | "map" if step.op == "expand" or moves.renumbering is None:
                narrow = (collapsed(moves, step.shape, self._steps[x].shape) for x in step.operands)
                return all(own and self.fits(x, own) for x, own in zip(step.operands, narrow))
            case "cat" if not moves.is_tangled(step.detail["axis"]):
                return self._fits_parts(step, moves, step.detail["axis"])
            case "take":
                return self._fits_taken(step, moves, len(shape) - 1)
            case "reduce" if moves.renumbering is None:
                within = [
                    f for f in self._moves(first).factors if set(f[0]) <= set(step.detail["axes"])
                ]
                return self.fits(first, reordering([*moves.factors, *within], shape, None))
        return False

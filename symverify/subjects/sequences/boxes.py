"""Boxes that each hold the states of many words: for every length, or for one length after another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import count
from symverify.io.arrays import Floats
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.enclosures import Encloser, Forms, least_margins, start_of
from symverify.subjects.sequences.machine import Machine

_BLOCK_ENTRIES = 2**20
_SPLITS = 24


@dataclass(frozen=True, eq=False)
class Boxes:
    """Row i holds states of the network from `low` to `high`, for words that reach `states[i]`."""

    low: Floats
    high: Floats
    states: Images

    @classmethod
    def at_start(cls, cell: Cell) -> "Boxes":
        return cls(*start_of(cell).ends, np.zeros(1, np.intp))

    def __getitem__(self, rows: Images | slice) -> "Boxes":
        return Boxes(self.low[rows], self.high[rows], self.states[rows])


class BoxStepper:
    """By intervals, and if `is_affine` by affine forms too, whichever is tighter for each entry."""

    def __init__(self, cell: Cell, machine: Machine, meter: Meter, *, is_affine: bool) -> None:
        self.cell, self.machine, self.meter, self._is_affine = cell, machine, meter, is_affine
        self._encloser, size = Encloser(cell.form), len(cell.start.centre)
        self.cost = cell.entries * cell.tokens * (1 + is_affine * size // 4)  # for each box
        self._rows = max(1, _BLOCK_ENTRIES // (cell.entries * (size if is_affine else 4)))

    def step(self, boxes: Boxes, doing: str) -> Boxes | None:
        """For each token and then each box, where it goes. None unless every output is right."""
        shape = self.cell.tokens, *boxes.low.shape
        self.meter.reserve(
            8 * (6 * math.prod(shape) + 4 * self._rows * self.cost // shape[0]), doing
        )
        low, high, moves = np.empty(shape), np.empty(shape), self.machine.moves[:, boxes.states]
        for start in range(0, shape[1], self._rows):
            block = slice(start, start + self._rows)
            for token, ends in enumerate(self.meter.each(self._ends(boxes[block]), doing)):
                wanted = self.machine.outputs[moves[token, block]]
                if not (np.max([least_margins(logits, wanted) for _, logits in ends], 0) > 0).all():
                    return None
                lows, highs = zip(*(after.ends for after, _ in ends))
                low[token, block], high[token, block] = np.fmax.reduce(lows), np.fmin.reduce(highs)
        found = Boxes(low.reshape(-1, shape[2]), high.reshape(-1, shape[2]), moves.ravel())
        return found if np.isfinite(high - low).all() else None

    def _ends(self, boxes: Boxes) -> Iterator[tuple[tuple[Forms, Forms], ...]]:
        given = [plain := Forms.between(boxes.low, boxes.high)]
        if self._is_affine:
            slopes = np.eye(plain.centre.shape[1])[:, None] * plain.radius
            given.append(Forms(plain.centre, 0 * plain.centre, slopes))
        return zip(*(self._encloser.steps(self.cell, forms) for forms in given))


def merged_depths(stepper: BoxStepper, most: int) -> Iterator[int]:
    """1, 2 and so on, while all words of that length are proved with about `most` boxes."""
    boxes, depth = Boxes.at_start(stepper.cell), 0
    while after := stepper.step(boxes, f"merging enclosures ({count(depth, 'token')})"):
        yield (depth := depth + 1)
        boxes = _merged(after, most) if len(after.states) > most else after


def _merged(boxes: Boxes, most: int) -> Boxes:
    """One box for each machine state, and then the widest are halved until there are enough."""
    centres, groups = (boxes.low + boxes.high) / 2, boxes.states
    for _ in range(_SPLITS):
        order = groups.argsort(kind="stable")
        _, starts, groups = np.unique(groups[order], return_index=True, return_inverse=True)
        boxes, centres = boxes[order], centres[order]
        low, high = np.minimum.reduceat(centres, starts), np.maximum.reduceat(centres, starts)
        axes, widths = (high - low).argmax(axis=1), (high - low).max(axis=1)
        widest = np.argsort(-widths)[: max(0, most - len(starts))]
        if not len(widest := widest[widths[widest] > widths.max() / 2]):
            break
        middles = np.full(len(starts), np.inf)
        middles[widest] = (low + high)[widest, axes[widest]] / 2
        groups = 2 * groups + (centres[np.arange(len(groups)), axes[groups]] > middles[groups])
    low, high = np.minimum.reduceat(boxes.low, starts), np.maximum.reduceat(boxes.high, starts)
    return Boxes(low, high, boxes.states[starts])

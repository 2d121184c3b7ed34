"""Lower bounds on a Linear/ReLU stack's outputs over a box, by linear bound propagation."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import mul

from .emitted import Layer
from .forms import products
from .ledger import Tick
from .subject import Matrix, transposed

Box = tuple[list[float], list[float]]  # its lowest and its highest corner
Affine = tuple[list[float], float]  # slopes and a constant

_OPERATION_SLACK = 2.0**-51  # four roundings
_SPARE_OPERATIONS = 16  # in each layer, beside its sums
_BOUND_UNDERFLOW = 1e-250
_SIZE_MARGIN = 1 + 1e-10
_OFFSET_MARGIN = 1 + 2.0**-50
_SLOPE_TILT = 1 + 2**-20  # keeps the choice of a lower slope clear of symmetric ranges


@dataclass(frozen=True)
class _Relaxed:
    """A hidden layer, without the units that are off on the whole box.

    The others have `lower * z <= relu(z) <= upper * z + offset`, both of at most `sizes`, and
    `least <= relu(z) <= most`. `columns` are their weights for each of the layer's inputs.
    """

    units: list[int]
    columns: Matrix
    bias: list[float]
    lower: list[float]
    upper: list[float]
    offsets: list[float]
    sizes: list[float]
    least: list[float]
    most: list[float]


class BoxBounds:
    """Bounds on affine functions of the last of the `hidden` layers, for inputs in `box`."""

    def __init__(self, hidden: Sequence[Layer], box: Box, tick: Tick) -> None:
        self._box, self._tick = box, tick
        self._sizes = [max(-low, high) for low, high in zip(*box)]
        self._layers: list[_Relaxed] = []
        terms = [len(self._sizes), *(len(bias) for _, bias in hidden)]
        self._slack = (sum(terms) + _SPARE_OPERATIONS * len(terms)) * _OPERATION_SLACK
        # A slope that underflows is multiplied by no more than a size.
        self._underflow = _BOUND_UNDERFLOW * (1 + sum(self._sizes))
        for layer in hidden:
            self._layers.append(self._relaxed(layer))
            self._underflow += _BOUND_UNDERFLOW * sum(self._layers[-1].sizes)

    def unproved(self, margins: Iterable[Affine]) -> Iterator[int]:
        """The places of those that are not seen to be positive. Plain intervals settle many."""
        for place, (slopes, constant) in enumerate(margins):
            self._tick()
            slopes = self._live(slopes)
            if self._layers:
                last = self._layers[-1]
                scale = abs(constant) + sum(map(mul, map(abs, slopes), last.sizes))
                if self._least(slopes, constant, (last.least, last.most), scale) > 0:
                    continue
            if not self._lower_bound(slopes, constant) > 0:
                yield place

    def _live(self, row: list[float]) -> list[float]:
        return [row[unit] for unit in self._layers[-1].units] if self._layers else row

    def _relaxed(self, layer: Layer) -> _Relaxed:
        """Any slope from 0 to 1 is sound, so the rounding of the chord's slope does no harm."""
        below = self._layers[-1].sizes if self._layers else self._sizes
        units, rows, figures = [], [], []
        for unit, (row, bias) in enumerate(zip(*layer, strict=True)):
            self._tick()
            row = self._live(row)
            if (most := -self._lower_bound([-x for x in row], -bias)) <= 0:
                continue
            lower, upper, offset = 1.0, 1.0, 0.0
            if (least := self._lower_bound(row, bias)) < 0:
                lower, upper = float(most > -least * _SLOPE_TILT), most / (most - least)
                offset = max(-upper * least, (1 - upper) * most) * _OFFSET_MARGIN
            size = (sum(map(mul, map(abs, row), below)) + abs(bias)) * _SIZE_MARGIN + offset
            units.append(unit)
            rows.append(row)
            figures.append(
                [bias, lower, upper, offset, size + _BOUND_UNDERFLOW, max(least, 0.0), most]
            )
        columns = transposed(rows) if rows else [[] for _ in below]
        return _Relaxed(units, columns, *(transposed(figures) or [[]] * 7))

    def _lower_bound(self, slopes: list[float], constant: float) -> float:
        """Work back to the input, then take the least on the box.

        No term is larger than the slopes applied to the sizes in absolute value, so a few roundings
        of that for each operation cover all of them.
        """
        scale = abs(constant)
        for layer in reversed(self._layers):
            scale += sum(map(mul, map(abs, slopes), layer.sizes))
            constant += sum([x * offset for x, offset in zip(slopes, layer.offsets) if x < 0])
            slopes = [x * (b if x < 0 else a) for x, a, b in zip(slopes, layer.lower, layer.upper)]
            constant += sum(map(mul, slopes, layer.bias))
            slopes = products(layer.columns, slopes)
        scale += sum(map(mul, map(abs, slopes), self._sizes))
        return self._least(slopes, constant, self._box, scale)

    def _least(self, slopes: list[float], constant: float, box: Box, scale: float) -> float:
        value = constant + sum([x * (high if x < 0 else low) for x, low, high in zip(slopes, *box)])
        bound = value - self._slack * scale - self._underflow
        return bound if math.isfinite(bound) else -math.inf


def exact_outputs(layers: Sequence[Layer], point: Sequence[float], tick: Tick) -> list[Fraction]:
    values = list(map(Fraction, point))
    for number, layer in enumerate(layers):
        live = [(i, x) for i, x in enumerate(values) if (x > 0 if number else x)]
        values = []
        for row, bias in zip(*layer, strict=True):
            tick()
            values.append(sum((Fraction(row[i]) * x for i, x in live), Fraction(bias)))
    return values

"""How much noise a command survives, by branch and bound over boxes of command vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import count
from symverify.io.arrays import Floats
from symverify.subjects.permutations.robustness.relu_bounds import Layer, evaluate, lower_bounds

_BATCH_ENTRIES = 2**19
_GAP = 0.985
_DOING = "bounding noisy commands"
_SLOPE_BYTES = 24
_CUT_BYTES = 128


def margin_layers(layers: Sequence[Layer], images: Images) -> list[Layer]:
    """The stack with outputs that are positive while each column's largest logit stays in place.

    Each is a difference of two rows of the last layer. The one rounding that forming it may take
    is among the operations that `lower_bounds` allows for.
    """
    slots, (weight, bias) = len(images), layers[-1]
    rows, columns = np.nonzero(np.arange(slots)[:, None] != images)
    winners = images[columns] * slots + columns
    rivals = rows * slots + columns
    return [*layers[:-1], (weight[winners] - weight[rivals], bias[winners] - bias[rivals])]


@dataclass
class Reach:
    """Every vector within `proved` of a command is safe, and `witness`, at `broken`, seems not to be."""

    proved: float = -1.0
    broken: float = np.inf
    witness: Floats | None = None


class NoiseSearch:
    """Improves what is known of the `reach` of one `command`."""

    def __init__(
        self, margins: Sequence[Layer], command: int, meter: Meter, reach: Reach | None = None
    ) -> None:
        self._layers, self._meter = margins, meter
        self._centre = (np.arange(margins[0][0].shape[1]) == command) * 1.0
        self.reach = reach or Reach()
        self.cuts: list[list[int]] = []

    def cover(self, radius: float, work: float, *, shrink: bool = False) -> bool:
        """Try to prove `radius` in about `work` multiplications.

        A failing vector ends the attempt or, with `shrink`, pulls the radius in just below it.
        The whole box has the number 0. Item `i` of `cuts` is a box and an axis along which it was
        halved, into the boxes `2 * i + 1` below and `2 * i + 2` above.
        """
        low, high = self._box(radius)
        low, high, layers = low[None], high[None], list(self._layers)
        cost = sum(weight.size for weight, _ in layers[1:]) * (len(self._centre) + 8)
        root, numbers, self.cuts = True, np.zeros(1, np.intp), []
        while len(low) and work > 0:
            self._meter.tick(f"{_DOING} ({count(len(low), 'box', 'boxes')} open)")
            batch = max(1, _BATCH_ENTRIES // max(weight.size for weight, _ in layers))
            widest = max(weight.shape[1] for weight, _ in layers)
            rows = max(2 * len(weight) for weight, _ in layers)
            batch = max(1, min(batch, self._meter.bytes // (2 * _SLOPE_BYTES * rows * widest)))
            held = 4 * low.nbytes + _CUT_BYTES * len(self.cuts)
            self._meter.reserve(held + _SLOPE_BYTES * batch * rows * widest, _DOING)
            a = low[-batch:]
            b = high[-batch:]
            low = low[:-batch]
            high = high[:-batch]
            taken, numbers = numbers[-batch:], numbers[:-batch]
            work -= cost * len(a)
            with np.errstate(all="ignore"):
                bounds, slopes = lower_bounds(layers, a, b)
            failing = ~(bounds > 0)
            open_ = np.flatnonzero(failing.any(axis=1))
            steepest = slopes[open_, bounds[open_].argmin(axis=1)]
            if root:  # margins that hold on the whole box need no second look
                layers[-1] = (layers[-1][0][failing[0]], layers[-1][1][failing[0]])
                root = False
            a, b = a[open_], b[open_]
            self._attack(np.vstack([np.where(steepest > 0, a, b), (a + b) / 2]))
            pull = np.abs(steepest) + np.abs(steepest).mean(axis=1, keepdims=True) + 1e-300
            axes = ((b - a) * pull).argmax(axis=1)
            cut = axes[:, None] == np.arange(a.shape[1])
            lower = 2 * (len(self.cuts) + np.arange(len(axes))) + 1
            numbers = np.concatenate([numbers, lower, lower + 1])
            self.cuts += np.column_stack([taken[open_], axes]).tolist()
            low = np.vstack([low, a, np.where(cut, (a + b) / 2, a)])
            high = np.vstack([high, np.where(cut, (a + b) / 2, b), b])
            if self.reach.broken <= radius:
                if not shrink or self.reach.broken == 0:
                    return False
                radius = self.reach.broken * _GAP
                least, most = self._box(radius)
                low, high = np.maximum(low, least), np.minimum(high, most)
                inside = (low <= high).all(axis=1)
                low, high, numbers = low[inside], high[inside], numbers[inside]
        if not len(low):
            self.reach.proved = max(self.reach.proved, radius)
        return not len(low)

    def widen(self, work: float) -> None:
        """Find the largest radius that `work` can prove. Past 1/2 commands overlap."""
        if self.cover(min(1.0, self.reach.broken * _GAP), work, shrink=True):
            return
        high = min(1.0, self.reach.broken)
        for _ in range(8):
            middle = (max(self.reach.proved, 0) + high) / 2
            high = high if self.cover(middle, work / 8) else middle

    def _box(self, radius: float) -> tuple[Floats, Floats]:
        radius = radius * (1 + 2**-50) + 2**-50
        return self._centre - radius, self._centre + radius

    def _attack(self, points: Floats) -> None:
        """Keep the failing point nearest to the command, moved in along its ray."""
        points = points[evaluate(self._layers, points).min(axis=1) < 0]
        offsets = points[np.argsort(np.abs(points - self._centre).max(axis=1))[:4]] - self._centre
        near, far = np.zeros(len(offsets)), np.ones(len(offsets))
        for _ in range(12 * bool(len(offsets))):
            middle = (near + far) / 2
            fails = evaluate(self._layers, self._centre + middle[:, None] * offsets).min(axis=1) < 0
            near, far = np.where(fails, near, middle), np.where(fails, middle, far)
        for offset in np.minimum(far + 1e-3, 1)[:, None] * offsets:
            if np.abs(offset).max() < self.reach.broken:
                self.reach.broken = float(np.abs(offset).max())
                self.reach.witness = self._centre + offset

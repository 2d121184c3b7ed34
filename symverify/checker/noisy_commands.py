"""The claim about noisy commands: a cover by boxes, or a vector that fails."""

import math
from fractions import Fraction
from operator import sub

from .controllers import controller_of
from .emitted import Layer
from .ledger import Json, Skipped, Tick, need
from .maps import Map
from .relu_bounds import Affine, Box, BoxBounds, exact_outputs
from .rules import Rule
from .subject import EXACT_KINDS, Subject

_RADIUS_SLACK = 2.0**-50  # covers reading the noise as a float, and adding it to a one-hot


def _is_robust(subject: Subject, theorem: Json, evidence: Json) -> bool:
    """A softmax or a hard maximum keeps the order of a column's logits, so those decide."""
    noise, tick = theorem["noise"], subject.ledger.tick
    need(0 <= noise < math.inf, "the noise is malformed")
    if subject.slots == 1:
        return True
    if "network" not in evidence:
        raise Skipped("the report does not hold the network. Verify again to get one that does")
    network = evidence["network"]
    layers = controller_of(subject, network)
    centres = {
        name: [float(i == command) for i in range(network["widths"][0])]
        for name, command in zip(subject.images, network["commands"], strict=True)
    }
    if "vector" in evidence:
        name, vector = evidence["operator"], evidence["vector"]
        offsets = (Fraction(x) - int(c) for x, c in zip(vector, centres[name], strict=True))
        need(max(map(abs, offsets)) <= Fraction(repr(noise)), "its vector is too far off")
        logits, places = exact_outputs(layers, vector, tick), _contests(subject.images[name])
        need(any(logits[rival] > logits[winner] for winner, rival in places), "its vector is safe")
        return False
    radius = noise * (1 + _RADIUS_SLACK) + _RADIUS_SLACK
    for (name, centre), cuts in zip(centres.items(), evidence["cuts"], strict=True):
        ball = [x - radius for x in centre], [x + radius for x in centre]
        safe = _holds_on(layers, subject.images[name], ball, cuts, tick)
        need(safe, f"its boxes do not show that {name} stays in place")
    return True


def _contests(images: Map) -> list[tuple[int, int]]:
    """The places, among the logits, of each column's winner and each of its rivals."""
    n = len(images)
    return [(top * n + j, i * n + j) for j, top in enumerate(images) for i in range(n) if i != top]


def _holds_on(
    layers: list[Layer], images: Map, ball: Box, cuts: list[list[int]], tick: Tick
) -> bool:
    """A margin that is positive on the whole `ball` needs no look at its parts."""
    *hidden, (weight, bias) = layers
    margins: list[Affine] = [
        (list(map(sub, weight[winner], weight[rival])), bias[winner] - bias[rival])
        for winner, rival in _contests(images)
    ]
    margins = [margins[place] for place in BoxBounds(hidden, ball, tick).unproved(margins)]
    boxes = _parts(ball, cuts, tick)
    return not margins or all(
        next(BoxBounds(hidden, box, tick).unproved(margins), None) is None for box in boxes
    )


def _parts(ball: Box, cuts: list[list[int]], tick: Tick) -> list[Box]:
    """Cut `i` halves a box along an axis, into the boxes `2 * i + 1` below and `2 * i + 2` above."""
    boxes = {0: ball}
    for number, (box, axis) in enumerate(cuts):
        tick()
        low, high = boxes.pop(box)
        need(0 <= axis < len(low), "a cut is malformed")
        middle = (low[axis] + high[axis]) / 2
        need(low[axis] <= middle <= high[axis], "a box is too large to halve")
        boxes[2 * number + 1] = low, [*high[:axis], middle, *high[axis + 1 :]]
        boxes[2 * number + 2] = [*low[:axis], middle, *low[axis + 1 :]], high
    return list(boxes.values())


NOISE_RULES = {
    "Robust": Rule(
        "robustness",
        "stored",
        "commands within {noise!r} of a one-hot select the same operators".format_map,
        _is_robust,
        EXACT_KINDS,
        evidence="radii.* operator vector images matrix cuts network network.widths "
        "network.commands network.weights network.weights.dtype network.weights.shape "
        "network.weights.sha256 network.weights.base64",
    )
}

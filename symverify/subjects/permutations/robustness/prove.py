"""The `robustness` claim: a noisy command still selects the same operator."""

from contextlib import suppress
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import numpy as np

from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.claims.claim import Claim, no_snap
from symverify.errors import Incomplete, OutOfBudget, Unsupported, listing
from symverify.exact import as_written
from symverify.io.arrays import Floats
from symverify.operators.operator_set import Network, OperatorSet
from symverify.operators.stored import Stored
from symverify.spelling import option
from symverify.subjects.permutations.robustness.noise import NoiseSearch, Reach, margin_layers
from symverify.subjects.permutations.robustness.relu_bounds import Layer, lower_bounds
from symverify.subjects.permutations.statements import BoxCover, NoisyCommand, Radii, Robust

_CLAIM_WORK = 2e11
_RADII_WORK = 2e10
_RADII_SHARE = 0.5  # of the time that is left, since no verdict rests on the radii
_NEEDS = "this needs a Linear/ReLU controller followed by a softmax"
_MOST_STORED = 2**20
_COPIES = 5  # of the layers, while the margins are formed


def prove_robustness(
    stored: OperatorSet, images: Images | None, noise: float, meter: Meter
) -> Claim:
    """Decide whether every vector within `noise` of a one-hot keeps each column's largest entry.

    A softmax keeps the order of a column's logits, so it is enough that each winning logit stays
    above its rivals. Boxes that cover the ball each get a lower bound on those differences, with
    outward rounding. A failing vector counts once it fails in real arithmetic and in Torch.
    """
    question = Robust(noise)
    if images is None:
        return question.unknown(no_snap())
    if stored.network is None:
        return question.unknown(
            Unsupported(
                f"{_NEEDS}. Pass the module, or its weights with {option('controller', 'mlp')}."
            )
        )
    if stored.slots == 1:
        return question.proved("There is only one place.")
    commands = dict(zip(stored.names, stored.commands))
    searches, cuts, unsettled = {}, [], []
    try:
        network = stored.network(meter)
        layers = network.layers
        size = 8 * sum(weight.size for weight, _ in layers)
        meter.reserve(_COPIES * size, "bounding noisy commands")
        meter = meter.holding(2 * size)
        for (name, command), row in zip(commands.items(), images):
            margins = margin_layers(layers, row)
            search = NoiseSearch(margins, command, meter)
            covered = search.cover(noise, _CLAIM_WORK)
            searches[name] = search.reach
            if covered:
                cuts.append(search.cuts)
                continue
            failure = _failure(network, margins, command, row, search.reach.witness, noise)
            if failure:
                vector = listing((f"{x:.4g}" for x in failure["vector"]), 12)
                return question.refuted(
                    f"Near {name}, the command [{vector}] gives an operator with images "
                    f"[{listing(failure['images'], 24)}], not [{listing(row.tolist(), 24)}].",
                    NoisyCommand(
                        name,
                        _radii(commands, layers, images, searches, meter),
                        **failure,
                        network=_recorded(layers, stored.commands),
                    ),
                )
            unsettled.append(name)
    except Unsupported as reason:
        return question.unknown(reason, f"{_NEEDS}, but {reason}.")
    except OutOfBudget as reason:
        return question.unknown(reason)
    radii = _radii(commands, layers, images, searches, meter)
    least = min(radii, key=lambda name: radii[name]["proved"])
    detail = (
        f"The least proved radius is {np.floor(radii[least]['proved'] * 1e4) / 1e4:g}, for {least}."
    )
    if unsettled:
        why = Incomplete(f"branching did not settle {listing(unsettled)}. {detail}")
        return question.unknown(why, certificate=Radii(radii))
    return question.proved(detail, BoxCover(radii, _recorded(layers, stored.commands), cuts))


def _recorded(layers: list[Layer], commands: tuple[int, ...]) -> dict[str, Any]:
    """Each layer's weights, row by row, and then its bias. Of a large network, only their digest."""
    values = np.concatenate([part.ravel() for layer in layers for part in layer])
    with np.errstate(over="ignore"):
        narrow = (values.astype(np.float32) == values).all()
    weights = asdict(Stored.of(values, "float32" if narrow else "float64"))
    return {
        "widths": [layers[0][0].shape[1], *(len(bias) for _, bias in layers)],
        "commands": list(commands),
        "weights": weights if values.size <= _MOST_STORED else weights | {"base64": None},
    }


def _radii(
    commands: dict[str, int],
    layers: list[Layer],
    images: Images,
    done: dict[str, Reach],
    meter: Meter,
) -> dict[str, dict[str, Any]]:
    """Each command's largest proved radius, and the nearest failure that was seen."""
    radii, meter = {}, meter.share(_RADII_SHARE)
    for (name, command), row in zip(commands.items(), images):
        reach = done.get(name, Reach())
        with suppress(OutOfBudget):
            meter.tick("widening the radii")
            NoiseSearch(margin_layers(layers, row), command, meter, reach).widen(
                _RADII_WORK / len(images)
            )
        broken = None if reach.witness is None else reach.broken
        radii[name] = {"proved": max(reach.proved, 0.0), "broken": broken}
    return radii


def _failure(
    network: Network,
    margins: list[Layer],
    command: int,
    images: Images,
    near: Floats | None,
    noise: float,
) -> dict[str, Any] | None:
    """`near`, as a vector of the network's own format within the noise, if it truly fails."""
    if near is None:
        return None
    centre = (np.arange(len(near)) == command) * 1.0
    for shrink in (1, 1 - 1e-6, 1 - 1e-3, 1 - 2e-2):
        vector, operator = network.respond(
            centre + (near - centre).clip(-noise * shrink, noise * shrink)
        )
        distance = max(abs(Fraction(x) - int(c)) for x, c in zip(vector.tolist(), centre))
        negated = [*margins[:-1], (-margins[-1][0], -margins[-1][1])]
        fails = (lower_bounds(negated, vector[None], vector[None])[0] > 0).any()
        if distance <= as_written(noise) and fails and (operator.argmax(axis=0) != images).any():
            found = {"vector": vector, "images": operator.argmax(axis=0), "matrix": operator}
            return {key: value.tolist() for key, value in found.items()}
    return None

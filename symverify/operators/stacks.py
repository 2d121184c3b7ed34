"""The order of bare weights that are said to be a Linear/ReLU stack."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from symverify.errors import InputError, listing
from symverify.io.arrays import Unordered
from symverify.io.bookkeeping import shape_of
from symverify.io.checkpoints import items_in, plain_names
from symverify.io.contents import require_no_settings, tensors_in, unread
from symverify.spelling import option

_READER = "a Linear/ReLU stack"
_COPY = re.compile(r"(?:^|_)(?:ema|swa|avg|average|averaged|teacher|target|shadow)(?:_|$)")
_NUMBERED = re.compile(r"(.*\.|)([0-9]{1,18})\.weight")


def stack_in(tree: Mapping[Any, Any]) -> dict[str, Any]:
    """The weights and biases in `tree`, in the order in which they run. It holds nothing else."""
    require_no_settings(tree, _READER)
    tensors = tensors_in(tree)
    names = plain_names(tensors)
    layers = [n for n in names if n.endswith("weight") and len(shape_of(tensors[names[n]])) == 2]
    homes = {names[layer][:-1] for layer in layers}
    if len(homes) > 1:
        sets = listing(sorted(".".join(map(str, home)) or "the top level" for home in homes))
        raise InputError(f"it holds several sets of weights ({sets}). Choose with {option('key')}.")
    _require_one_network(layers)
    if extra := [n for n in names if re.sub("bias$", "weight", n) not in layers]:
        raise unread(
            extra,
            _READER,
            f"Give the class with {option('model')}, or choose with {option('key')}.",
        )
    holders = [tree, *(value for _, value in items_in(tree))]
    shapes = {layer: shape_of(tensors[names[layer]]) for layer in layers}
    if numbered := _by_number(layers):
        layers = numbered
    elif any(isinstance(holder, Unordered) for holder in holders):
        layers = _by_shape(shapes)
    ordered = (name for layer in layers for name in (layer, layer.removesuffix("weight") + "bias"))
    return {name: tensors[names[name]] for name in ordered if name in names}


def _require_one_network(layers: list[str]) -> None:
    """A copy, such as an average, may have shapes that fit on the end of the network."""
    copies = [layer for layer in layers if any(map(_COPY.search, layer.split(".")))]
    if 0 < len(copies) < len(layers):
        raise InputError(
            f"it holds several sets of weights, one of them with {copies[0]}. Choose with {option('key')}."
        )


def _by_number(layers: list[str]) -> list[str] | None:
    """`nn.Sequential` numbers its layers under one prefix."""
    found = [match for match in map(_NUMBERED.fullmatch, layers) if match]
    if len(found) < len(layers) or len({match[1] for match in found}) != 1:
        return None
    return [match[0] for match in sorted(found, key=lambda match: int(match[2]))]


def _by_shape(shapes: dict[str, tuple[int, ...]]) -> list[str]:
    """The only order in which each layer takes what the one before it gives.

    Layers are edges between widths, so an order is an Eulerian trail. It is the only one if at
    each step just one layer leaves the rest connected to where it ends.
    """
    surplus = Counter(inputs for _, inputs in shapes.values())
    surplus.subtract(outputs for outputs, _ in shapes.values())
    starts = [width for width, count in surplus.items() for _ in range(count)]
    if not starts:  # a ring, which can only be cut where the width is that of a square matrix
        starts = [width for width in surplus if math.isqrt(width) ** 2 == width > 1]
    order, rest = [], dict(shapes)
    if len(shapes) == 1:
        return list(shapes)
    width = starts[0] if len(starts) == 1 else None
    while rest:
        choices = [name for name in rest if rest[name][1] == width and _reaches_all(rest, name)]
        if len(choices) != 1:
            raise InputError(
                f"its format keeps no order, and neither numbers nor shapes settle that of "
                f"{listing(shapes)}. Give the class with {option('model')}."
            )
        order.append(choices[0])
        width = rest.pop(choices[0])[0]
    return order


def _reaches_all(shapes: dict[str, tuple[int, ...]], first: str) -> bool:
    """Whether every other layer can come after `first`."""
    rest, widths = {n: shape for n, shape in shapes.items() if n != first}, {shapes[first][0]}
    while following := [name for name, (_, inputs) in rest.items() if inputs in widths]:
        widths |= {rest.pop(name)[0] for name in following}
    return not rest

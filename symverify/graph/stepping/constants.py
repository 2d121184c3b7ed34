"""Snapping constants whose entries should be equal and differ by rounding."""

import torch
from torch import Tensor

from symverify.graph.nodes import Graph

_ROUNDINGS = 4  # of the largest entry


def snapped(constant: Tensor) -> Tensor:
    """Sizes that lie close together all become the least of them, and the tiniest become zero."""
    if not constant.is_floating_point() or constant.numel() < 2 or not constant.isfinite().all():
        return constant
    sizes, places = torch.cat([constant.new_zeros(1), constant.flatten().abs()]).unique(
        return_inverse=True
    )
    # A narrow format's rounding is too coarse to pass for an accident.
    slack = _ROUNDINGS * min(torch.finfo(constant.dtype).eps, 2.0**-23) * sizes[-1]
    starts = torch.cat([sizes.new_ones(1, dtype=torch.bool), sizes.diff() > slack])
    least = sizes[starts][starts.cumsum(0) - 1]
    least = torch.where(sizes - least <= slack, least, sizes)
    return least[places[1:]].view(constant.shape) * constant.sign()


def has_near_constants(graph: Graph) -> bool:
    values = (node.value for node in graph.nodes if node.op == "constant")
    return any(
        x is not None and (found := snapped(x)) is not x and not torch.equal(found, x)
        for x in values
    )

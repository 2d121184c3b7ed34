"""The tensors inside inputs and outputs: in tuples, lists, mappings and dataclasses."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map


def leaves(value: Any) -> list[Any]:
    found = []
    for leaf in tree_leaves(value):
        fields = fields_of(leaf)
        found += [leaf] if fields is None else leaves(list(fields.values()))
    return found


def tensors_of(value: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, Tensor)]


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """A copy of `value` with `function` applied to each tensor."""

    def mapped(leaf: Any) -> Any:
        if isinstance(leaf, Tensor):
            return function(leaf)
        if (fields := fields_of(leaf)) is not None:
            leaf = copy.copy(leaf)
            for name, item in fields.items():
                object.__setattr__(leaf, name, tree_map(mapped, item))
        return leaf

    return tree_map(mapped, value)


def fields_of(value: Any) -> dict[str, Any] | None:
    """All that a dataclass holds, declared or not. None for anything else."""
    if not dataclasses.is_dataclass(value) or isinstance(value, type | nn.Module | dict | list):
        return None
    names = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
    return {name: getattr(value, name) for name in [*names, *getattr(value, "__dict__", ())]}

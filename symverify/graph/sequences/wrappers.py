"""A sequence model as a function of whole words, and as a function of a state and one token."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_structure

from symverify.errors import InputError, Unsupported
from symverify.graph.capture.trees import leaves, map_tensors, tensors_of
from symverify.graph.sequences.layers import WrittenOut


def has_step(module: nn.Module) -> bool:
    return all(callable(getattr(module, name, None)) for name in ("start", "step"))


def has_forward(module: nn.Module) -> bool:
    return getattr(module.forward, "__func__", None) is not nn.Module.forward


def _logits_in(returned: Any, axes: int) -> Tensor:
    """They come alone, first in a tuple, or under the name `logits`. One alone needs no axis."""
    found = returned.get("logits") if isinstance(returned, Mapping) else returned
    found = found[0] if isinstance(found, tuple | list) and found else found
    found = getattr(found, "logits", found)
    if not isinstance(found, Tensor) or not found.is_floating_point():
        raise InputError("it returns no logits: alone, first in a tuple, or named logits")
    return found.unsqueeze(-1) if found.ndim == axes else found


class Forward(nn.Module):
    """From tokens (batch, length) to logits (batch, length, labels), `by_steps` or by `forward`."""

    def __init__(self, model: nn.Module, *, by_steps: bool) -> None:
        super().__init__()
        self.model: Any = model
        self.by_steps = by_steps

    def forward(self, tokens: Tensor) -> Tensor:
        if not self.by_steps:
            return _logits_in(self.model(tokens), 2)
        state, outputs = self.model.start(len(tokens)), []
        for token in tokens.unbind(1):
            state, logits = _stepped(self.model, state, token)
            outputs.append(logits)
        return torch.stack(outputs, 1)


def _stepped(model: Any, state: Any, token: Tensor) -> tuple[Any, Tensor]:
    returned = model.step(state, token)
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise InputError("step must return the next state and the logits")
    return returned[0], _logits_in(returned[1], 1)


class Unrolled(Forward):
    """The same, with Torch's recurrent kernels written out."""

    def forward(self, tokens: Tensor) -> Tensor:
        with WrittenOut():
            return super().forward(tokens)


class OneStep(Forward):
    """For one word: from a token and the state's tensors to the logits, the start and the next state.

    The state is what `step` takes, or else what the recurrent kernels do. With none, it starts.
    """

    def forward(self, token: Tensor, *state: Tensor) -> Any:
        if self.by_steps:
            with WrittenOut():
                logits, start, after = self._by_step(token, state)
        else:
            with WrittenOut(state or None) as kernels:
                logits = _logits_in(self.model(token[:, None]), 2)
            start, after = kernels.starts, kernels.ends
        if not start:
            raise Unsupported(
                "it has no state that can be seen: no recurrent layer of Torch's, no loop over the "
                "tokens that passes the same tensors on each time, and no start and step"
            )
        if [(x.shape, x.dtype) for x in start] != [(x.shape, x.dtype) for x in after]:
            raise Unsupported("its state changes in shape or format from one token to the next")
        return logits, start, after

    def _by_step(self, token: Tensor, state: Sequence[Tensor]) -> tuple[Tensor, Any, Any]:
        start = self.model.start(1)
        parts, form = iter(state), _form_of(start)
        given = map_tensors(lambda own: next(parts) if state else own.clone(), start)
        after, logits = _stepped(self.model, given, token)
        if _form_of(after) != form:
            raise Unsupported("its state holds more than a fixed set of tensors")
        return logits, tensors_of(start), tensors_of(after)


def _form_of(state: Any) -> tuple[Any, list[bool]]:
    if any(leaf is not None and not isinstance(leaf, Tensor) for leaf in leaves(state)):
        raise Unsupported("its state holds Python values, and not only tensors")
    return tree_structure(state), [leaf is None for leaf in leaves(state)]

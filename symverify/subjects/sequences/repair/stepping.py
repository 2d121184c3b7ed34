"""A module's step on a batch of flat states, with gradients."""

import torch
from torch import Tensor, nn

from symverify.graph.sequences.layers import WrittenOut
from symverify.graph.sequences.wrappers import OneStep, has_step


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([(torch.view_as_real(x) if x.is_complex() else x).flatten() for x in tensors])


def with_threshold(logits: Tensor, threshold: float | None) -> Tensor:
    """A single output becomes two logits. One that stays from 0 to 1 is stretched to act as a logit."""
    if threshold is None:
        return logits
    return torch.cat([torch.zeros_like(logits), (logits - threshold) * (1 + 18 * threshold)], -1)


class BatchStep:
    """Raises `Unsupported` if the module has no state that can be handed to it."""

    def __init__(self, module: nn.Module, threshold: float | None) -> None:
        self._one, self._threshold = OneStep(module, by_steps=has_step(module)), threshold
        self.device = next(module.parameters()).device
        self._token = torch.zeros(1, dtype=torch.long, device=self.device)
        self._forms = [x.detach() for x in self._one(self._token)[1]]
        self._batched = torch.vmap(self._for_one_word)

    def start(self) -> Tensor:
        return _flat(self._one(self._token)[1])

    def __call__(self, states: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The next states, the logits, and the logits of any gates that keep the old state."""
        after, logits, keeps = self._batched(states, tokens)
        return after, with_threshold(logits, self._threshold), keeps

    def _for_one_word(self, state: Tensor, token: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        parts = state.split([x.numel() * (1 + x.is_complex()) for x in self._forms])
        given = [
            torch.complex(*part.view(*form.shape, 2).unbind(-1))
            if form.is_complex()
            else part.view(form.shape)
            for part, form in zip(parts, self._forms)
        ]
        with WrittenOut.noting_keeps() as keeps:
            logits, _, after = self._one(token[None], *given)
        return _flat(after), logits.flatten(), _flat([state[:0], *keeps])

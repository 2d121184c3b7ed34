"""The executor: applies operators to states. It has no parameters."""

import torch
from torch import Tensor, nn


class Executor(nn.Module):
    """Batched `M @ x`."""

    def forward(self, operator: Tensor, state: Tensor) -> Tensor:
        """Apply `(..., slots, slots)` to `(..., slots)`."""
        return (operator @ state.unsqueeze(-1)).squeeze(-1)

    def run(self, operators: Tensor, word: Tensor, state: Tensor) -> Tensor:
        """Apply `operators[word[..., 0]]` first, and so on, rounding after each command."""
        for command in _commands(word):
            state = self.forward(operators[command], state)
        return state

    def compose(self, operators: Tensor, word: Tensor) -> Tensor:
        """The one matrix that does `word`: the first command is the rightmost factor."""
        slots = operators.shape[-1]
        product = torch.eye(slots, dtype=operators.dtype, device=operators.device)
        product = product.expand(*word.shape[:-1], slots, slots)
        for command in _commands(word):
            product = operators[command] @ product
        return product


def _commands(word: Tensor) -> tuple[Tensor, ...]:
    """Indexing would take -1, a common padding, for the last operator."""
    if (word < 0).any():
        raise IndexError("commands are numbered from 0, and the word holds a negative number")
    return word.unbind(-1)

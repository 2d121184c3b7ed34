"""A finite machine as a tagger that looks its outputs up, and so is right at any length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.errors import InputError


class ExactTagger(nn.Module):
    """From state 0, token `t` takes state `q` to `moves[t][q]`, whose label is then `outputs[q]`.

    Its logits are 1 for that label and 0 for the rest of the `classes`.
    """

    moves: Tensor
    outputs: Tensor
    one: Tensor

    def __init__(self, names: Sequence[str], moves: Any, outputs: Any, classes: int) -> None:
        super().__init__()
        moves, outputs = np.asarray(moves), np.asarray(outputs)
        fits = outputs.ndim == 1 and moves.size and moves.shape == (len(names), len(outputs))
        if not (fits and _are_below(moves, len(outputs)) and _are_below(outputs, classes)):
            raise InputError(
                "an exact tagger needs a next state for each token and state, and a class for each state."
            )
        self.names, self.classes = tuple(names), classes
        self.register_buffer("moves", torch.tensor(moves, dtype=torch.long))
        self.register_buffer("outputs", torch.tensor(outputs, dtype=torch.long))
        self.register_buffer("one", torch.ones((), dtype=torch.float32))  # follows `.to(dtype)`

    def forward(self, tokens: Tensor) -> Tensor:
        """Logits `(..., length, classes)` for tokens `(..., length)`."""
        return self.logits_of(self.labels(tokens))

    def labels(self, tokens: Tensor) -> Tensor:
        """The output after each of the tokens `(..., length)`."""
        if tokens.ndim == 0 or tokens.is_floating_point():
            raise InputError("tokens are whole numbers, in the shape (..., length).")
        tokens = tokens.long()
        if ((tokens < 0) | (tokens >= len(self.names))).any():
            raise InputError(f"tokens go from 0 to {len(self.names) - 1}.")
        states, state = torch.empty_like(tokens), tokens.new_zeros(tokens.shape[:-1])
        for place, token in enumerate(tokens.unbind(-1)):
            states[..., place] = state = self.moves[token, state]
        return self.outputs[states]

    def logits_of(self, labels: Tensor) -> Tensor:
        return (labels[..., None] == torch.arange(self.classes, device=labels.device)) * self.one


def _are_below(numbers: Any, bound: int) -> bool:
    return bool(numbers.dtype.kind in "iu" and numbers.min() >= 0 and numbers.max() < bound)

"""Permutations as an executor that gathers by index, and so never rounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.algebra.permutations import is_permutation
from symverify.errors import InputError
from symverify.learned.model import command_numbers

_FOLDED_ENTRIES = 2**22
# Torch cannot gather these, so their bits are moved as signed integers.
_UNGATHERED = {torch.uint16, torch.uint32, torch.uint64}
_UNGATHERED |= {dtype for name, dtype in vars(torch).items() if name.startswith("float8")}


class ExactExecutor(nn.Module):
    """Command `c` moves the content of slot `j` to slot `images[c][j]`, in O(slots) and bit for bit."""

    sources: Tensor

    def __init__(self, names: Sequence[str], images: Any) -> None:
        super().__init__()
        images = np.asarray(images)
        listed = images.ndim == 2 and len(images) == len(names)
        if not listed or not is_permutation(images):
            raise InputError("an exact executor needs one permutation for each name.")
        self.names = tuple(names)
        self.register_buffer("sources", torch.tensor(np.argsort(images, axis=1)))

    def forward(self, state: Tensor, command: Tensor) -> Tensor:
        """Apply command numbers `(...)` to states `(..., slots)`."""
        return self._gather(state, nn.functional.embedding(command, self.sources))

    def fold(self, word: Sequence[str] | Tensor) -> Tensor:
        """One gather `(..., slots)` that does a word of names, or of numbers `(..., length)`."""
        word = command_numbers(self.names, word).to(self.sources.device)
        slots = self.sources.shape[1]
        folded = torch.arange(slots, device=word.device).expand(*word.shape[:-1], 1, slots)
        for part in word.split(max(1, _FOLDED_ENTRIES // max(1, folded.numel())), dim=-1):
            folded = torch.cat([folded, nn.functional.embedding(part, self.sources)], dim=-2)
            while (size := folded.shape[-2]) > 1:
                pairs = folded[..., : size - 1 : 2, :].gather(-1, folded[..., 1::2, :])
                folded = torch.cat([pairs, folded[..., size - size % 2 :, :]], dim=-2)
        return folded[..., 0, :]

    def run(self, word: Sequence[str] | Tensor, state: Tensor) -> Tensor:
        """The state after `word`."""
        return self._gather(state, self.fold(word))

    def _gather(self, state: Tensor, sources: Tensor) -> Tensor:
        if state.shape[-1] != sources.shape[-1]:
            raise InputError(f"the state has {state.shape[-1]} slots, not {sources.shape[-1]}.")
        state, sources = torch.broadcast_tensors(state, sources)
        if state.dtype in _UNGATHERED:
            bits = getattr(torch, f"int{8 * state.element_size()}")
            return state.view(bits).gather(-1, sources).view(state.dtype)
        return state.gather(-1, sources)

"""Permutations as an executor that gathers by index, and so never rounds."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.algebra.permutations.images import is_permutation
from symverify.errors import InputError, count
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

    def forward(self, state: Tensor, command: Tensor, axis: int | None = None) -> Tensor:
        """Apply command numbers `(...)` to states `(..., slots)` or `(batch, slots, ...)`.

        `axis` says where the slots are. A shape that fits both forms needs it: it is read as the
        first, with a warning.
        """
        return self._gather(state, nn.functional.embedding(command, self.sources), axis)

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

    def run(self, word: Sequence[str] | Tensor, state: Tensor, axis: int | None = None) -> Tensor:
        """The state after `word`. The state and `axis` are as for `forward`."""
        return self._gather(state, self.fold(word), axis)

    def _gather(self, state: Tensor, sources: Tensor, axis: int | None) -> Tensor:
        axis = _slot_axis(state, sources) if axis is None else axis
        if not -state.ndim <= axis < state.ndim:
            raise InputError(f"a state of shape {tuple(state.shape)} has no axis {axis}.")
        if state.shape[axis] != sources.shape[-1]:
            raise InputError(
                f"the state has {count(state.shape[axis], 'slot')}, not {sources.shape[-1]}."
            )
        from_end = axis - state.ndim if axis >= 0 else axis
        for _ in range(-from_end - 1):
            sources = sources.unsqueeze(-1)
        state, sources = torch.broadcast_tensors(state, sources)
        if state.dtype in _UNGATHERED:
            bits = getattr(torch, f"int{8 * state.element_size()}")
            return state.view(bits).gather(from_end, sources).view(state.dtype)
        return state.gather(from_end, sources)


def _slot_axis(state: Tensor, sources: Tensor) -> int:
    """The last axis, unless only `(batch, slots, ...)` fits the state and its commands."""
    if state.ndim < 3 or sources.ndim > 2 or not _fits(state.shape[:2], sources.shape):
        return -1
    if not _fits(state.shape, sources.shape):
        return 1
    warnings.warn(
        f"a state of shape {tuple(state.shape)} fits both (..., slots) and (batch, slots, ...), "
        "and is read as the first. Pass axis=-1 or axis=1.",
        stacklevel=3,
    )
    return -1


def _fits(state: Sequence[int], sources: Sequence[int]) -> bool:
    """Whether both end in the slots, and what comes before broadcasts."""
    pairs = zip(reversed(state), reversed(sources))
    return state[-1] == sources[-1] and all(a == b or 1 in (a, b) for a, b in pairs)

"""The optimiser."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Torch's functional Adam. Its optimiser classes import a compiler, which takes a second."""

    def __init__(
        self, parameters: Sequence[Tensor], memories: tuple[float, float] = (0.8, 0.95)
    ) -> None:
        self._parameters, self._memories = list(parameters), memories
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._steps = [torch.zeros(()) for _ in parameters]

    def step(self, loss: Tensor, rate: float, longest: float | None = None) -> None:
        """A gradient is cut down to the `longest` length, if one is given."""
        gradients = list(torch.autograd.grad(loss, self._parameters, materialize_grads=True))
        with torch.no_grad():
            if longest is not None:
                gradients = [own.nan_to_num(0, 0, 0) for own in gradients]
                length = math.hypot(*(float(own.abs().double().norm()) for own in gradients))
                gradients = [own * (longest / max(length, longest)) for own in gradients]
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._steps,
                has_complex=any(own.is_complex() for own in gradients), amsgrad=False,
                beta1=self._memories[0], beta2=self._memories[1], lr=rate, weight_decay=0,
                eps=1e-12, maximize=False,
            )  # fmt: skip

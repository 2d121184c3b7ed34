"""The optimiser."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Torch's functional Adam. Its optimiser classes import a compiler, which takes a second."""

    def __init__(self, parameters: list[torch.nn.Parameter]) -> None:
        self._parameters: list[Tensor] = list(parameters)
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._steps = [torch.zeros(()) for _ in parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, self._parameters))
        with torch.no_grad():
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._steps,
                amsgrad=False, beta1=0.8, beta2=0.95, lr=rate, weight_decay=0, eps=1e-12,
                maximize=False,
            )  # fmt: skip

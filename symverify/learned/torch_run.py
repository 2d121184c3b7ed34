"""Replaying a run on the real Torch executor, in a stated format."""

import torch

from symverify.io.arrays import Floats
from symverify.learned.executor import Executor
from symverify.numerics.formats import Format


class TorchRun:
    """Applies `operators`, which are values of `form`, to NumPy states."""

    def __init__(self, operators: Floats, form: Format) -> None:
        self._form, self._executor = form, Executor()
        self._operators = self._tensor(operators)

    def step(self, command: int | slice, state: Floats) -> Floats:
        """A slice of the operators takes a state for each."""
        return self._executor(self._operators[command], self._tensor(state)).double().numpy()

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.tensor(self._form.cut(values), dtype=getattr(torch, self._form.storage))

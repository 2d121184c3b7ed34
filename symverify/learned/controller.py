"""The controller: from a command to the logits of an operator."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


def mlp(*sizes: int) -> nn.Sequential:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Controller(nn.Module):
    """A Linear/ReLU stack from `(..., commands)` to `(..., slots, slots)`. It never sees a state."""

    def __init__(self, commands: int, slots: int, hidden: Sequence[int] = (64, 64)) -> None:
        super().__init__()
        self.commands, self.slots, self.hidden = commands, slots, tuple(hidden)
        self.layers = mlp(commands, *hidden, slots * slots)

    def forward(self, command: Tensor) -> Tensor:
        return self.layers(command).unflatten(-1, (self.slots, self.slots))

"""Modules as users write them."""

import torch
from torch import nn


def stack(inputs, outputs, width=64):
    sizes = [(inputs, width), (width, width), (width, outputs)]
    return [part for size in sizes for part in (nn.Linear(*size), nn.ReLU())][:-1]


class Hydraulic(nn.Module):
    """The architecture of data/flow.pt."""

    def __init__(self):
        super().__init__()
        self.controller = nn.Sequential(*stack(3, 1), nn.Sigmoid())

    def forward(self, state, amount):
        total = state.sum(dim=1, keepdim=True)
        share = self.controller(torch.cat([state, amount], dim=1))
        return torch.cat([total * share, total * (1 - share)], dim=1)


class Emitter(nn.Module):
    """The architecture of data/s3.pt."""

    def __init__(self, commands=2, slots=3, axis=1, width=64):
        super().__init__()
        self.controller = nn.Sequential(*stack(commands, slots * slots, width))
        self.slots, self.axis = slots, axis

    def forward(self, command):
        return self.controller(command).view(-1, self.slots, self.slots).softmax(dim=self.axis)


class WrongAxis(Emitter):
    def __init__(self):
        super().__init__(axis=2)


class Cell(nn.Module):
    """A mass-conserving LSTM cell: it returns the new contents and the outflow."""

    def __init__(self, cells=4):
        super().__init__()
        self.mix, self.enter, self.leave = (
            nn.Linear(cells + 2, n) for n in (cells**2, cells, cells)
        )

    def forward(self, contents, inflow, context):
        seen = torch.cat(
            [contents / (contents.abs().sum(-1, keepdim=True) + 1e-5), inflow, context], -1
        )
        mix = self.mix(seen).unflatten(-1, (contents.shape[-1], -1)).softmax(-1)
        mass = torch.einsum("bi,bij->bj", contents, mix) + inflow * self.enter(seen).softmax(-1)
        outflow = torch.sigmoid(self.leave(seen)) * mass
        return mass - outflow, outflow


class Formula(nn.Module):
    """`function(x, logits)`, with square logits from a learned layer."""

    def __init__(self, function, slots=3):
        super().__init__()
        self.layer, self.function = nn.Linear(slots, slots * slots), function

    def forward(self, x):
        return self.function(x, self.layer(x).unflatten(-1, (x.shape[-1], -1)))

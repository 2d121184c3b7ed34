"""An MC-LSTM cell stores what flows in until it flows out. Prove that on its real forward."""

import torch
from torch import nn

import symverify


class Cell(nn.Module):
    def __init__(self, cells: int = 3) -> None:
        super().__init__()
        self.gates = nn.Linear(cells, cells * (cells + 2))

    def forward(
        self, contents: torch.Tensor, inflow: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        shares = contents / (contents.abs().sum(-1, keepdim=True) + 1e-5)
        gates = self.gates(shares).unflatten(-1, (-1, contents.shape[-1]))
        mass = torch.einsum("bi,bij->bj", contents, gates[:, 2:].softmax(-1)) + inflow * gates[
            :, 0
        ].softmax(-1)
        leaving = gates[:, 1].sigmoid()
        return (1 - leaving) * mass, leaving * mass


torch.manual_seed(0)
cell = Cell()
optimiser = torch.optim.Adam(cell.parameters(), lr=0.05)
for _ in range(50):  # learn a reservoir that releases a third of its water at each step
    contents, inflow = torch.rand(32, 3), torch.rand(32, 1)
    optimiser.zero_grad()
    (
        cell(contents, inflow)[1].sum(-1) - (contents.sum(-1) + inflow[:, 0]) / 3
    ).square().mean().backward()
    optimiser.step()


def balance(
    inputs: tuple[torch.Tensor, ...], outputs: tuple[torch.Tensor, ...]
) -> tuple[torch.Tensor, ...]:
    return sum(part.sum(-1) for part in inputs), sum(part.sum(-1) for part in outputs)


report = symverify.prove_conservation(
    cell, (contents[:1], inflow[:1]), balance=balance, non_negative=[0, 1]
)
print(symverify.assert_proved(report))

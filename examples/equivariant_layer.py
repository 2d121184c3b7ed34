"""A rotation test passed before training and fails after it. Find the line, and prove the fix."""

import torch
from torch import nn

import symverify


class GatedVectors(nn.Module):
    """Scalars (nodes, channels) gate vectors (nodes, 3, channels)."""

    def __init__(self, bias: bool) -> None:
        super().__init__()
        self.mix, self.gate = nn.Linear(8, 8, bias=bias), nn.Linear(16, 8)
        if bias:
            nn.init.zeros_(self.mix.bias)

    def forward(self, scalars: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        mixed = self.mix(vectors)
        gates = self.gate(torch.cat([scalars, mixed.norm(dim=1)], -1)).sigmoid()
        return gates[:, None] * mixed


def passes_the_usual_test(layer: nn.Module) -> bool:
    rotation = torch.linalg.qr(torch.randn(3, 3))[0]
    return torch.allclose(
        layer(scalars, rotation @ vectors), rotation @ layer(scalars, vectors), atol=1e-3
    )


def proof(layer: nn.Module) -> symverify.Report:
    acts = "fixed, vector(1) -> vector(1)"
    return symverify.prove_equivariance(layer, "O(3)", inputs=(scalars, vectors), acts=acts)


torch.manual_seed(0)
scalars, vectors = torch.randn(5, 8), torch.randn(5, 3, 8)
layer = GatedVectors(bias=True)
assert passes_the_usual_test(layer)
before_training = proof(layer)  # it is about all weights, so it sees the fault already

optimiser = torch.optim.SGD(layer.parameters(), lr=0.1)
(layer(scalars, vectors) - vectors).square().mean().backward()
optimiser.step()
assert not passes_the_usual_test(layer)

assert before_training.verdict == "refuted"
print(before_training)
print(symverify.assert_proved(proof(GatedVectors(bias=False))))

"""mHC mixes residual streams by a matrix for each token. Audit all that a batch produces."""

import torch

import symverify

torch.manual_seed(0)
layer, sinkhorn = torch.nn.Linear(8, 16), symverify.Sinkhorn(iterations=20)


def mixers(tokens: torch.Tensor) -> torch.Tensor:
    return sinkhorn(layer(tokens).tanh().unflatten(-1, (4, 4)))


optimiser = torch.optim.Adam(layer.parameters(), lr=0.01)
for _ in range(50):
    streams = torch.randn(64, 4)
    after = symverify.Executor()(mixers(torch.randn(64, 8)), streams)
    optimiser.zero_grad()
    (after - (streams + streams.roll(1, -1)) / 2).square().mean().backward()
    optimiser.step()

print(symverify.assert_proved(mixers(torch.randn(100, 100, 8)), kind="doubly-stochastic", depth=60))

"""A Gumbel-Sinkhorn layer learns a shuffle. Audit it as it is deployed: cold, and with no noise."""

import torch

import symverify

torch.manual_seed(0)
sources = torch.tensor([4, 0, 1, 2, 3])
logits, sinkhorn = torch.nn.Parameter(torch.zeros(5, 5)), symverify.Sinkhorn()
optimiser = torch.optim.Adam([logits], lr=0.2)
for _ in range(100):
    state, gumbel = torch.randn(16, 5), -torch.empty(16, 5, 5).exponential_().log()
    after = symverify.Executor()(sinkhorn(logits + gumbel), state)
    optimiser.zero_grad()
    (after - state[:, sources]).square().mean().backward()
    optimiser.step()

deployed = sinkhorn(logits / 0.25)
print(
    symverify.assert_proved(
        {"shift": deployed}, "Z5", intended={"shift": "(1,2,3,4,5)"}, depth=1_000
    )
)

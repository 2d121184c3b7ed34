"""A linear RNN trained on S3's word problem to length 16 gets a guarantee over all words."""

from itertools import permutations

import torch

import symverify

elements, swaps = list(permutations(range(3))), [(1, 0, 2), (0, 2, 1)]
task = torch.tensor(
    [[elements.index(tuple(swap[x] for x in e)) for e in elements] for swap in swaps]
)

torch.manual_seed(0)
network = {
    "transitions": torch.linalg.qr(torch.randn(2, 6, 6)).Q.contiguous().requires_grad_(),
    "start": torch.randn(6, requires_grad=True),
    "readout": torch.randn(6, 6, requires_grad=True),
}
optimiser = torch.optim.Adam(network.values(), lr=0.02)
for step in range(600):
    hidden, label, loss = network["start"].expand(64, 6), torch.zeros(64).long(), 0
    for command in torch.randint(2, (min(16, 2 + step // 25), 64)):
        hidden, label = (
            symverify.Executor()(network["transitions"][command], hidden),
            task[command, label],
        )
        loss += (hidden @ network["readout"].T - torch.eye(6)[label]).square().mean()
    optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / 600)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

print(symverify.assert_proved(network, "S3", kind="recurrent", depth=64))

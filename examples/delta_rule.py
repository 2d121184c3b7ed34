"""A delta-rule layer with `start` and `step`, trained on S3, is proved on every short word."""

from itertools import permutations

import torch
import torch.nn.functional as F
from torch import nn

import symverify

elements, swaps = list(permutations(range(3))), [(1, 0, 2), (0, 2, 1)]
steps = [[elements.index(tuple(swap[x] for x in e)) for swap in swaps] for e in elements]
S3 = {"start": 0, "next": steps, "output": list(range(6))}


class DeltaRule(nn.Module):
    """The state is a matrix. With a rate near 2, each token reflects it along its key."""

    def __init__(self, width=4):
        super().__init__()
        self.key, self.value = nn.Embedding(2, width), nn.Embedding(2, width)
        self.rate, self.first = nn.Embedding(2, 1), nn.Parameter(torch.eye(width))
        self.head = nn.Linear(width * width, 6)
        nn.init.constant_(self.rate.weight, 3)

    def start(self, batch):
        return self.first.expand(batch, -1, -1)

    def step(self, state, token):
        key, rate = F.normalize(self.key(token)), 2 * self.rate(token).sigmoid()
        error = self.value(token) - torch.einsum("bk,bkv->bv", key, state)
        state = state + torch.einsum("bk,bv->bkv", rate * key, error)
        return state, self.head(state.flatten(1))

    def forward(self, tokens):
        state, outputs = self.start(len(tokens)), []
        for token in tokens.T:
            state, logits = self.step(state, token)
            outputs.append(logits)
        return torch.stack(outputs, 1)


torch.manual_seed(0)
model = DeltaRule()
optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
for step in range(250):
    words, labels = torch.randint(2, (64, min(12, 2 + step // 15))), [torch.zeros(64).long()]
    for token in words.T:
        labels.append(torch.tensor(steps)[labels[-1], token])
    optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 250)
    optimiser.zero_grad()
    F.cross_entropy(model(words).mT, torch.stack(labels[1:], 1)).backward()
    optimiser.step()

print(symverify.assert_proved(model, "S3", kind="recurrent", machine=S3, depth=12))

"""A GRU that passes its test on parity fails on a short word, and is proved below that length."""

import torch
import torch.nn.functional as F
from torch import nn

import symverify

PARITY = {"start": 0, "next": [[0, 1], [1, 0]], "output": [0, 1]}


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(2, 8), nn.Linear(8, 2)
        self.rnn = nn.GRU(8, 8, batch_first=True)

    def forward(self, tokens):
        return self.head(self.rnn(self.embed(tokens))[0])


def accuracy(model, words):
    return (model(words).argmax(-1) == words.cumsum(1) % 2).float().mean().item()


torch.manual_seed(0)
model = Tagger()
optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
for step in range(80):
    words = torch.randint(2, (64, min(12, 2 + step // 8)))
    optimiser.zero_grad()
    F.cross_entropy(model(words).mT, words.cumsum(1) % 2).backward()
    optimiser.step()

print(f"accuracy on random words of 100 tokens: {accuracy(model, torch.randint(2, (64, 100))):.1%}")
print(report := symverify.verify(model, kind="recurrent", machine=PARITY))
print(symverify.assert_proved(model, kind="recurrent", machine=PARITY, depth=12))

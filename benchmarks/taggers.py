"""Recurrent taggers, trained as people train them: on uniform words of up to 24 tokens."""

from itertools import permutations

import torch
import torch.nn.functional as F
from torch import nn


class Tagger(nn.Module):
    def __init__(self, cell, tokens, width, labels, layers=1):
        super().__init__()
        self.embed = nn.Embedding(tokens, 8)
        self.rnn = getattr(nn, cell)(8, width, layers, batch_first=True)
        self.head = nn.Linear(width, labels)

    def forward(self, tokens):
        return self.head(self.rnn(self.embed(tokens))[0])


def counter(modulus):
    steps = [[state, (state + 1) % modulus] for state in range(modulus)]
    return {"start": 0, "next": steps, "output": list(range(modulus))}


def symmetric(points):
    elements = list(permutations(range(points)))
    steps = [
        [elements.index((*e[:i], e[i + 1], e[i], *e[i + 2 :])) for i in range(points - 1)]
        for e in elements
    ]
    return {"start": 0, "next": steps, "output": list(range(len(elements)))}


def no_run(zeros):
    """Whether the word has never had that many zeros in a row."""
    steps = [[state + 1, 0] for state in range(zeros)] + [[zeros, zeros]]
    return {"start": 0, "next": steps, "output": [1] * zeros + [0]}


MACHINES = {
    "parity": counter(2),
    "Z3": counter(3),
    "Z5": counter(5),
    "S3": symmetric(3),
    "S4": symmetric(4),
    "no 000": no_run(3),
}


def labelled(machine, batch, length):
    steps, outputs = torch.tensor(machine["next"]), torch.tensor(machine["output"])
    words, state, labels = torch.randint(steps.shape[1], (batch, length)), 0, []
    for token in words.T:
        labels.append(outputs[state := steps[state, token]])
    return words, torch.stack(labels, 1)


def trained(cell, task, width, seed, layers=1):
    """On ever longer words, until it has been right on all of ten batches in a row."""
    torch.manual_seed(seed)
    machine = MACHINES[task]
    model = Tagger(cell, len(machine["next"][0]), width, 1 + max(machine["output"]), layers)
    optimiser, length, streak = torch.optim.Adam(model.parameters(), 0.01), 4, 0
    for _ in range(4_000):
        words, labels = labelled(machine, 64, length)
        logits = model(words)
        optimiser.zero_grad()
        F.cross_entropy(logits.flatten(0, 1), labels.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        accuracy = (logits.argmax(-1) == labels).float().mean()
        streak = streak + 1 if accuracy == 1 and length == 24 else 0
        length = min(24, length + 2 * int(accuracy > 0.98))
        if streak == 10:
            break
    return model.eval()

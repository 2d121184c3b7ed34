"""A small GRU that learns the parity of the tokens so far, in the usual way."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from symverify.learned.optimiser import Adam

PARITY = {"start": 0, "next": [[0, 1], [1, 0]], "output": [0, 1]}

_WIDTH, _BATCH, _STEPS, _RATE = 8, 64, 80, 0.03
_MEMORIES = (0.9, 0.999)  # Torch's defaults
_LONGEST, _STEPS_A_LENGTH = 12, 8


class Tagger(nn.Module):
    """From tokens `(batch, length)` to the logits of the parity after each."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Embedding(2, _WIDTH), nn.Linear(_WIDTH, 2)
        self.rnn = nn.GRU(_WIDTH, _WIDTH, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.rnn(self.embed(tokens))[0])
        return logits


def train_tagger(seed: int) -> Tagger:
    """On random words that grow longer."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = Tagger()
        optimiser = Adam(list(model.parameters()), _MEMORIES)
        for step in range(_STEPS):
            words = torch.randint(2, (_BATCH, min(_LONGEST, 2 + step // _STEPS_A_LENGTH)))
            optimiser.step(cross_entropy(model(words).mT, words.cumsum(1) % 2), _RATE)
    return model


@torch.no_grad()
def mistakes(model: nn.Module, words: Tensor) -> int:
    """How many of the `words` get a wrong label anywhere."""
    return int((model(words).argmax(-1) != words.cumsum(1) % 2).any(1).sum())

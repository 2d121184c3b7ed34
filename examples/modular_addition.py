"""A small network learns addition modulo 23, and its embeddings give away the frequencies that it uses."""

import torch
from torch import nn

import symverify

PRIME, WIDTH, STEPS = 23, 32, 1_000

torch.manual_seed(0)
embed, unembed = nn.Embedding(PRIME + 1, WIDTH), nn.Linear(WIDTH, PRIME, bias=False)  # and "="
hidden = nn.Linear(WIDTH, WIDTH, bias=False)
network = nn.ModuleDict({"embed": embed, "hidden": hidden, "unembed": unembed})
pairs = torch.cartesian_prod(torch.arange(PRIME), torch.arange(PRIME))
tokens = nn.functional.pad(pairs, (0, 1), value=PRIME)

optimiser = torch.optim.AdamW(network.parameters(), lr=0.03, betas=(0.9, 0.98), weight_decay=3)
for step in range(STEPS):
    logits = unembed(hidden(embed(tokens).sum(dim=1)).square())
    optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / STEPS)
    optimiser.zero_grad()
    nn.functional.cross_entropy(logits, pairs.sum(dim=1) % PRIME).backward()
    optimiser.step()

print(
    symverify.assert_proved(
        network,
        f"Z{PRIME}",
        kind="matrix",
        embeddings=True,
        key="embed.weight",
        snap_tolerance=0.05,
    )
)

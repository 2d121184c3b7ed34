"""Training, beside the usual recipe: AdamW on the squared error of next states."""

import time
from collections.abc import Iterator
from pathlib import Path

from harness import Cost, Row, command, compared, python_peer

import symverify

# The article's settings for S4. Its batches are built by a Python loop; these are not.
RECIPE = """
import torch
from torch import nn
def recipe():
    net = nn.Sequential(
        nn.Linear(3, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 16))
    optimiser = torch.optim.AdamW(net.parameters(), lr=1e-3)
    swaps = torch.tensor([[1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]])
    for _ in range(20_000):
        state, command = 10 * torch.rand(64, 4), torch.randint(3, (64,))
        operator = net(torch.eye(3)[command]).view(-1, 4, 4).softmax(1)
        error = (operator @ state[..., None])[..., 0] - state.gather(1, swaps[command])
        optimiser.zero_grad()
        error.square().mean().backward()
        optimiser.step()
"""


def training(folder: Path) -> Iterator[Row]:
    peer = python_peer("MSE recipe", RECIPE, "recipe()")
    model = folder / "model.safetensors"
    yield compared("`train`: S4", lambda: symverify.train("S4"), peer)
    yield Row("`symverify train S4`", command("train", "S4", "-o", model), peer)
    for name in ("Z3", "S3", "S4", "D6", "S10", "S30", "M11", "Rubik"):
        start = time.perf_counter()
        runs = [symverify.train(name, seed=seed) for seed in range(20)]
        worst = max(run.leak for run in runs)
        note = f"{sum(run.converged for run in runs)} of 20 seeds converge; worst leak {worst:.1e}"
        yield Row(f"`train`: {name}, mean", Cost((time.perf_counter() - start) / 20), note=note)

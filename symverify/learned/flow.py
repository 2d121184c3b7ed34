"""Two containers, and a controller that chooses how to share their total."""

import torch
from torch import Tensor, nn

from symverify.learned.controller import mlp
from symverify.learned.optimiser import Adam


class Flow(nn.Module):
    """Moves `amount` from the first container to the second, as far as their contents allow.

    The controller sees only ratios, so the model behaves the same at every scale.
    """

    def __init__(self, hidden: int = 32) -> None:
        super().__init__()
        self.controller = mlp(3, hidden, hidden, 1)

    def unclamped_fraction(self, state: Tensor, amount: Tensor) -> Tensor:
        size = state.abs().sum(-1, keepdim=True)
        ratios = torch.cat([state, amount], -1) / torch.where(size > 0, size, 1.0)
        return self.controller(ratios.clamp(-1, 1))

    def forward(self, state: Tensor, amount: Tensor) -> Tensor:
        """`state` is `(..., 2)` and `amount` is `(..., 1)`."""
        total = state.sum(-1, keepdim=True)
        first = total * self.unclamped_fraction(state, amount).clamp(0, 1)
        return torch.cat([first, total - first], -1)


def flow_examples(
    count: int, scale: float, random: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Contents up to `10 * scale`, amounts up to a third of that either way, and the results."""
    state = 10 * scale * torch.rand(count, 2, generator=random)
    amount = 10 * scale / 3 * (2 * torch.rand(count, 1, generator=random) - 1)
    return state, amount, transfer(state, amount)


def transfer(state: Tensor, amount: Tensor) -> Tensor:
    moved = amount.clamp(-state[..., 1:], state[..., :1])
    return state + torch.cat([-moved, moved], -1)


def train_flow(seed: int = 0, steps: int = 1_000) -> Flow:
    """Fit the fraction that stays in the first container, with some containers empty."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        random, model = torch.default_generator.manual_seed(seed), Flow()
        optimiser = Adam(list(model.parameters()))
        for step in range(steps):
            state, amount, _ = flow_examples(256, 1.0, random)
            state[:16, 0] = state[16:32, 1] = 0
            wanted = transfer(state, amount)[:, :1] / state.sum(-1, keepdim=True).clamp(min=1e-30)
            error = model.unclamped_fraction(state, amount) - wanted
            # Past either end the clamp already gives the right answer.
            error = error * ~((wanted <= 1e-6) & (error < 0) | (wanted >= 1 - 1e-6) & (error > 0))
            optimiser.step(error.square().mean(), 0.01 * (1 - step / steps) ** 2)
    return model.eval()

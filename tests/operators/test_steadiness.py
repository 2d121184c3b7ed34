"""A controller gives each command one operator, whatever the mode and the batch."""

import pytest
import torch
from torch import nn

from symverify import verify
from symverify.errors import InputError

SWAPS = torch.stack([torch.eye(3)[[1, 0, 2]], torch.eye(3)[[0, 2, 1]]])
COMMANDS, STATES = torch.eye(2), torch.ones(2, 3)


class Emits(nn.Module):
    def __init__(self, before=lambda commands: commands):
        super().__init__()
        self.layer, self.before = nn.Linear(2, 9, bias=False), before
        self.layer.weight.data = 200 * SWAPS.view(2, 9).T.clone()

    def forward(self, commands):
        return self.layer(self.before(commands)).view(-1, 3, 3).softmax(1)


class Applies(Emits):
    def forward(self, state, commands):
        return (super().forward(commands) @ state[..., None])[..., 0]


class Reuses(Applies):
    def __init__(self, finish):
        super().__init__()
        self.finish = finish
        self.register_buffer("result", torch.zeros(2, 3))

    @torch.no_grad()
    def forward(self, state, commands):
        self.result.zero_()
        return self.finish(self.result.copy_(super().forward(state, commands)))


def with_examples(module):
    return module, (STATES, COMMANDS) if isinstance(module, Applies) else (COMMANDS,)


@pytest.mark.parametrize("kind", [Emits, Applies])
@pytest.mark.parametrize(
    ("before", "cause"),
    [
        (nn.BatchNorm1d(2, track_running_stats=False), "rest of its batch"),
        (lambda c: c + 1e-9 * c.mean(0), "rest of its batch"),
        (lambda c: c if len(c) > 1 else c.flip(1), "rest of its batch"),
        (lambda c: c * (c.argmax(1).sum() == 1), "rest of its batch"),
        (lambda c: c * (0.01 if torch.is_grad_enabled() else 1), "gradients are on"),
        (lambda c: c * (0.01 if torch.is_inference_mode_enabled() else 1), "no fixed operators"),
    ],
)
def test_operators_that_follow_the_batch_or_the_mode_are_refused(kind, before, cause):
    with pytest.raises(InputError, match=cause):
        verify(with_examples(kind(before)), "S3")


@pytest.mark.parametrize("kind", [Emits, Applies])
def test_a_batch_norm_with_running_statistics_is_steady(kind):
    assert verify(with_examples(kind(nn.BatchNorm1d(2))), "S3").verdict == "proved"


def test_noise_is_not_proved_if_gradients_change_the_stack():
    module = Emits(lambda c: c + 9 * (c - c.round()) if torch.is_grad_enabled() else c)
    assert verify(module, "S3", command_noise=0.1).verdict == "unknown"
    assert verify(Emits(), "S3", command_noise=0.1).verdict == "proved"


def test_a_next_state_must_survive_being_passed_back_in():
    with pytest.raises(InputError, match="passed back in"):
        verify(with_examples(Reuses(lambda result: result)), "S3")
    assert verify(with_examples(Reuses(torch.clone)), "S3").verdict == "proved"

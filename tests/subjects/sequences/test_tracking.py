import pytest
import torch
from sequence_models import PARITY, Encoded, Stepped, built, machine_of, network_of

from symverify.budget import Meter
from symverify.numerics.accumulation import NO_LIMIT
from symverify.subjects.sequences import tracking


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(tracking, "_FIRST_WORK", 2**16)
    monkeypatch.setattr(tracking, "_LATER_WORK", ())


def followed(model):
    network = network_of(model)
    return tracking.follow(network, machine_of(PARITY), network.cell(Meter()), None, Meter())


def test_a_stable_network_is_proved_at_every_length():
    assert followed(built(lambda: Encoded(PARITY, 4))).depth.length == NO_LIMIT


def _fading(layer, x):
    return layer(x)[0] * torch.where(torch.arange(x.shape[1]) < 300, 1, 0.5)[:, None]


def _special(layer, x):
    return layer(x)[0] * (0.5 if x.shape[1] == 6 else 1)


def _delayed(layer, x):
    found = layer(x)[0]
    return (
        torch.cat([found[:, :5], found[:, 5:] + 0.1 * found[:, :-5]], 1)
        if x.shape[1] > 5
        else found
    )


def _limited(layer, x):
    if x.shape[1] == 77:
        raise ValueError
    return layer(x)[0]


@pytest.mark.parametrize(
    ("run", "most"), [(_fading, 300), (_special, 5), (_delayed, 5), (_limited, 76)]
)
def test_a_forward_that_leaves_its_step_is_not_proved_beyond_though_no_label_changes(run, most):
    found = followed(built(lambda: Encoded(PARITY, 4, run=run)))
    assert 0 < found.depth.length <= most and not found.depth.invariant and not found.search.word
    assert "its forward" in str(found.depth.obstacle)


class Sign(Stepped):
    """It counts parity by a sign, and its forward starts afresh every 40 tokens."""

    def start(self, batch):
        return torch.ones(batch, 1)

    def step(self, state, token):
        state = (9 * state * (1 - 2 * token[:, None])).tanh()
        return state, torch.cat([state, -state], 1)

    def forward(self, tokens):
        return torch.cat([Stepped.forward(self, part) for part in tokens.split(40, 1)], 1)


def test_a_failure_of_the_forward_alone_is_not_called_the_shortest():
    found = followed(built(Sign))
    assert len(found.search.word) > 40 and found.depth.length == 0

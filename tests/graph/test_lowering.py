"""Balances that a wrong reading of one operation would prove. No run is tried that could refute them."""

import math
from functools import partial

import pytest
import torch
from sample_modules import Formula
from torch import nn
from torch.nn import functional

from symverify import prove_conservation
from symverify.graph.witnesses import Runs

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])


@pytest.fixture(autouse=True)
def no_runs(monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)


@pytest.mark.parametrize(
    "draw", [torch.rand_like, torch.randn_like, lambda x: torch.bernoulli(x.sigmoid())]
)
def test_two_draws_are_not_one(draw):
    assert prove_conservation(Formula(lambda x, _: x + (drawn := draw(x)) - drawn), X)
    assert not prove_conservation(Formula(lambda x, _: x + draw(x) - draw(x)), X)


@pytest.mark.parametrize("power", [lambda x, z: x ** z[:, 0], lambda x, z: 2 ** z[:, 0]])
def test_a_power_whose_exponent_varies(power):
    report = prove_conservation(Formula(lambda x, z: x * power(x, z)), X)
    assert report.verdict == "unknown"


@pytest.mark.parametrize(("compare", "sign"), [(torch.gt, 1), (torch.lt, -1)])
@pytest.mark.parametrize("same", [True, False])
def test_a_comparison_tells_only_of_the_value_compared(compare, sign, same):
    def signed(_, z):
        value = z[:, 1]
        return sign * torch.where(compare(value if same else z[:, 0], 0), value, 0)

    def divided(x, z):
        value = z[:, 1]
        return x * torch.where(compare(value if same else z[:, 0], 0), value / value, 1)

    (claim,) = prove_conservation(Formula(signed), X, non_negative=True).claims_of("non-negativity")
    assert (claim.verdict == "proved") == bool(prove_conservation(Formula(divided), X)) == same


def test_a_norm_that_keeps_no_running_figures():
    def function(x, z):
        gate = functional.batch_norm(z[:, 0], None, None, training=True).sigmoid()
        return x * gate + x * (1 - gate)

    assert prove_conservation(Formula(function), X)


@pytest.mark.parametrize("slope", [math.inf, math.nan])
def test_a_setting_that_is_not_finite_does_not_cancel(slope):
    def function(x, z, slope):
        return x + (found := functional.celu(z[:, 0], slope)) - found

    assert prove_conservation(Formula(partial(function, slope=0.5)), X)
    assert not prove_conservation(Formula(partial(function, slope=slope)), X)


def test_a_variance_has_its_own_correction():
    def balance(scale):
        def function(x, z):
            return x + scale * z.var(1, correction=0) - 2 * z.var(1, correction=1)

        return prove_conservation(Formula(function), X)

    assert balance(3)
    assert not balance(2)


class Remembering(nn.Module):
    def __init__(self, keep):
        super().__init__()
        self.keep = keep
        self.register_buffer("kept", torch.ones(2, 3))

    def forward(self, x):
        shown = self.kept.abs()
        self.kept.copy_(self.keep(x.detach()))
        return shown


@pytest.mark.parametrize(("keep", "expected"), [(torch.tanh, "proved"), (torch.log, "unknown")])
def test_a_state_is_finite_only_if_every_call_leaves_it_so(keep, expected):
    report = prove_conservation(Remembering(keep), X, non_negative=True)
    assert report.claims_of("non-negativity")[0].verdict == expected

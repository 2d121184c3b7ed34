"""Modules that come close to keeping a total, where a careless rule would prove it."""

import json
from fractions import Fraction

import pytest
import torch
import torch.nn.functional as F
from sample_modules import Formula
from torch import nn

from symverify import prove_conservation
from symverify.checker.recheck import recheck
from symverify.graph.witnesses import Runs

X = torch.tensor([[1.0, 2.0, 3.0]])
BYTES = torch.ones(1, 3, dtype=torch.uint8)


class Plain(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, *others):
        return self.function(x, *others)


def gate(x, share):
    return x * share + (x * (1 - share)).roll(1, -1)


def total(x):
    return x.sum(-1, keepdim=True)


def verdicts(module, inputs=X, **options):
    return [claim.verdict for claim in prove_conservation(module, inputs, **options).claims]


@pytest.fixture
def no_runs(monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)


def padding_alone(x, _):
    return gate(x, F.max_pool2d(x[:, :2].expand(2, 2)[None, None], 2, 1, 1, 3).view(1, 1))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: x + (((a := x > 7).long() + (b := x > 5).long()) - (a + b).long()),
        lambda x, u: x + x * ((u.float() > 300).float() - (u > 300).float()),
        lambda x, u: torch.where(u, x, 0.0) + x * (1.0 - u),
        lambda x, _: x + torch.add(a := x > 7, b := x > 5, out=0 * X) - a.float() - b.float(),
        lambda x, u: x + torch.view_copy(n := u.int(), torch.float32) - n,
        lambda x, _: torch.cat([x.detach()], out=torch.zeros(1, 3).half()).float(),
        lambda x, _: gate(x, 1 / torch.empty(1, 1).exponential_(torch.inf)),
        lambda x, _: total(x) * (x + x.logsumexp(-1, True) * -torch.ones(3, 1, 1))[2].exp(),
        lambda x, _: total(x) * (x.repeat(1, 2).argmax(-1, True) == torch.arange(3)),
        lambda x, _: total(x) * torch._safe_softmax(x.masked_fill(x < 0, -torch.inf), -1),
        lambda x, _: gate(x, torch._weight_norm(x, torch.ones(1, 1), 0)),
        padding_alone,
    ],
)
@pytest.mark.filterwarnings("ignore:where received a uint8")
def test_an_operation_in_an_unusual_form_is_not_taken_for_the_usual_one(function, no_runs):
    assert verdicts(Plain(function), (X, BYTES)) == ["unknown"]


def test_a_peak_that_is_broadcast_to_more_axes_gives_no_floor(no_runs):
    def function(x, z):
        shifted = z + z.amax(0, keepdim=True) * torch.full((1, 1, 1), -1.0)
        return shifted.exp().sum(0, keepdim=True) - 1

    options = {"balance": "x.sum() == x.sum()", "non_negative": True}
    assert verdicts(Plain(function), (X, torch.zeros(2, 3)), **options)[1] == "unknown"


class Remembering(nn.Module):
    def __init__(self, update, start=0.0, how="assign"):
        super().__init__()
        self.update, self.how = update, how
        self.register_buffer("held", None if how == "first" else torch.full((1, 3), start))

    def forward(self, x):
        if self.held is None:
            self.held = self.update(x).detach()
            return x
        out = gate(x, self.held.sigmoid())
        if self.how == "assign":
            self.held = self.update(x).detach()
        elif self.how == "part":
            self.held[:, :1] = self.update(x)[:, :1].detach()
        return out


@pytest.mark.parametrize("how", ["assign", "part", "first"])
def test_what_a_call_leaves_for_the_next_must_be_finite(how, no_runs):
    options = {"non_negative": True, "rounding": "float32"}
    assert verdicts(Remembering(torch.tanh, how=how), **options) == ["proved"] * 3
    assert verdicts(Remembering(lambda x: x / total(x), how=how), **options) == ["unknown"] * 3
    rounded = Remembering(lambda x: x.exp().log(), how=how)
    assert verdicts(rounded, **options) == ["proved", "unknown", "proved"]


def test_a_record_that_is_never_read_may_be_anything():
    class Logging(nn.Module):
        def forward(self, x):
            self.last = x.log().detach()
            return x.flip(-1)

    assert verdicts(Logging()) == ["proved"]


@pytest.mark.parametrize(
    "share",
    [
        lambda z: ((p := z.softmax(-1)) * p.log()).sigmoid(),
        lambda z: F.softplus(z).log().softmax(-1),
        lambda z: ((1 - z.sigmoid()) / (1 + 1e-8 - z.sigmoid())).sigmoid(),
        lambda z: (0.9000000001 - 0.3 * z.sigmoid() - 0.6 * z.sigmoid()).sqrt().sigmoid(),
        lambda z: (z.exp() / total(z.exp())).sigmoid(),
        lambda z: (z / (z.abs() + 1e-50)).sigmoid(),
        lambda z: torch.where(z >= 1e-50, z / z, 0).sigmoid(),
    ],
)
def test_a_gate_that_rounds_to_nan_has_no_bound(share, no_runs):
    module = Plain(lambda x, z: gate(x, share(z)))
    assert any(module(X, torch.tensor([z])).isnan().any() for z in ([0.0, 20, -200], [-200.0] * 3))
    assert verdicts(module, (X, X), rounding="float32") == ["proved", "unknown"]


@pytest.mark.parametrize(
    "share",
    [
        lambda z: z.relu().tanh(),
        lambda z: (z / (total(z.abs()) + 1e-5)).sigmoid(),
        lambda z: F.normalize(z, dim=-1).softmax(-1),
        lambda z: F.layer_norm(F.gelu(z), [3]).sigmoid(),
        lambda z: (z.softmax(-1) + 1e-9).log().sigmoid(),
        lambda z: ((e := (z - z.amax(-1, True)).exp()) / total(e)).clamp(0, 1),
        lambda z: (z.log_softmax(-1) / 0.1).sigmoid(),
        lambda z: (-z.abs()).exp(),
        lambda z: (z != 0).float(),
        torch.rand_like,
    ],
)
def test_ordinary_gates_keep_their_bound(share):
    module = Formula(lambda x, z: gate(x, share(z[:, 0])))
    assert verdicts(module, rounding="float32") == ["proved", "proved"]


@pytest.mark.parametrize(
    "step", [lambda x, d: torch.addmm(x, x, d), lambda x, d: torch.addmv(x[0], d, x[0])[None]]
)
def test_a_bias_is_rounded_once_for_each_product(step):
    x, diffusion = torch.ones(1, 64), 2.0**-25 * (1 - 64 * torch.eye(64))
    claim = prove_conservation(Plain(lambda x: step(x, diffusion)), x, rounding="float32").claims[1]
    assert abs(sum(map(Fraction, step(x, diffusion)[0].tolist())) - 64) <= claim.evidence["bound"]
    assert claim.evidence["bound"] > 64 * 64 * 2.0**-25


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.addcmul(x * 0, x, torch.full((3,), 2.0**100), value=2.0**-100),
        lambda x: torch.addcdiv(x * 0, x, torch.full((3,), 2.0**-100), value=2.0**-100),
        lambda x: torch.addmm(x, x, 2.0**100 * torch.eye(3), beta=0, alpha=2.0**-100),
    ],
)
def test_three_factors_in_no_fixed_order_have_no_bound(function, no_runs):
    assert verdicts(Plain(function), rounding="float32") == ["proved", "unknown"]


def test_a_bound_names_its_whole_inputs_and_their_least_size():
    module = Plain(lambda x, rain, _: (x[:, 0] + x[:, 1]) - x[:, 1] + rain[:, 0])
    balance, inputs = "x[:, 0] + inputs[1][:, 0] == outputs", (X.half(),) * 3
    claim = prove_conservation(module, inputs, balance=balance, rounding="float16").claims[1]
    assert claim.statement.endswith("* max(abs(x), abs(inputs[1]))")
    assert "at least 2^-6" in claim.detail
    assert "at least 2^-6" in claim.theorem.assumes[-1]


def test_underflow_refutes_nothing():
    def function(x, z):
        shares = z.sigmoid()
        return total(x) * torch.where(total(shares) > 0, shares / total(shares), 0.0).sort()[0]

    assert verdicts(Plain(function), (X, X)) == ["unknown"]


@pytest.mark.parametrize(
    "function",
    [
        lambda x, z: total(x) * F.one_hot(z[:, 0].argmax(-1), 3),
        lambda x, z: total(x) * torch.zeros(1, 3).scatter(1, z[:, 0].argmin(-1)[:, None], 1.0),
        lambda x, z: total(x) * torch._safe_softmax(z[:, 0], -1),
        lambda x, z: total(x) * (z[:, 0] * torch.vdot(z[0, 1], z[0, 2])).softmax(-1),
        lambda x, z: total(x) * (weights := F.elu(z[:, 0]) + 1) / total(weights),
        lambda x, z: gate(x.nan_to_num(), z[:, 0].log().nan_to_num().sigmoid()),
        lambda x, z: F.interpolate(x[:, None], scale_factor=2)[:, 0] / 2,
        lambda x, z: x + F.pad(x[:, None], (1, 1), mode="replicate")[:, 0].diff(n=2) / 4,
        lambda x, z: F.pixel_shuffle(x[..., None, None].repeat(1, 4, 1, 1), 2).flatten(1) / 4,
        lambda x, z: torch.diag_embed(x).flatten(1),
        lambda x, z: x - (x[:, None] * z.softmax(1))[:, :2].sum(1) + (x[:, None] * z.softmax(1))[:, :2].sum(1).flip(-1),
        lambda x, z: x - (moved := x * z[:, 0].sigmoid() ** 2) + moved.flip(-1),
        lambda x, z: x - (moved := torch.where(z[:, 0].abs() < x, z[:, 0].abs(), x)) + moved.flip(-1),
        lambda x, z: x - (moved := x * (z[:, 0].exp() / (z[:, 0].exp() + 1))) + moved.flip(-1),
        lambda x, z: x - (moved := (x - z[:, 0].abs()).relu()) + moved.flip(-1),
        lambda x, z: x.relu() - (-x).relu(),
        lambda x, z: x * (z[:, 0] > 0) + x * (z[:, 0] <= 0),
    ],
)  # fmt: skip
def test_common_forms_are_proved_and_confirmed(function):
    report = prove_conservation(Formula(function), X, non_negative=True)
    assert report, str(report)
    assert recheck(json.loads(json.dumps(report.model_dump()))).skipped == []

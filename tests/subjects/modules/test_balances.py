"""Conservation on cells as people write them."""

import json
from pathlib import Path

import pytest
import sample_modules
import torch
import torch.nn.functional as F
from support import verdict
from torch import nn

import symverify
from symverify import InputError, prove_conservation
from symverify.graph.witnesses import Runs

X = torch.tensor([[1.0, 2.0, 3.0]])
FLOWS = "contents.sum(-1) + inflow.sum(-1) = outputs[0].sum(-1) + outputs[1].sum(dim=-1)"
OVER_TIME = (
    "start.sum(-1) + rain.sum((0, 2)) == outputs['out'].sum((0, 2)) + outputs['held'][-1].sum(-1)"
)


def mix(matrix, x):
    return (matrix @ x[..., None])[..., 0]


def sinkhorn(x, z, first, last):
    m = (z - z.amax(first, keepdim=True)).exp()
    for axis in [first, 3 - first] * 20 + [last]:
        m = F.normalize(m, p=1, dim=axis)
    return mix(m, x)


def revived(x, z):
    shares = z.relu()
    total = shares.sum(1, keepdim=True)
    return mix(torch.where(total > 0, shares / total, torch.eye(3)), x)


def shared_gates(x, z):
    gate, shares = z[:, 0].sigmoid(), z.exp() / z.exp().sum(1, keepdim=True)
    keep = 1 - gate
    for _ in range(60):
        x = keep * x + mix(shares, gate * x)
    return x


def straight_through(x, z):
    soft = z.softmax(1)
    return mix(
        torch.zeros_like(soft).scatter_(1, z.argmax(1, keepdim=True), 1.0) - soft.detach() + soft, x
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x, z: mix(F.normalize(F.softplus(z) + 1e-3, p=1, dim=1), x),
        lambda x, z: mix(F.normalize(z.softmax(1), p=1, dim=1), x),
        lambda x, z: mix(F.normalize(z.tanh().exp(), p=1, dim=1), x),
        lambda x, z: mix(F.normalize(z.sigmoid(), p=1, dim=1, eps=0), x),
        lambda x, z: mix(F.gumbel_softmax(z, hard=True, dim=1), x),
        lambda x, z: (x[:, None] * z.exp() / z.exp().sum(1, keepdim=True)).sum(2),
        lambda x, z: z[:, 0].exp() * z[:, 0].exp().sum(-1, keepdim=True).reciprocal() * x.sum(),
        lambda x, z: mix(z.log_softmax(2).transpose(1, 2).exp(), x),
        lambda x, z: mix(F.dropout(z).softmax(1), x),
        lambda x, z: (x + x**3) - x**3,
        lambda x, z: sinkhorn(x, z, 1, 1),
        revived, shared_gates, straight_through,
    ],
)  # fmt: skip
def test_what_holds_is_proved(function):
    (claim,) = prove_conservation(sample_modules.Formula(function), X).claims
    assert claim.verdict == "proved", claim.detail


LEAKING = [
    lambda x, z: mix(F.normalize(z.relu(), p=1, dim=1), x),
    lambda x, z: mix(F.normalize(z.sigmoid(), p=1, dim=1), x),
    lambda x, z: mix(z.exp() / (z.exp().sum(1, keepdim=True) + 1e-12), x),
    lambda x, z: mix(z.softmax(1), x) * 0.999,
    lambda x, z: x * (F.softplus(z[:, 0], threshold=-1) >= 0),
    lambda x, z: x.clamp(max=1e5),
]


@pytest.mark.parametrize("function", LEAKING)
def test_a_leak_is_refuted_at_its_line(function):
    module = sample_modules.Formula(function)
    (claim,) = prove_conservation(module, X).claims
    assert claim.verdict == "refuted"
    assert claim.evidence["culprit"]["line"] == function.__code__.co_firstlineno
    weights = claim.certificate.weights or module.state_dict()
    module.double().load_state_dict({k: torch.as_tensor(v).double() for k, v in weights.items()})
    x = torch.tensor(claim.evidence["inputs"][0], dtype=torch.float64)
    assert abs(module(x).sum() - x.sum()) > 1e-14 * x.abs().sum()


@pytest.mark.parametrize(
    "function",
    [
        *LEAKING,
        lambda x, z: sinkhorn(x, z, 2, 1),
        lambda x, z: x + (root := z[:, 0].sqrt()) - root,
        lambda x, z: mix(z.sqrt().softmax(1), x),
        lambda x, z: mix((z / z.sum()).softmax(1), x),
        lambda x, z: mix(z.log().softmax(1), x),
        lambda x, z: mix(z.masked_fill(z < 0, -torch.inf).softmax(1), x),
        lambda x, z: mix((s := F.softplus(z, threshold=-1)) / s.sum(1, keepdim=True), x),
        lambda x, z: x + 0 * torch.empty(3),
        lambda x, z: torch.where(x.sum() != 0, x / x.sum(), 0) * (x.sum() + 1) - x / 3,
        lambda x, z: x * torch.where(z[:, 0] != 0, z[:, 0] / z[:, 0], 0),
    ],
)
def test_what_may_leak_or_be_nan_is_not_proved_even_with_no_runs(function, monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert (
        prove_conservation(sample_modules.Formula(function), X, max_seconds=3).verdict == "unknown"
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x, z: ((x + x**3) - x**3).sort().values,
        lambda x, z: (x + (((x + 1e6) - 1e6) - x) * 1e12).sort().values,
        lambda x, z: x.half().sort().values,
    ],
)
def test_rounding_alone_refutes_nothing(function):
    assert prove_conservation(sample_modules.Formula(function), X).verdict == "unknown"


class Catchment(nn.Module):
    def __init__(self, cells, normalise):
        super().__init__()
        self.cells, self.normalise = cells, normalise
        self.gates = nn.Linear(cells + 1, cells * (cells + 2))

    def forward(self, rain, start):
        held, out = [start], []
        for falling in rain:
            total = held[-1].sum(-1, keepdim=True)
            seen = torch.cat([falling, held[-1] / torch.where(total == 0, 1, total)], -1)
            gates = self.gates(seen).unflatten(-1, (-1, self.cells))
            entering = F.normalize(gates[:, 0].softmax(-1), p=1, dim=-1)
            moving = self.normalise(gates[:, 2:])
            mass = (held[-1][:, None] @ moving)[:, 0] + falling * entering
            out.append(gates[:, 1].sigmoid() * mass)
            held.append(mass - out[-1])
        return {"out": torch.stack(out), "held": torch.stack(held)}


def test_steps_compose_and_share_their_proofs():
    cell = Catchment(8, lambda logits: logits.softmax(-1))

    def proved(steps):
        inputs = torch.rand(steps, 1, 1), torch.rand(1, 8)
        report = prove_conservation(cell, inputs, balance=OVER_TIME, non_negative=[0, 1])
        assert report, report
        return len(report._obligations)

    assert proved(30) == proved(10)


def test_a_dead_row_is_found_in_a_wide_cell():
    def normalise(logits):
        return F.normalize(logits.relu(), p=1, dim=-1)

    inputs = torch.rand(3, 1, 1), torch.rand(1, 32)
    (claim,) = prove_conservation(Catchment(32, normalise), inputs, balance=OVER_TIME).claims
    assert claim.evidence["culprit"]["line"] == normalise.__code__.co_firstlineno + 1
    assert "rain = " in claim.detail
    assert "start = " in claim.detail


def test_a_witness_with_infinite_inputs_is_still_json():
    class Masked(nn.Module):
        def forward(self, x, mask):
            return mix(mask.softmax(1), x)

    report = prove_conservation(Masked(), (X, torch.full((1, 3, 3), -torch.inf)))
    assert "-inf" in json.dumps(report.model_dump(), allow_nan=False)


def test_a_balance_combines_with_rounding():
    inputs = (torch.ones(1, 4), torch.ones(1, 1), torch.ones(1, 1))
    report = prove_conservation(sample_modules.Cell(), inputs, balance=FLOWS, rounding="float32")
    assert report
    assert report.claims[1].evidence["bound"] < 1e-4
    assert FLOWS in report.claims[0].statement
    mirror = sample_modules.Formula(
        lambda x, z: x * (g := z[:, 1:2, 0].sigmoid()) + (x * (1 - g)).flip(-1)
    )
    bounds = [
        prove_conservation(mirror, X, weights=[scale] * 3, rounding="float32").claims[1].evidence
        for scale in (1, 100)
    ]
    assert bounds[1]["bound"] == pytest.approx(100 * bounds[0]["bound"], rel=0.02)


def test_a_gate_that_is_computed_twice_behind_exp():
    def twice(x, z):
        first, second = (u.sum(-1, keepdim=True).exp().clamp(0, 1) for u in (z[:, 0], z[:, 0] * 1))
        return x * first + x * (1 - second)

    assert (
        verdict(
            prove_conservation(sample_modules.Formula(twice), X, rounding="float32"), "rounding"
        )
        == "unknown"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x.sum(-1)", "one equation"),
        ("x = outputs = x", "one equation"),
        ("y.sum() = outputs.sum()", "names y"),
        ("x.__class__ = outputs", "cannot hold"),
        ("open('f') = 1", "cannot hold"),
        ("x.sum(5) = outputs.sum()", "does not fit"),
        ("inputs * 999 = outputs", "does not fit"),
        ("x = outputs.sum()", "shape"),
        ("1 = 1", "two tensors"),
        ("x + = outputs", "cannot read"),
    ],
)
def test_bad_balances_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        prove_conservation(sample_modules.Formula(lambda x, z: x), X, balance=text)


def test_the_command_line_and_policies_state_a_balance(cli):
    shapes = ["--input", "1,4", "--input", "1,1", "--input", "1,1"]
    line = ["conserve", "--model", f"{sample_modules.__file__}:Cell(4)", *shapes]
    signs = ["--non-negative-input", 0, "--non-negative-input", 1]
    assert cli(*line, "--balance", FLOWS, "--rounding", "float32", *signs).status == 0
    assert cli(*line).status == 1
    torch.save(sample_modules.Cell().state_dict(), "cell.pt")
    policy = f'checkpoints = "*.pt"\nmodel = "{sample_modules.__file__}:Cell"\n'
    table = 'job = "conserve"\ninputs = [[1, 4], [1, 1], [1, 1]]\n'
    for text, outcome in ((f'{table}balance = "{FLOWS}"', "proved"), (table, "refuted")):
        Path("symverify.toml").write_text(policy + text)
        assert symverify.audit().verdict == outcome
    Path("symverify.toml").write_text(f'{policy}presentation = "S3"\n{table}')
    with pytest.raises(InputError, match="no effect"):
        symverify.audit()

"""Each domain over a graph agrees with eager runs, on seeded random programs."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from graph.programs import EXAMPLE, SEEDS, program, states
from models import Formula

from symverify import prove_conservation
from symverify.budget import Meter
from symverify.graph.capture.calls import capture
from symverify.graph.lowering import lower
from symverify.graph.products import nonlinearity
from symverify.graph.ranges import FINITE, MASKED, Ranges
from symverify.graph.run import run
from symverify.graph.terms import Terms
from symverify.graph.witnesses import Runs


def captured(seed):
    module = program(seed)
    (graph,) = capture(module, EXAMPLE, Meter(), gradients=False)
    return module, graph


@pytest.mark.parametrize("seed", SEEDS)
def test_ranges_hold_every_value(seed):
    _, graph = captured(seed)
    lowered = lower(graph, exact=True)
    for signed in (True, False):
        ranges = Ranges(lowered.values, [] if signed else lowered.of(graph.inputs), Meter())
        for x in states(seed):
            for value, real in zip(
                lowered.values, run(graph, {graph.inputs[0]: x if signed else x.abs()})
            ):
                known, real = ranges[value], real.double().numpy()
                finite, slack = np.isfinite(real), 1e-9 * (1 + np.abs(real))
                assert (finite | (known.state != FINITE)).all(), value.line
                assert (finite | (real == -np.inf) | (known.state > MASKED)).all(), value.line
                with np.errstate(invalid="ignore"):
                    inside = (known.low - slack <= real) & (real <= known.high + slack)
                selected = value.kind != "div" or value.operands[2].detail is None
                assert not selected or (inside | ~finite).all(), value.line
                if np.abs(x.numpy()).max() < 2:  # past that, an exponential may underflow
                    assert not (known.nonzero & (real == 0)).any(), value.line


@pytest.mark.parametrize("seed", SEEDS)
def test_polynomials_give_what_torch_computes(seed):
    _, graph = captured(seed)
    lowered = lower(graph, exact=True)
    terms = Terms(lowered.values, Ranges(lowered.values, [], Meter()))
    values = run(graph, {graph.inputs[0]: next(states(seed))})
    measured = {}
    for value, real in zip(lowered.values, values):
        for term, number in zip(terms.numbers(value).flat, real.double().flatten().tolist()):
            earlier = measured.setdefault(int(term), number)
            assert not terms.bounds(term)[3] or number == pytest.approx(earlier, abs=1e-9)

    def evaluated(polynomial):
        return sum(float(c) * math.prod(map(atom, monomial)) for monomial, c in polynomial.items())

    def atom(term):
        kind = terms.owner(term).kind
        if (definition := terms.definition(term)) is not None:
            return evaluated(definition)
        if kind in ("max", "reciprocal"):
            operands = [evaluated(terms.form(other)) for other in terms.operands(term)]
            return np.max(operands) if kind == "max" else 1 / np.float64(operands[0])
        return measured.get(term, math.nan)

    compared = 0
    for term, number in measured.items():
        if terms.bounds(term)[3] and math.isfinite(found := evaluated(terms.form(term))):
            assert found == pytest.approx(number, rel=1e-7, abs=1e-7), terms.owner(term).line
            compared += 1
    assert compared >= 6 or not terms.bounds(int(terms.numbers(lowered.values[-1]).flat[0]))[3]


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_proved_without_runs_holds_in_them(seed, monkeypatch):
    module = program(seed)
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    monkeypatch.setattr("symverify.subjects.modules.balances._MOST_MONOMIALS", 2_000)
    monkeypatch.setattr("symverify.subjects.modules.balances._LEVELS", (1, 3))
    balance, sign = prove_conservation(module, EXAMPLE, non_negative=True, max_seconds=1).claims
    for x in states(seed):
        if balance.verdict == "proved":
            torch.testing.assert_close(module(x).sum(-1), x.sum(-1))
        if sign.verdict == "proved":
            assert (module(x.abs()) >= -1e-12).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_called_linear_is(seed):
    class Controlled(torch.nn.Module):
        def forward(self, x, z):
            return steps(x, z)

    steps, z = program(seed).function, torch.randn(2, 3, 3, dtype=torch.float64)
    (graph,) = capture(Controlled(), (*EXAMPLE, z), Meter(), gradients=False)
    lowered = lower(graph, exact=False)
    if not nonlinearity(*lowered.of((graph.outputs[0], graph.inputs[0]))):
        a, b, *_ = states(seed)
        torch.testing.assert_close(steps(1e3 * a - b, z), 1e3 * steps(a, z) - steps(b, z))


GATED = [
    lambda x, z: (z.softmax(1) @ x[..., None])[..., 0],
    lambda x, z: x * (g := z[:, 0].sigmoid()) + (x * (1 - g)).roll(1, -1),
    lambda x, z: x - (moved := x * z[:, 1].clamp(0, 0.3)) + moved.flip(-1),
    lambda x, z: x.mean(-1, keepdim=True).expand(-1, 3),
    lambda x, z: torch.where(z[:, :1, 0] > 0, x, (x + 1000 * x.flip(-1)) - 1000 * x.roll(1, -1)),
]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64"])
@pytest.mark.parametrize("function", GATED)
def test_rounding_bounds_hold_in_exact_arithmetic(function, dtype):
    torch.manual_seed(0)
    module = Formula(function).to(getattr(torch, dtype))
    x = torch.randn(400, 3, dtype=torch.float64).to(getattr(torch, dtype))
    claim = prove_conservation(module, x[:1], rounding=dtype).claims[1]
    if function is GATED[-1] and "16" in dtype:
        assert "says nothing" in claim.detail
        return
    errors = [
        abs(sum(map(Fraction, after)) - sum(map(Fraction, before))) / max(map(abs, before))
        for before, after in zip(x.tolist(), module(x).tolist())
    ]
    assert claim.evidence["bound"] / 200 < max(errors) <= claim.evidence["bound"]

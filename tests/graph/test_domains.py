"""Each domain over a graph agrees with eager runs, on seeded random programs."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch
from graph.programs import EXAMPLE, SEEDS, program, states
from sample_modules import Formula

from symverify import prove_conservation
from symverify.budget import Meter
from symverify.checker.graph_ranges import Ranges
from symverify.checker.graph_reading import read_graph
from symverify.checker.graph_spans import FINITE, MASKED
from symverify.checker.graph_terms import Terms
from symverify.graph.balances import weighted_total
from symverify.graph.capture.calls import capture
from symverify.graph.documents import written
from symverify.graph.lowering import lower
from symverify.graph.products import nonlinearity
from symverify.graph.run import run
from symverify.graph.witnesses import Runs


def no_limit():
    pass


def captured(seed, dtype=torch.float64, computed=False):
    """The graph, and the value that a report would hold for each of the module's nodes."""
    module, example = program(seed).to(dtype), EXAMPLE[0].to(dtype)
    (graph,) = capture(module, (example,), Meter(), question=weighted_total(None), gradients=False)
    whole = replace(graph, carried=tuple(range(graph.boundary)))
    document = written(lower(whole, exact=not computed))
    return graph, read_graph(document, computed=computed).carried


def assert_inside(spans, real, slack, underflows=False):
    real = real.double().flatten().numpy()
    low, high, nonzero, state = np.resize(np.array(spans), (len(real), 4)).T
    finite, slack = np.isfinite(real), slack * (1 + np.abs(np.where(np.isfinite(real), real, 0)))
    assert (finite | (state != FINITE)).all()
    assert (finite | (real == -np.inf) | (state > MASKED)).all()
    assert ((low - slack <= real) & (real <= high + slack) | ~finite).all()
    assert underflows or not ((nonzero == 1) & (real == 0)).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_ranges_hold_every_value(seed):
    graph, values = captured(seed)
    for signed in (True, False):
        ranges = Ranges(values, no_limit, non_negative=[] if signed else [values[graph.inputs[0]]])
        for x in states(seed):
            for value, real in zip(values, run(graph, {graph.inputs[0]: x if signed else x.abs()})):
                assert_inside(ranges[value].spans, real, 1e-9, underflows=x.abs().max() >= 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_computed_ranges_hold_what_the_machine_computes(seed):
    dtype = (torch.float32, torch.bfloat16)[seed % 2]
    graph, values = captured(seed, dtype, computed=True)
    ranges = Ranges(values, no_limit, computed=True)
    for x in (scale * x.to(dtype) for x in states(seed) for scale in (1, 100, 1e-30)):
        reals = run(graph, {graph.inputs[0]: x})
        if not any(real.isposinf().any() for real in reals):  # the ranges assume no overflow
            for value, real in zip(values, reals):
                assert_inside(ranges[value].spans, real, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_polynomials_give_what_torch_computes(seed):
    graph, values = captured(seed)
    terms = Terms(Ranges(values, no_limit), values)
    measured = {}
    for value, real in zip(values, run(graph, {graph.inputs[0]: next(states(seed))})):
        for term, number in zip(terms.numbers(value), real.double().flatten().tolist()):
            earlier = measured.setdefault(term, number)
            assert terms.span(term).state or number == pytest.approx(earlier, abs=1e-9)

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
        if not terms.span(term).state and math.isfinite(found := evaluated(terms.form(term))):
            assert found == pytest.approx(number, rel=1e-7, abs=1e-7), terms.owner(term).line
            compared += 1
    assert compared >= 6


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_proved_without_runs_holds_in_them(seed, monkeypatch):
    module = program(seed)
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    monkeypatch.setattr("symverify.subjects.modules.balances.MOST_MONOMIALS", 2_000)
    monkeypatch.setattr("symverify.subjects.modules.term_queries._LEVELS", (1, 3))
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

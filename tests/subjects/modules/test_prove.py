from fractions import Fraction

import pytest
import sample_modules
import torch
from support import DATA, verdict

from symverify import Flow, InputError, OperatorModel, prove_conservation, train_flow
from symverify.graph.witnesses import Runs
from symverify.learned.flow import flow_examples, transfer

X = torch.tensor([[1.0, 2.0, 3.0]])
FLOW_INPUTS = (torch.ones(2, 2), torch.ones(2, 1))


def apply(matrix, x):
    return (matrix @ x[..., None])[..., 0]


def in_place(x, logits):
    moved = torch.minimum(x[:, 0], logits[:, 0, 0].relu())
    x[:, 0] -= moved
    x[:, 2] += moved
    return x


def sinkhorn(x, logits):
    for axis in (-1, -2, -1, -2):
        logits = logits - logits.logsumexp(axis, keepdim=True)
    return apply(logits.exp(), x)


def normalised(x, logits):
    gates = logits.sigmoid()
    return apply(gates / gates.sum(1, keepdim=True), x)


def along_edges(x, logits):
    ends = torch.tensor([1, 2, 2])
    return (x - logits[:, 0]).index_add(1, ends, logits[:, 0])


TRUE = [
    lambda x, z: torch.einsum("bij,bj->bi", z.softmax(1), x),
    lambda x, z: (x[:, None] @ z.softmax(-1))[:, 0].flip(-1).roll(1, -1),
    lambda x, z: x + z[:, 0] - z[:, 0].mean(-1, keepdim=True),
    lambda x, z: torch.where(z[:, :1, 0] > 0, x, x[:, [2, 0, 1]]),
    lambda x, z: apply(z.masked_fill(torch.eye(3).bool(), -torch.inf).log_softmax(1).exp(), x),
    lambda x, z: x.relu() - (-x).relu(),
    in_place, sinkhorn, normalised, along_edges,
]  # fmt: skip
FALSE = [
    lambda x, z: apply(z.softmax(2), x),
    lambda x, z: apply(z.softmax(0), x),
    lambda x, z: apply(z.softmax(1), x) * (1 + 2**-20),
    lambda x, z: apply(z.softmax(1), x).relu(),
    lambda x, z: x[:, [0, 1, 1]],
    lambda x, z: x.gather(1, z[:, 0].argmax(-1, keepdim=True).expand(-1, 3)),
    lambda x, z: torch.where(x == 12345.678, 0, x),
    lambda x, z: x.round(),
    lambda x, z: x.long().float(),
    lambda x, z: x + torch.rand(3) - torch.rand(3),
    lambda x, z: x / x.sum() * x.sum(),
    lambda x, z: torch.nn.functional.pad(x, (0, 1), value=1.0),
    lambda x, z: torch.nn.functional.dropout(x, training=True),
    lambda x, z: x if x.sum() < 1e20 else 2 * x,
    lambda x, z: x + torch.inf - torch.inf,
    lambda x, z: x.cumsum(-1),
    lambda x, z: (0 * x).index_put((torch.tensor([0]), torch.tensor([0, 1, 1])), x[0]),
]


@pytest.mark.parametrize("function", TRUE)
def test_true_balances_are_proved(function):
    report = prove_conservation(sample_modules.Formula(function), X)
    assert report.verdict == "proved", report.claims[0].detail
    assert X.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("function", FALSE)
def test_false_balances_are_not_proved_even_without_replays(function, monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert prove_conservation(sample_modules.Formula(function), X).verdict == "unknown"


def test_a_wrong_axis_is_refuted_on_the_real_module():
    module = sample_modules.Formula(FALSE[0])
    (claim,) = prove_conservation(module, X).claims
    assert (claim.verdict, claim.evidence["weights_seed"]) == ("refuted", None)
    x = torch.tensor(claim.evidence["inputs"][0])
    assert abs(module(x).sum() - x.sum()) > 1e-4


def test_a_fault_that_the_present_weights_hide():
    module = sample_modules.Formula(FALSE[0])
    for weight in module.parameters():
        weight.data.zero_()
    (claim,) = prove_conservation(module, X).claims
    assert claim.verdict == "refuted"
    assert claim.evidence["weights_seed"] is not None
    assert not module.layer.weight.any()


def test_unknown_names_the_operation():
    (claim,) = prove_conservation(sample_modules.Formula(lambda x, z: x.sort().values), X).claims
    assert claim.verdict == "unknown"
    assert "sort" in claim.detail


def test_nan_on_empty_containers_is_refuted():
    shared = sample_modules.Formula(lambda x, z: x.sum() * (x / x.sum()).softmax(-1))
    assert prove_conservation(shared, X).verdict == "refuted"


def test_the_articles_architectures_and_ours():
    assert prove_conservation(
        sample_modules.Hydraulic(), FLOW_INPUTS, non_negative=True, rounding="float32"
    )
    assert prove_conservation(sample_modules.Emitter(), torch.eye(2), non_negative=True)
    assert prove_conservation(sample_modules.WrongAxis(), torch.eye(2)).verdict == "refuted"
    inputs = (torch.ones(1, 32), torch.ones(1, 2))
    assert prove_conservation(OperatorModel("ab", 32), inputs, non_negative=True)


def test_other_balances():
    def balance(inputs, outputs):
        return inputs[0].sum(-1) + inputs[1].sum(-1), outputs[0].sum(-1) + outputs[1].sum(-1)

    inputs = (torch.ones(1, 4), torch.ones(1, 1), torch.ones(1, 1))
    assert prove_conservation(sample_modules.Cell(), inputs, balance=balance, non_negative=[0, 1])
    assert prove_conservation(sample_modules.Cell(), inputs).verdict == "refuted"
    report = prove_conservation(sample_modules.Cell(), inputs, balance=balance, non_negative=True)
    assert verdict(report, "non-negativity") == "refuted"
    exchange = sample_modules.Formula(lambda x, z: x + z[:, :1, 0] * torch.tensor([2.0, -1, 0]))
    assert prove_conservation(exchange, X, weights=[1, 2, 5])
    assert not prove_conservation(exchange, X)
    with pytest.raises(InputError, match="shape"):
        prove_conservation(sample_modules.Formula(lambda x, z: x.T), X)


@pytest.mark.parametrize(
    ("function", "holds"), [(in_place, True), (TRUE[2], False), (along_edges, False)]
)
def test_non_negativity_without_replays(function, holds, monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    report = prove_conservation(sample_modules.Formula(function), X, non_negative=True)
    assert verdict(report, "non-negativity") == ("proved" if holds else "unknown")


def test_the_flow_model_at_every_scale():
    model, random = train_flow(), torch.Generator().manual_seed(1)
    report = prove_conservation(model, FLOW_INPUTS, non_negative=True, rounding="float32")
    assert report
    bound = report.claims_of("rounding")[0].evidence["bound"]
    for scale in (1e-3, 1, 1e4, 1e9):
        state, amount, _ = flow_examples(2000, scale, random)
        state[:200, 0] = state[100:300, 1] = 0
        result = model(state, amount).detach()
        assert ((result - transfer(state, amount)) / scale).square().mean() < 4e-4
        for before, after in zip(state.tolist()[::10], result.tolist()[::10]):
            assert abs(sum(map(Fraction, after)) - sum(map(Fraction, before))) <= bound * max(
                before
            )


def test_rounding_is_not_bounded_through_a_cast_or_in_another_format():
    for function in (lambda x, z: x.half().float(), normalised, lambda x, z: x + z[:, 0] - z[:, 0]):
        report = prove_conservation(sample_modules.Formula(function), X, rounding="float32")
        assert [claim.verdict for claim in report.claims] == ["proved", "unknown"]
    assert (
        verdict(prove_conservation(Flow(), FLOW_INPUTS, rounding="float64"), "rounding")
        == "unknown"
    )
    assert (
        verdict(prove_conservation(Flow(), FLOW_INPUTS, rounding="tf32"), "rounding") == "unknown"
    )


def test_from_the_command_line(cli):
    shapes = ["--input", "1,2", "--input", "1,1"]
    assert (
        cli(
            "conserve", DATA / "flow.pt", "--model", f"{sample_modules.__file__}:Hydraulic", *shapes
        ).status
        == 0
    )
    assert cli("conserve", "--model", f"{sample_modules.__file__}:WrongAxis").status == 1
    assert (
        "Did you mean Emitter"
        in cli("conserve", "--model", f"{sample_modules.__file__}:Emiter").err
    )


def test_a_gate_that_is_computed_twice_may_round_two_ways():
    class Gated(torch.nn.Module):
        def __init__(self, order):
            super().__init__()
            self.order = order

        def forward(self, x, votes):
            first = votes.sum(-1, keepdim=True).clamp(0, 1)
            second = self.order(votes).sum(-1, keepdim=True).clamp(0, 1) if self.order else first
            return x * first + x * (1 - second)

    inputs = torch.ones(1, 2), torch.tensor([[1e9, -1e9, 1]])
    twice = Gated(torch.fliplr)
    assert twice(*inputs).sum() != inputs[0].sum()
    assert verdict(prove_conservation(twice, inputs, rounding="float32"), "rounding") == "unknown"
    assert prove_conservation(Gated(None), inputs, rounding="float32")


def test_an_input_that_is_not_a_tensor_is_not_quantified_over():
    class Scaled(torch.nn.Module):
        def forward(self, x, rate):
            return x * (rate + 0.5)

    report = prove_conservation(Scaled(), (X, 0.5), non_negative=True)
    assert report
    assert all(claim.statement.endswith("not tensors stay 0.5") for claim in report.claims)


def test_weights_are_not_rounded_to_the_modules_format():
    mirror = sample_modules.Formula(lambda x, _: x.flip(-1))
    assert prove_conservation(mirror, X, weights=[0.1, 7, 0.1])
    assert not prove_conservation(mirror, X, weights=[1, 1, 1 + 1e-9])


def test_nothing_is_proved_without_a_graph():
    branching = sample_modules.Formula(lambda x, z: x if z.sum() > 0 else x.flip(-1))
    report = prove_conservation(branching, torch.ones(1, 3), non_negative=True, rounding="float32")
    assert [claim.verdict for claim in report.claims] == ["unknown"] * 3


def test_a_negative_output_that_was_seen_refutes():
    report = prove_conservation(
        sample_modules.Formula(lambda x, _: -x), torch.ones(1, 3), non_negative=True
    )
    assert verdict(report, "non-negativity") == "refuted"


def test_infinity_does_not_cancel_and_a_cast_is_not_exact(monkeypatch):
    def cancelling(x, _):
        endless = x + torch.inf
        return x + (endless - endless)

    cast = sample_modules.Formula(lambda x, _: x.double().float())
    assert (
        verdict(prove_conservation(cast, torch.ones(1, 3), rounding="float32"), "rounding")
        == "unknown"
    )
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert (
        prove_conservation(sample_modules.Formula(cancelling), torch.ones(1, 3)).verdict
        == "unknown"
    )


@pytest.mark.parametrize(
    ("function", "any_gates"),
    [
        (lambda x, z: x * (g := z[:, 0].clamp(0, 1)) + x * (1 - g), True),
        (lambda x, z: x * (1 + z[:, 0].clamp(0, 0)), False),
        (
            lambda x, z: (
                x + (a := z[:, 0]).maximum(b := z[:, 1]) - b.maximum(a) + (a + b) - (a + b)
            ),
            False,
        ),
    ],
)
def test_whether_a_balance_holds_for_any_gates(function, any_gates):
    balance, rounding = prove_conservation(
        sample_modules.Formula(function), X, rounding="float32"
    ).claims
    assert (balance.verdict, rounding.verdict) == ("proved", "proved" if any_gates else "unknown")


def test_rounding_is_bounded_for_the_worst_row():
    def one_row_mixes(x, z):
        gate = z[1:, 0].sigmoid()
        return torch.cat([x[:1], x[1:] * gate + x[1:] * (1 - gate)])

    report = prove_conservation(
        sample_modules.Formula(one_row_mixes), X.repeat(2, 1), rounding="float32"
    )
    assert report.claims_of("rounding")[0].evidence["bound"] > 1e-7


def test_non_negativity_through_a_long_chain_of_transfers(monkeypatch):
    def chain(x, z):
        for step in range(6):
            moved = torch.minimum(x, z[:, step % 3].relu())
            x = (x - moved) + moved.roll(1, -1)
        return (z.softmax(1) @ x[..., None])[..., 0]

    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert prove_conservation(sample_modules.Formula(chain), X, non_negative=True)


@pytest.mark.parametrize(
    "factor", [lambda z: 1 + (-z.softmax(1)[:, -1]).relu(), lambda z: (e := z[:, 0].exp()) / e]
)
def test_a_balance_that_needs_the_range_of_a_gate(factor):
    assert prove_conservation(sample_modules.Formula(lambda x, z: x * factor(z.tanh())), X)

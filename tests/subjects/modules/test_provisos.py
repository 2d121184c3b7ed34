"""A claim about a module says what it takes for granted, and covers all that the module returns."""

from dataclasses import dataclass
from typing import NamedTuple

import pytest
import torch
from torch import nn

from symverify import prove_conservation, prove_equivariance

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])
MATRICES = {}


class Forward(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.weight, self.cache = function, nn.Parameter(torch.eye(3)), None
        self.register_buffer("mean", torch.zeros(3))

    def forward(self, x):
        return self.function(self, x)


def cached(module, x):
    if module.cache is None:
        module.cache = module.weight.detach().relu()
    return x @ module.cache


def cached_globally(module, x):
    if module not in MATRICES:
        MATRICES[module] = module.weight.relu()
    return x @ MATRICES[module].to(x)


@pytest.mark.parametrize("function", [cached, cached_globally])
def test_a_cache_of_the_weights_follows_them_or_is_named(function):
    module = Forward(function)
    assert prove_conservation(module, X).verdict == "refuted"
    assert (module.cache, module in MATRICES) == (None, False)
    with torch.no_grad():
        module(X)
    (claim,) = prove_conservation(module, X).claims
    assert claim.verdict == "proved"
    assert claim.statement.endswith(
        f"while {'cache' if function is cached else 'MATRICES'} keeps its present value"
    )


def test_a_buffer_is_named_only_if_it_is_read():
    (claim,) = prove_conservation(Forward(lambda m, x: x - m.mean), X).claims
    assert claim.statement.endswith("keeps the total, while mean keeps its present value")
    (claim,) = prove_conservation(Forward(lambda m, x: x.flip(-1)), X).claims
    assert claim.statement.endswith("keeps the total")


def test_writes_in_place_need_inputs_that_lie_apart():
    class Moves(nn.Module):
        def forward(self, x, rate):
            return x.sub_(rate).add_(rate.roll(1, -1))

    (claim,) = prove_conservation(Moves(), (X, X)).claims
    assert (claim.verdict, "no input shares memory" in claim.statement) == ("proved", True)


@dataclass
class Flux:
    value: torch.Tensor


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [(Flux, "proved"), (lambda x: Flux(-x - 1), "refuted"), (lambda x: x.neg, "unknown")],
)
def test_every_output_counts_towards_non_negativity(extra, verdict):
    report = prove_conservation(Forward(lambda _, x: (x, extra(x))), X, non_negative=True)
    assert [claim.verdict for claim in report.claims] == ["proved", verdict]


def test_a_named_tuple_is_one_input_if_the_forward_takes_one():
    class Batch(NamedTuple):
        state: torch.Tensor
        context: torch.Tensor

    module = Forward(lambda _, batch: batch.state.flip(-1))
    assert prove_conservation(module, Batch(X, X)).verdict == "proved"


def test_tensors_that_share_memory_still_do_in_a_witness():
    module = Forward(lambda m, x: x + m.weight[0] - m.alias[0].roll(1))
    module.alias = module.weight.detach()
    assert prove_conservation(module, X).verdict == "proved"


def test_a_wrapper_in_training_mode_does_not_speak_for_its_parts():
    report = prove_conservation(nn.Sequential(nn.Dropout().eval()), X)
    assert report.verdict == "proved"
    assert report.settings["mode"] == "mixed training and evaluation"


def test_a_claim_about_a_controller_names_the_executor():
    controller = Forward(lambda _, x: (x[:, :, None] * x[:, None]).softmax(1))
    (claim,) = prove_conservation(controller, X).claims
    assert "Forward, followed by the executor," in claim.statement


def test_the_headline_of_a_proof_names_its_provisos():
    module = Forward(lambda m, x: x + m.mean)
    symmetry = prove_equivariance(module, "Sn", inputs=X, acts="items(1) -> items(1)")
    for report in (prove_conservation(module, X), symmetry):
        assert report.verdict == "proved"
        assert "while mean keeps its present value" in report.scope

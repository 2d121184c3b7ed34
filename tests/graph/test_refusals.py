"""What one guard alone keeps out of a graph."""

import pytest
import torch
from sample_modules import Formula
from torch import nn
from torch.fx.experimental import _config

from symverify import prove_conservation
from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.holders import _contents

X = torch.tensor([[1.0, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "sized",
    [
        torch.nonzero,
        torch.unique,
        lambda x: x.masked_select(x > 0),
        lambda x: x.flatten().long().abs().bincount(),
        lambda x: x.flatten().long().abs().repeat_interleave(x.flatten().long().abs()),
    ],
)
def test_a_shape_that_the_values_decide(sized):
    with pytest.raises(Unsupported, match="shape"):
        capture(Formula(lambda x, _: x * len(sized(x))), (X,), Meter())


@pytest.mark.parametrize("asked", [lambda x: x.requires_grad, lambda x: x.grad_fn is not None])
def test_a_forward_that_asks_about_an_inputs_gradients(asked):
    with pytest.raises(Unsupported, match="grad"):
        capture(Formula(lambda x, _: 2 * x if asked(x) else x), (X,), Meter())


@pytest.mark.parametrize(
    "derive", [lambda y, x: torch.autograd.grad(y, x), lambda y, _: y.backward()]
)
def test_a_forward_that_takes_gradients(derive):
    def function(x, _):
        with torch.inference_mode(False), torch.enable_grad():
            leaf = torch.ones(3, requires_grad=True)
            derive(leaf.sum(), leaf)
        return x

    with pytest.raises(Unsupported, match="takes gradients"):
        capture(Formula(function), (X,), Meter())


def test_a_table_that_is_replaced_by_a_larger_one():
    class Growing(nn.Module):
        def __init__(self):
            super().__init__()
            self.seen = {"first": 1}

        def forward(self, x):
            self.seen = self.seen | {len(self.seen): 1}
            return x if len(self.seen) < 1000 else 2 * x

    assert not prove_conservation(Growing(), X)


def test_a_shape_that_torch_is_set_to_guess():
    with (
        _config.patch(meta_nonzero_assume_all_nonzero=True),
        pytest.raises(Unsupported, match="shape"),
    ):
        capture(Formula(lambda x, _: x * len(x.nonzero())), (X,), Meter())


def test_a_change_deep_in_a_generators_state_is_seen():
    generator = torch.Generator().manual_seed(0)
    holder = _contents(generator)
    before = holder.read()
    torch.rand(1, generator=generator)
    assert holder.read() != before

from functools import partial

import numpy as np
import pytest
import torch
from sequence_models import MODELS, WIDTH, MinGru, Tagger, built, cell_of, network_of
from torch import nn

from symverify import InputError
from symverify.errors import Unsupported
from symverify.numerics.formats import FORMATS
from symverify.subjects.sequences.torch_networks import deployed, probe


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bidirectional": True, "head": nn.Linear(2 * WIDTH, 3)}, "depends on later tokens"),
        ({"batch_first": False}, "batch_first"),
        ({"wrap": lambda x: x[:, -1]}, "logits of shape"),
        ({"wrap": lambda x: x.argmax(-1)}, "no logits"),
        ({"wrap": lambda x: x + torch.rand(())}, "other outputs in each call"),
    ],
)
def test_what_is_no_sequence_model(options, cause):
    with pytest.raises(InputError, match=cause):
        network_of(built(partial(Tagger, **options)))


@pytest.mark.parametrize(("last", "expected"), [(torch.sigmoid, 0.5), (lambda x: x - 9, 0)])
def test_one_output_is_held_to_a_threshold(last, expected):
    model = built(partial(Tagger, wrap=lambda x: last(x[..., 0])))
    network, threshold = probe(model, FORMATS["float32"]).network(2)
    cell = cell_of(model)
    ((_, logits),) = cell.steps(cell.first_state(), [1])
    assert threshold == expected == logits[0, 0]
    np.testing.assert_allclose(logits, network.logits(np.array([[1]]))[0], atol=1e-5)


def test_a_step_that_is_not_the_forward():
    class Other(MinGru):
        def forward(self, tokens):
            return -super().forward(tokens)

    with pytest.raises(Unsupported, match="other logits than its step"):
        cell_of(built(Other))


def test_a_slot_behind_a_property_is_put_back():
    class Slotted:
        __slots__ = ("calls",)

    class Hidden(Slotted):
        calls = property(lambda _: [])

    model = built(partial(Tagger, run=lambda own, x: Slotted.calls.__set__(own.held, 1) or x))
    model.held = Hidden()
    network_of(model)
    with pytest.raises(AttributeError):
        Slotted.calls.__get__(model.held)


def test_another_format_leaves_the_users_module_alone():
    model = built(Tagger).train()
    with deployed(model, "bfloat16") as own:
        assert own.first.dtype == torch.bfloat16 and not own.training
    assert model.first.dtype == torch.float32 and model.training
    with pytest.raises(InputError, match="complex"), deployed(built(MODELS["lru"]), "float64"):
        pass

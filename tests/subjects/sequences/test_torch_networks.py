from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sequence_models import MODELS, WIDTH, MinGru, Tagger, built, cell_of, network_of
from torch import nn

from symverify import InputError
from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.sequences.layers import WrittenOut
from symverify.numerics.formats import FORMATS
from symverify.numerics.precision import float32_products
from symverify.subjects.sequences.reader import read_question
from symverify.subjects.sequences.settings import RecurrentSettings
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


def test_recurrent_layers_round_as_their_own_flag_says(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "rnn", SimpleNamespace(fp32_precision="bf16"))
    with read_question(built(Tagger), None, RecurrentSettings(kind="recurrent"), Meter()) as asked:
        assert asked.network.form.name == "bfloat16"
    assert float32_products(nn.Conv1d(1, 1, 1)) == "float32"


@pytest.mark.parametrize("layer", [nn.LSTM, partial(nn.Conv1d, kernel_size=1)])
def test_layers_on_a_gpu_run_in_tf32_by_default(layer, monkeypatch):
    model = nn.Sequential(layer(1, 1))
    assert float32_products(model) == "float32"
    monkeypatch.setattr(nn.Parameter, "is_cuda", True, raising=False)
    assert float32_products(model) == "tf32"
    assert float32_products(nn.Linear(1, 1)) == "float32"


@pytest.mark.parametrize("limit", [500, 5e2, np.int64(500)])
def test_a_length_is_seen_however_it_is_written(limit):
    model = built(partial(Tagger, wrap=lambda x: -x if x.shape[1] > limit else x))
    assert 500 in network_of(model).numbers


def test_a_function_that_is_named_like_a_kernel_is_left_alone():
    def gru_cell(given):
        if torch.overrides.has_torch_function((given,)):
            return torch.overrides.handle_torch_function(gru_cell, (given,), given)
        return given + 1

    with WrittenOut():
        assert gru_cell(torch.zeros(1)) == 1

from functools import partial

import pytest
import torch
from safetensors.torch import load_file
from sequence_models import PARITY, Looped, OneHot, Tagger, mlp
from torch import nn

import symverify
from symverify.errors import OutOfBudget
from symverify.subjects.sequences.repair import mending

ASKED = {"kind": "recurrent", "machine": PARITY}
MODELS = {
    "RNN": partial(Tagger, "RNN"),
    "stacked GRU": partial(Tagger, "GRU", num_layers=2),
    "stacked LSTM": partial(Tagger, "LSTM", num_layers=2),
    "learned start": partial(
        Tagger, run=lambda own, x: own.rnn(x, own.first.expand(1, len(x), -1).contiguous())[0]
    ),
    "MLP head": lambda: Tagger(head=mlp(nn.ReLU())),
    "one output": lambda: Tagger(head=nn.Linear(4, 1)),
    "one-hot": partial(OneHot, partial(nn.functional.one_hot, num_classes=2)),
    **{cell: partial(Looped, cell) for cell in ("RNNCell", "GRUCell", "LSTMCell")},
}


@pytest.fixture(autouse=True)
def training_fails(monkeypatch):
    monkeypatch.setattr(mending, "fine_tune", lambda *_, **__: iter(()))
    torch.manual_seed(0)


@pytest.mark.parametrize("name", MODELS)
def test_the_machine_is_written_in(name):
    model = MODELS[name]()
    assert not symverify.is_proved(model, **ASKED)
    done = symverify.repair(model, **ASKED)
    assert "written directly" in done.report.repair.way
    tokens = torch.randint(2, (4, 200))
    logits = done.repaired(tokens)
    labels = logits.argmax(-1) if logits.shape[-1] > 1 else (logits[..., 0] > 0).long()
    assert torch.equal(labels, tokens.cumsum(1) % 2)


def test_a_network_that_is_too_narrow_is_told_the_width():
    thirds = {"start": 0, "next": [[0, 1], [1, 2], [2, 0]], "output": [0, 1, 2]}
    with pytest.raises(OutOfBudget, match="a width of 6, and the network has 4"):
        symverify.repair(Tagger(), kind="recurrent", machine=thirds)


def test_the_saved_weights_are_those_that_are_checked(cli):
    symverify.repair(model := Tagger(), "a.safetensors", **ASKED).report.save("a.json")
    assert cli("check", "a.json").status == 0
    model.load_state_dict(load_file("a.safetensors"))
    assert symverify.is_proved(model, **ASKED)

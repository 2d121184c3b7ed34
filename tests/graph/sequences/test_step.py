from functools import partial

import pytest
import torch
import torch.nn.functional as F
from sequence_models import WIDTH, MinGru, Tagger, Written, built
from torch import nn

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.sequences.layers import WrittenOut
from symverify.graph.sequences.step import capture_step


def _kept(own, x):
    found, own.kept = own.rnn(x, getattr(own, "kept", None))
    return found


def _chunks(own, x):
    return torch.cat([own.rnn(part)[0] for part in x.split(3, 1)], 1)


def _smoothed(own, x):
    return own.rnn(F.conv1d(F.pad(x.mT, (1, 0)), torch.ones(WIDTH, WIDTH, 2)).mT)[0]


def _clamped(own, x):
    ends = [{"min": own.first[0]} if i < 2 else {"max": own.first[0]} for i in range(x.shape[1])]
    return own.rnn(torch.stack([row.clamp(**end) for row, end in zip(x.unbind(1), ends)], 1))[0]


NOT_STEPS = {
    "position": lambda own, x: own.rnn(x + 1e-9 * torch.arange(x.shape[1])[:, None])[0],
    "length": lambda own, x: own.rnn(x)[0] * (1 + 1e-9 * x.shape[1]),
    "other words": lambda own, x: own.rnn(x + 1e-9 * x.roll(1, 0))[0],
    "batch size": lambda own, x: own.rnn(x)[0] * len(x),
    "running sum": lambda own, x: own.rnn(x)[0].cumsum(1),
    "first token": lambda own, x: own.rnn(x)[0] + x[:, :1],
    "last state": lambda own, x: own.rnn(x, own.rnn(x)[1])[0],
    "shifted": lambda own, x: own.rnn(F.pad(x, (0, 0, 1, -1)))[0] + F.pad(x, (0, 0, 1, -1)),
    "chunks": _chunks,
    "earlier calls": _kept,
    "convolution": _smoothed,
    "another bound": _clamped,
    "noise": lambda own, x: own.rnn(x + 1e-9 * torch.randn_like(x))[0],
    "bits": lambda own, x: own.rnn(x.view(torch.cfloat).conj().view(torch.float32))[0],
}


@pytest.mark.parametrize("name", NOT_STEPS)
def test_whatever_else_passes_between_tokens_or_words_is_refused(name):
    with pytest.raises(Unsupported):
        capture_step(built(partial(Tagger, run=NOT_STEPS[name])), torch.device("cpu"), Meter())


class Counting(MinGru):
    def start(self, batch):
        self.place = 0
        return super().start(batch)

    def step(self, state, token):
        self.place += 1
        return super().step(state / self.place, token)


class Late(Written):
    def forward(self, tokens):
        return super().forward(tokens) * (1 + (torch.arange(tokens.shape[1]) > 2)[:, None])


@pytest.mark.parametrize("model", [Counting, Late])
def test_a_loop_that_changes_as_it_goes_is_no_step(model):
    with pytest.raises(Unsupported):
        capture_step(built(model), torch.device("cpu"), Meter())


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    "layer",
    [
        partial(nn.Conv1d, 4, 6, 3, stride=2, padding=2, groups=2),
        partial(nn.Conv1d, 4, 4, 2, dilation=3, padding="same", bias=False),
        partial(nn.Conv1d, 4, 8, 3, padding="valid", groups=4),
        partial(nn.BatchNorm1d, 4, affine=False),
        partial(nn.GroupNorm, 2, 4),
        partial(nn.GLU, 1),
    ],
)
def test_a_layer_written_out_is_the_layer(layer):
    layer, given = built(layer), torch.arange(72.0).view(2, 4, 9).sin()
    with WrittenOut():
        found = layer(given)
    torch.testing.assert_close(found, layer(given))

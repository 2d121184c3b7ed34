from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sequence_models import ACTIVATIONS, MODELS, WIDTH, Tagger, built, cell_of, network_of
from torch import nn

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.subjects.sequences.enclosures import Encloser, start_of
from symverify.subjects.sequences.words import as_ellipsoids

WORD = [0, 1, 1, 0, 1]


def enclosed(cell):
    forms = start_of(cell)
    for token in WORD:
        ((forms, logits),) = Encloser(cell.form).steps(cell, as_ellipsoids(forms), [token])
        yield logits.ends


def assert_enclosed(model, dtype="float32", widest=0.02):
    network = network_of(model, dtype)
    cell, real = network.cell(Meter()), network.logits(np.array([WORD]))[0]
    for (low, high), logits in zip(enclosed(cell), real):
        assert (low <= logits).all() and (logits <= high).all() and (high - low).max() < widest


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("name", [name for name in MODELS if "softmax" not in name])
def test_real_logits_lie_in_the_enclosures(name):
    assert_enclosed(built(MODELS[name]))


@pytest.mark.parametrize(("dtype", "widest"), [("float64", 1e-10), ("float16", 1), ("bfloat16", 9)])
def test_other_formats(dtype, widest):
    assert_enclosed(built(MODELS["lstm"]).to(getattr(torch, dtype)), dtype, widest)


class Each(nn.Module):
    def __init__(self, functions):
        super().__init__()
        self.functions, self.held = (
            functions,
            nn.ModuleList(x for x in functions if hasattr(x, "eval")),
        )

    def forward(self, x):
        return torch.cat(
            [function(scale * x) for function in self.functions for scale in (1, 9)], -1
        )


def _as_complex(x):
    return torch.complex(x, x.flip(-1) + 0.5)


def _overwritten(x):
    found = _as_complex(x)
    found[..., 1] = 2j * found[..., 3]
    return found.real


def _scaled_product(x):
    rows = x.flatten(0, 1)
    return torch.addmm(rows, rows, torch.eye(WIDTH), beta=0.5, alpha=2).view(x.shape)


def test_every_formula_holds_its_kernel():
    others = [
        lambda x: F.softplus(x, 2, 1),
        lambda x: F.softplus(x, threshold=100),
        lambda x: (_as_complex(x) / _as_complex(x.cos())).imag,
        lambda x: (_as_complex(x) / 3).abs(),
        lambda x: F.layer_norm(x + 10, [WIDTH]),
        _scaled_product,
        _overwritten,
        lambda x: (_as_complex(x) ** 2).sgn().real,
        lambda x: F.normalize(F.pad(_as_complex(x), (2, -1), value=0.5), dim=-1).imag,
        lambda x: x.sigmoid() ** x.cos() + 2**x + x.exp() ** 0.3,
        lambda x: torch.logaddexp(x, x.flip(-1)) * x.sign(),
        lambda x: x.scatter_add(-1, torch.tensor([2, 0, 2, 2]).expand(x.shape), x.cos()),
        lambda x: _as_complex(x).scatter_add(-1, torch.ones(x.shape).long(), 1j * x).imag,
    ]
    functions = [own() for own in ACTIVATIONS] + others
    assert_enclosed(built(lambda: Tagger("RNN", head=Each(functions))), widest=0.1)


def test_a_softplus_that_overflows_has_no_enclosure():
    model = built(partial(Tagger, wrap=lambda x: F.softplus(x + 95, threshold=200)))
    assert model(torch.tensor([WORD])).isinf().all()
    assert np.isnan(next(enclosed(cell_of(model)))).all()


@pytest.mark.parametrize("name", ["log softmax", "softmax in a dict"])
def test_a_last_softmax_leaves_only_the_order(name):
    soft, plain = (next(enclosed(cell_of(built(make)))) for make in (MODELS[name], Tagger))
    assert (soft[0] < plain[0]).all() and (plain[1] < soft[1]).all()
    np.testing.assert_allclose(soft, plain, atol=1e-4)


def test_a_softmax_of_one_logit_is_one():
    model = built(partial(Tagger, wrap=lambda x: x[..., :1].softmax(-1)))
    np.testing.assert_allclose(next(enclosed(cell_of(model)))[0], [[0.5, 1]], atol=1e-4)


@pytest.mark.parametrize(
    "run",
    [
        lambda own, x: F.one_hot(own.rnn(x)[0].argmax(-1), WIDTH).float(),
        lambda own, x: own.rnn(F.one_hot((x.tanh() * 1e-9 + 1).argmax(-1), WIDTH).float())[0],
        lambda own, x: own.rnn(x + (x.tanh() > 0).max(-1, keepdim=True).values)[0],
    ],
    ids=["by the state", "by rounding", "a value and not a place"],
)
def test_hard_choices_that_are_not_known(run):
    with pytest.raises(Unsupported):
        cell_of(built(partial(Tagger, run=run)))

"""Masks, broadcasts and interpolation as public models use them, against eager runs."""

import pytest
import torch
import torch.nn.functional as F
from forging import document
from planted.symmetries import FAMILIES, is_seen_to_break, overwritten, stack_of

from symverify.checker.recheck import recheck
from symverify.graph.stepping.layers import _phase_weights


def updated(x, where, function):
    return overwritten(x, where, function(x[where]))


def every(x):
    return torch.ones(x.shape[:2], dtype=torch.bool)


def scaled(matrix, x):
    return (matrix * x[..., :1].expand(-1, -1, x.shape[1])) @ x


def with_loops(x, edges, loop_weights):
    both = torch.cat([edges, torch.arange(len(x)).repeat(2, 1)], 1)
    weights = torch.cat([x[edges[0], 0], loop_weights])
    weights = updated(weights, both[0] == both[1], lambda w: w - 1)
    return x.index_add(0, both[1], weights[:, None] * x[both[0]])


def upsampled(x, factors):
    return F.max_pool2d(F.interpolate(x, scale_factor=factors, mode="bilinear"), factors)


KEEPING = [
    ("set", lambda x, p, _: x[every(x)].view_as(x)),
    ("set", lambda x, p, _: scaled(torch.eye(x.shape[1]), x)),
    ("set", lambda x, p, _: updated(x, x > 0, lambda y: (y - 1) * y.sin())),
    ("set", lambda x, p, _: updated(x, x > 1e9, lambda y: y - 1)),
    ("set", lambda x, p, _: updated(x, x[..., 0] > 0, lambda y: y * p.b + p.b[0])),
    ("set", lambda x, p, _: overwritten(x, x[..., 0] > 0, p.b)),
    ("graph", lambda x, p, e: with_loops(x, e, x.new_ones(len(x)))),
    ("grid", lambda x, p, _: upsampled(x, 2)),
    ("grid", lambda x, p, _: upsampled(x, 3)),
]
BREAKING = [
    ("set", lambda x, p, _: x + x[every(x).triu()].mean(0)),
    ("set", lambda x, p, _: scaled(torch.eye(x.shape[1]).roll(1, 0), x)),
    ("set", lambda x, p, _: updated(x, x > 0, lambda y: y + y.cumsum(0))),
    ("set", lambda x, p, _: updated(x, x > 0, lambda y: y + torch.arange(len(y)))),
    ("set", lambda x, p, _: updated(x, x > 0, lambda y: y + y[:1])),
    ("set", lambda x, p, _: overwritten(x, x > 0, 2 * x.flip(1)[x.flip(1) > 0])),
    ("graph", lambda x, p, e: with_loops(x, e, torch.arange(len(x)).to(x))),
    ("grid", lambda x, p, _: upsampled(x, (2, 3))),
    ("grid", lambda x, p, _: F.interpolate(x, scale_factor=2, mode="bilinear")[..., ::2, ::2]),
    ("ring", lambda x, p, _: F.avg_pool1d(F.interpolate(x, scale_factor=2, mode="linear"), 2)),
]


@pytest.mark.parametrize(("name", "layer"), KEEPING)
def test_an_idiom_that_keeps_the_symmetry_is_proved(name, layer):
    torch.manual_seed(0)
    module, report = stack_of(name, [layer])
    assert not is_seen_to_break(module, FAMILIES[name], 5)
    assert report, report.claims[0].detail
    assert recheck(document(report)).status == 0


@pytest.mark.parametrize(("name", "layer"), BREAKING)
def test_one_that_breaks_it_is_refuted(name, layer):
    torch.manual_seed(0)
    module, report = stack_of(name, [layer])
    assert is_seen_to_break(module, FAMILIES[name], 5)
    assert report.verdict == "refuted", report.claims[0].detail


@pytest.mark.parametrize("factor", [1, 2, 3, 4])
def test_the_weights_of_an_interpolation_are_torchs(factor):
    x = torch.tensor([[[3.0, -1, 7, 20]]], dtype=torch.float64)
    neighbours = F.pad(x, (1, 1), mode="replicate").unfold(-1, 3, 1)
    ours = (neighbours @ _phase_weights(factor).T / (2 * factor)).flatten(2)
    assert torch.allclose(ours, F.interpolate(x, scale_factor=factor, mode="linear"))

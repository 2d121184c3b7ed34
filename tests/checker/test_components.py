"""Code on single components and weighted means, against eager runs, and forgeries of snapped roots."""

import math

import pytest
import torch
from forging import document
from pipelines import claims_about, harmonics
from torch import nn

from symverify import InputError, prove_equivariance
from symverify.checker.recheck import recheck

VECTORS = "vector(1) -> vector(1)"


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def proof(function, acts=VECTORS, shapes=((4, 3),), group="O(3)"):
    torch.manual_seed(0)
    inputs = tuple(map(torch.randn, shapes))
    return prove_equivariance(Function(function), group, inputs=inputs, acts=acts)


def test_every_action_that_a_random_pipeline_is_given_is_borne_out():
    claims = [(seed, *claim) for seed in range(20) for claim in claims_about(seed)]
    assert not [claim for claim in claims if not claim[2]]
    assert sum(bool(moves.legs) for _, moves, _ in claims) > 40


def scattered_mean(x, w):
    groups = (w[0, :, 0] > 0).long()
    moments, masses = (
        own.new_zeros(2, 2, own.shape[2]).index_add(1, groups, own) for own in (w * x, w)
    )
    return (moments / masses)[:, groups]


def centring(mean):
    shapes = (2, 5, 3), (2, 5, 1)
    return proof(lambda x, w: x - mean(x, w), "point(2), fixed -> vector(2)", shapes, "E(3)")


@pytest.mark.parametrize(
    "mean",
    [
        lambda x, w: (w * x).sum(1, keepdim=True) / w.sum(1, keepdim=True),
        lambda x, w: ((x * w).mean(1) / w[..., 0].mean(1)[:, None])[:, None],
        lambda x, w: (w / w.sum(1, keepdim=True) * x).sum(1, keepdim=True),
        lambda x, w: w.mT @ x / w.sum(1, keepdim=True),
        lambda x, w: (w.softmax(1) * x).sum(1, keepdim=True),
        lambda x, w: (w @ w.mT - torch.cdist(x, x)).softmax(-1) @ x,
        scattered_mean,
    ],
)
def test_a_weighted_mean_of_points_is_a_point(mean):
    report = centring(mean)
    assert report, report.claims[-1].detail
    assert recheck(document(report)).status == 0


@pytest.mark.parametrize(
    "mean",
    [
        lambda x, w: (w * x).sum(1, keepdim=True) / (w.sum(1, keepdim=True) + 1e-8),
        lambda x, w: (w * x).sum(1, keepdim=True) / w.sum(1, keepdim=True).flip(0),
        lambda x, w: (w * x).sum(1, keepdim=True) / w.sum(),
        lambda x, w: (w @ w.mT).softmax(1) @ x,
    ],
)
def test_weights_that_do_not_sum_to_one_are_refuted(mean):
    assert centring(mean).verdict == "refuted"


def test_two_ways_to_rank_may_break_a_tie_differently():
    def chosen(x, scores):
        first = scores.argmax(0, keepdim=True).float()
        second = scores.topk(1, 0).indices.float()
        return torch.stack([x[:, 0] * first, x[:, 1] * first, x[:, 2] * second], 1)

    assert not proof(chosen, "vector(1), fixed -> vector(1)", ((4, 3), (40,)))


def test_a_huge_entry_does_not_snap_the_others_away():
    bias = torch.tensor([-1e9, 1, 2, 3])
    acts = "irreps(1, 0e+1o) -> irreps(1, 0e+1o)"
    assert proof(lambda x: x + bias, acts, ((2, 4),)).verdict == "refuted"
    acts = "items(0) -> items(0)"
    mask = torch.tensor([[-1e9, 1], [-1e9, 2]])
    assert proof(lambda x: x + mask, acts, ((2, 2),), "Sn").verdict == "refuted"


def test_what_a_module_magnifies_is_not_snapped_away():
    scales = torch.tensor([1, 1, 1 + 2.0**-22])
    assert proof(lambda x: x * scales).claims_of("snap")
    assert proof(lambda x: (x * scales - x) * 2**22).verdict == "unknown"


def test_vectors_that_start_at_zero():
    def message(x, w, edges):
        state = x.new_zeros(4, 3)
        return x + w * state[(edges > 0).long()] + w.tanh() * state

    assert proof(message, "vector(1), fixed, fixed -> vector(1)", ((4, 3), (4, 3), (4,)))


@pytest.mark.parametrize("start", [lambda x: x[:, :1], lambda _: torch.tensor([0.3, 0.7, 0.9])])
def test_repeated_squaring_is_not_written_out(start):
    def squared(x):
        value = start(x) * (1 + 0 * x[:, :1]) / 8
        for _ in range(40):
            value = value * value
        return x * value

    assert not proof(squared)


def test_no_irreps_at_all():
    with pytest.raises(InputError, match="no entries"):
        proof(lambda x: x, "irreps(1, 0x0e) -> irreps(1, 0x0e)", ((2, 0),))


def normalised_harmonics(x):
    a, b, c = x.unbind(1)
    mixed, polar = math.sqrt(15 / math.pi) / 2, math.sqrt(5 / math.pi) / 4
    parts = [mixed * a * c, mixed * a * b, polar * (2 * b * b - a * a - c * c), mixed * b * c]
    return torch.stack([*parts, mixed / 2 * (c * c - a * a)], 1)


def snapped(function=lambda x: torch.stack(harmonics(*x.unbind(1)), 1)):
    report = document(proof(function, "vector(1) -> irreps(1, 2e)"))
    details = (detail for _, _, detail in report["graphs"][0]["steps"])
    return report, [detail for detail in details if "stored" in detail]


def test_harmonics_with_a_factor_of_pi():
    report, constants = snapped(normalised_harmonics)
    assert recheck(report).status == 0
    assert 0 < report["claims"][0]["theorem"]["distance"] < 1e-15
    for detail in constants:
        detail["values"] = [value.replace("/1.77", "/1.78") for value in detail["values"]]
    assert recheck(report).status == 1


@pytest.mark.parametrize(
    "forge",
    [
        lambda detail: detail.pop("stored"),
        lambda detail: detail.update(stored=[1.001 * detail["stored"][0]]),
        lambda detail: detail.update(stored=[-detail["stored"][0]]),
        lambda detail: detail.update(stored=[0]),
        lambda detail: detail.update(stored=2 * detail["stored"]),
        lambda detail: detail.update(values=detail["stored"]),
        lambda detail: detail.update(values=["1e999999999"]),
        lambda detail: detail.update(values=["sqrt(3/0)"]),
        lambda detail: detail.update(values=["sqrt(2/1)"], stored=[math.sqrt(2)]),
        lambda detail: detail.update(weight=True),
    ],
)
def test_a_forged_root_is_rejected(forge):
    report, constants = snapped()
    assert recheck(report).status == 0
    forge(constants[0])
    assert recheck(report).status == 1


def test_a_snap_cannot_be_left_out():
    report, _ = snapped()
    del report["claims"][0]
    assert recheck(report).status == 1
    report["claims"][0]["theorem"]["snapped"] = False
    assert recheck(report).status == 1

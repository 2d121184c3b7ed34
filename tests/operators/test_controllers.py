"""Controllers as people write them."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import S3, matrices, verdict
from torch import nn

import symverify
from symverify import InputError, OutOfBudget, verify

PAIR = [[1, 2, 0], [1, 0, 2]]


def product(m, x):
    return (m @ x[..., None])[..., 0]


class Stepper(nn.Module):
    """Looks up logits by number, and applies their softmax with `step`."""

    def __init__(self, step=product):
        super().__init__()
        self.logits, self.step = nn.Parameter(12 * torch.tensor(matrices(PAIR))), step

    def forward(self, state, command):
        return self.step(self.logits[command].softmax(1), state)


class OneHot(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(2, 9, bias=False)
        self.layer.weight.data = 12 * torch.tensor(matrices(PAIR)).flatten(1).T

    def forward(self, action, x):
        return (x[:, None] @ (self.layer(action).view(-1, 3, 3) / 0.5).softmax(1).mT)[:, 0]


class Table(nn.Module):
    def __init__(self, finish=lambda module, logits: logits.softmax(1)):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(12 * torch.tensor(matrices(S3)).flatten(1))
        self.finish, self.calls = finish, 0
        self.register_buffer("heat", torch.ones(()))

    def forward(self, command):
        return self.finish(self, self.table(command).view(-1, 3, 3))


def images(report):
    return [operator.images for operator in report.operators]


@pytest.mark.parametrize(
    "module",
    [
        Stepper(),
        Stepper(lambda m, x: torch.einsum("bij,bj->bi", m, x)),
        Stepper(lambda m, x: (m * x[:, None]).sum(-1)),
        Stepper(lambda m, x: x.gather(1, m.argmax(2))),
        OneHot(),
        (Stepper(lambda m, x: m @ x), (torch.ones(1, 3, 5), torch.tensor([0]))),
    ],
)
def test_a_forward_that_returns_the_next_state(module):
    if isinstance(module, Stepper) and "gather" in module.step.__code__.co_names:
        module = module, (torch.ones(1, 3), torch.tensor([0]))
    report = verify(module, depth=100)
    assert (report.verdict, images(report)) == ("proved", PAIR)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda m, x: product(m, x).clamp(max=1e30), "clamp"),
        (lambda m, x: product(m, x) + 1e-30, "is added"),
        (lambda m, x: product(m, x) * (x.sum(-1, keepdim=True) < 1e30), "comparison"),
        (lambda m, x: product(m, x) + 0 * x * x, "product"),
        (lambda m, x: product(m, x).long().float(), "applied to it"),
    ],
)
def test_a_forward_that_is_not_linear_says_where(step, cause):
    line = step.__code__.co_firstlineno
    with pytest.raises(InputError, match=rf"not linear.*({cause}.*py:{line}|py:{line}.*{cause})"):
        verify(Stepper(step))


def test_states_and_features_must_stay_apart():
    with pytest.raises(InputError, match="mixes different states"):
        verify(Stepper(lambda m, x: product(m, x) + 1e-9 * (x - x.roll(1, 0))))
    examples = torch.ones(1, 3, 2), torch.tensor([0])
    with pytest.raises(InputError, match="mixes different states"):
        verify((Stepper(lambda m, x: (m @ x).flip(2)), examples))
    with pytest.raises(InputError, match="different features"):
        verify((Stepper(lambda m, x: m @ x * torch.tensor([1, 1.001])), examples))


@pytest.mark.parametrize(
    "step",
    [lambda m, x: product(m, x) + 1e5 * x - 1e5 * x, lambda m, x: product(m.half(), x.half())],
)
def test_no_depth_is_proved_for_arithmetic_that_is_not_one_product(step):
    loose = {"mass_tolerance": 0.01, "snap_tolerance": 0.1}
    report = verify(Stepper(step), **loose)
    assert (report.verdict, report.safe_depth) == ("proved", None)
    assert "no depth was proved" in report.scope
    assert verdict(verify(Stepper(step), depth=1, **loose), "drift") == "unknown"
    assert verdict(verify(Stepper(step), kind="stochastic", depth=1), "drift") == "unknown"


def test_a_forward_fixes_its_own_orientation_and_may_be_robust():
    with pytest.raises(InputError, match="no effect"):
        verify(Stepper(), orientation="row")
    assert verdict(verify(OneHot(), command_noise=0.4), "robustness") == "proved"
    (claim,) = verify(OneHot(), command_noise=0.6).claims_of("robustness")
    assert claim.verdict == "refuted"
    moved = OneHot()(torch.tensor([claim.evidence["vector"]] * 3), torch.eye(3))
    assert moved.argmax(1).tolist() == claim.evidence["images"]


def test_sizes_are_never_guessed():
    with pytest.raises(InputError, match="several shapes"):
        verify(Stepper(lambda m, x: x.flip(-1) * m.sum((1, 2))[:, None] / 3))
    with pytest.raises(InputError, match=r"cannot tell what.*a tuple"):
        verify(Stepper(lambda m, x: (product(m, x), m)))


def counted(module, logits):
    module.calls += 1
    return (logits / (1 + module.calls // 1000)).softmax(1)


def cooled(module, logits):
    module.heat = module.heat * 1.000001
    return (logits / module.heat).softmax(1)


def warmed_up(module, logits):
    first, module.calls = module.calls == 0, 1
    return logits.softmax(1) if first else logits.softmax(1).flip(0)


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        (lambda _, logits: F.gumbel_softmax(logits, hard=True, dim=1), "random"),
        (lambda _, logits: (logits * (torch.rand(()).item() < 0.999)).softmax(1), "random"),
        (lambda _, logits: (logits * (random.random() < 0.999)).softmax(1), "random"),
        (lambda _, logits: (logits * (np.random.rand() < 0.999)).softmax(1), "random"),
        (counted, "changes calls"),
        (cooled, "depend on heat"),
        (warmed_up, "first call"),
    ],
)
def test_operators_that_differ_between_calls_are_refused(finish, cause):
    with pytest.raises(InputError, match=cause):
        verify(module := Table(finish), "S3")
    assert (module.calls, module.heat, module.training) == (0, 1, True)


def test_python_may_read_what_is_the_same_on_every_call():
    def finish(_, logits):
        chosen = torch.from_numpy(logits.numpy().argmax(1))
        return F.one_hot(chosen).mT.float() if logits.max() > 1 else logits

    assert verify(Table(finish), "S3")


def test_hooks_on_our_own_containers_count():
    model, executor = symverify.train("S3").model, symverify.export(S3)
    for module in (model, executor):
        assert images(verify(module)) == S3
        module.register_forward_hook(lambda _, __, state: state.roll(1, -1))
        assert images(verify(module)) == [[2, 1, 0], [1, 0, 2]]


def test_what_cannot_be_seen_into_is_unknown():
    steps = (step for step in range(10**6))
    with pytest.raises(OutOfBudget, match="generator"):
        verify(Table(lambda _, logits: logits.softmax(1) * (next(steps) < 1000)))


def test_equivariance_takes_no_module_but_a_plain_layer():
    class Causal(nn.Linear):
        def forward(self, x):
            return F.linear(x, self.weight.tril())

    causal, hooked, plain = Causal(3, 3, False), nn.Linear(3, 3, False), nn.Linear(3, 3, False)
    hooked.register_forward_hook(lambda _, __, y: y.cumsum(-1))
    for layer in (causal, hooked, plain):
        nn.init.ones_(layer.weight)
    assert symverify.prove_equivariance(plain, S3)
    for layer in (causal, hooked, nn.Sequential(plain, nn.ReLU())):
        with pytest.raises(InputError, match="forward"):
            symverify.prove_equivariance(layer, S3)


def test_rows_of_numbers_are_not_taken_for_one_hot_commands():
    class Pairs(nn.Module):
        def forward(self, pairs):
            return torch.eye(3).expand(len(pairs), 3, 3)

    assert verify((Pairs(), (torch.tensor([[0, 1]]),)))
    with pytest.raises(InputError, match="neither whole numbers nor one-hot"):
        verify((Pairs(), (torch.tensor([[0, 2]]),)))

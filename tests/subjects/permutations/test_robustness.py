from contextlib import ExitStack
from fractions import Fraction

import numpy as np
import pytest
import sample_modules
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, S3, S4, matrices, verdict

import symverify
from symverify import OperatorModel, train, verify
from symverify.operators.operator_set import Network
from symverify.subjects.permutations.robustness import prove as robustness
from symverify.subjects.permutations.robustness.relu_bounds import lower_bounds

MLP = {"operators": DATA / "s3.pt", "controller": "mlp"}
ARTICLE = {"controller": "mlp"}


@given(st.integers(0, 10**6), st.sampled_from([0, 1e-3, 1]), st.integers(1, 4))
def test_linear_bounds_hold_in_exact_arithmetic(seed, radius, depth):
    random = np.random.default_rng(seed)
    layers = [(random.normal(size=(4, 4)), random.normal(size=4)) for _ in range(depth)]
    centre, exact = random.normal(size=(1, 4)), np.vectorize(Fraction, [object])
    bounds = lower_bounds(layers, centre - radius, centre + radius)[0][0]
    for corner in random.choice([-1, 0, 1], (8, 4)):
        values = exact(centre[0] + radius * corner)
        for index, (weight, bias) in enumerate(layers):
            values = exact(weight) @ (np.maximum(values, 0) if index else values) + exact(bias)
        assert (values >= exact(bounds)).all()
        assert radius or (values - exact(bounds) < 1e-9).all()


def test_noisy_commands_on_the_articles_s4():
    (claim,) = verify(DATA / "s4.pt", command_noise=0.32, **ARTICLE).claims_of("robustness")
    assert claim.verdict == "proved"
    assert all(
        0.98 * r["broken"] <= r["proved"] < r["broken"] for r in claim.evidence["radii"].values()
    )
    (module := sample_modules.Emitter(3, 4, width=128)).load_state_dict(torch.load(DATA / "s4.pt"))
    (claim,) = verify(module, command_noise=0.352).claims_of("robustness")
    assert claim.verdict == "refuted"
    vector, command = (
        torch.tensor(claim.evidence["vector"]),
        int(claim.evidence["operator"][2:]) - 1,
    )
    assert (vector - torch.eye(3)[command]).abs().max() <= 0.352
    assert module(vector)[0].argmax(0).tolist() == claim.evidence["images"] != S4[command]


def test_a_narrow_planted_fault_is_never_proved():
    trained, model = train("S3").model, OperatorModel(["s1", "s2"], 3, (68, 65))
    old, new = (list(part.controller.parameters()) for part in (trained, model))
    with torch.no_grad():
        for source, target in zip(old, new):
            target.zero_()[tuple(map(slice, source.shape))] = source
        # A spike of radius 1e-4 around the command [1.05, 0.03].
        new[0][64:] = torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
        new[1][64:] = torch.tensor([-1.05, 1.05, -0.03, 0.03])
        new[2][64, 64:], new[3][64], new[4][0, 64] = -1, 1e-4, 1e7
    assert verify(trained, command_noise=0.1)
    assert verify(model, command_noise=0.04)
    assert verdict(verify(model, command_noise=0.1), "robustness") == "refuted"


def test_robustness_needs_a_plain_stack():
    (module := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    module.controller[1] = torch.nn.LeakyReLU(1e-6)
    for operators in (module, S3, train("S3", constraint="sinkhorn").model):
        assert verdict(verify(operators, command_noise=0.01), "robustness") == "unknown"


def test_our_own_modules_are_read_as_they_are_now():
    model = train("S3").model
    assert verify(model.controller, "S3", command_noise=np.float32(0.1), depth=np.int64(5))
    model.controller.layers[1] = torch.nn.LeakyReLU(1e-6)
    for altered in (model, model.controller):
        assert verdict(verify(altered, command_noise=0.1), "robustness") == "unknown"


def test_branching_that_is_cut_short(monkeypatch):
    monkeypatch.setattr(robustness, "_CLAIM_WORK", 0)
    assert verdict(verify(**MLP, command_noise=0.1), "robustness") == "unknown"
    assert verdict(verify(**MLP, command_noise=0.1, snap_tolerance=0), "robustness") == "unknown"


def test_a_noisy_command_must_fail_in_torch_too(monkeypatch):
    def unmoved(_, inputs):
        return torch.tensor(matrices(S3))[inputs[0].argmax(-1)]

    monkeypatch.setattr("symverify.operators.networks.call", unmoved)
    assert verdict(verify(**MLP, command_noise=0.49), "robustness") != "refuted"


@pytest.mark.parametrize("alteration", ["hook", "shared hook", "forward", "own class"])
def test_robustness_is_about_what_the_module_computes(alteration):
    def amplified(command):
        return command + 1e4 * (command - command.round())

    model = symverify.train("S3").model
    if alteration == "own class":
        (model := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    altered = model if alteration == "own class" else model.controller
    assert verdict(verify(model, command_noise=0.1), "robustness") == "proved"

    def hook(part, inputs):
        return (amplified(inputs[0]),) if part is altered else None

    with ExitStack() as hooks:
        if alteration == "forward":
            altered.forward = lambda command, plain=altered.forward: plain(amplified(command))
        elif alteration == "shared hook":
            hooks.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(hook))
        else:
            altered.register_forward_pre_hook(hook)
        assert verdict(verify(model, command_noise=0.1), "robustness") == "unknown"


def test_noise_in_the_row_orientation():
    model = symverify.train("Z3").model
    turned = symverify.OperatorModel(model.names, 3, constraint="row")
    weights = model.state_dict()
    for name in ("controller.layers.4.weight", "controller.layers.4.bias"):
        weights[name] = weights[name][torch.arange(9).view(3, 3).T.flatten()]
    turned.load_state_dict(weights)
    assert verify(turned.controller, orientation="row", constraint="row", command_noise=0.01)
    assert verify(turned.controller, orientation="row", constraint="hard", command_noise=0.01)
    assert verdict(verify(turned, command_noise=0.01), "robustness") == "unknown"
    assert verify(symverify.OperatorModel("a", 1), command_noise=9)


@pytest.mark.parametrize(("vector", "expected"), [([0.4, 0.0], False), ([0.5, 0.5], True)])
def test_a_failing_command_must_be_within_the_noise(vector, expected):
    always = [(np.zeros((1, 2)), -np.ones(1))]
    network = Network(always, lambda _: (np.array(vector), np.eye(2)))
    failure = robustness._failure(network, always, 0, np.array([1, 0]), np.array(vector), 0.5)
    assert bool(failure) == expected


def test_a_failing_command_survives_its_rounding():
    report = verify(DATA / "s4.pt", controller="mlp", command_noise=0.3521)
    claim = report.claims_of("robustness")[0]
    command = np.eye(3)[int(claim.evidence["operator"][-1]) - 1]
    assert (
        max(abs(Fraction(x) - int(c)) for x, c in zip(claim.evidence["vector"], command)) <= 0.3521
    )


def test_the_least_radius_is_named_and_no_failure_is_null():
    claim = verify(DATA / "s4.pt", controller="mlp", command_noise=0.1).claims_of("robustness")[0]
    assert "0.34" in claim.detail
    model = symverify.train("Z3").model
    model.controller.layers[-1].bias.data += 1e3 * model.operators().flatten()
    (claim,) = verify(model, command_noise=0.1).claims_of("robustness")
    assert claim.evidence["radii"]["r"] == {"proved": 1.0, "broken": None}

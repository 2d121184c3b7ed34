"""Faults in networks and in modules as users write them."""

import json
from functools import reduce
from itertools import product

import numpy as np
import sample_modules
import torch
from support import matrices

import symverify
from symverify.checker.recheck import recheck

KEEPING = [
    lambda x, z: (z.softmax(1) @ x[..., None])[..., 0],
    lambda x, z: x.roll(1, -1),
    lambda x, z: x + z[:, 0] - z[:, 0].mean(-1, keepdim=True),
    lambda x, z: torch.where(z[:, :1, 0] > 0, x, x.flip(-1)),
    lambda x, z: x * z[:, 1].sigmoid() + (x * (1 - z[:, 1].sigmoid())).roll(1, -1),
    lambda x, z: x - (moved := torch.minimum(x, z[:, 2])) + moved.flip(-1),
]
LEAKING = [
    lambda x, z: (z.softmax(2) @ x[..., None])[..., 0],
    lambda x, z: x * (1 + 2**-20),
    lambda x, z: x.clamp(max=1e12),
    lambda x, z: torch.where(z[:, :1, 0] > 1e12, x + 1, x),
    lambda x, z: x * z[:, 1].sigmoid() + x * (1 - z[:, 2].sigmoid()),
    lambda x, z: x + 1e-9 * z[:, 0].tanh(),
]


def recurrent(random):
    """A noisy machine in a random basis, run on every word as far as its depth is proved."""
    size = random.integers(2, 5)
    rows = [
        random.permutation(size) if random.random() < 0.8 else random.integers(size, size=size)
        for _ in "ab"
    ]
    basis = np.eye(size) + 0.2 * random.normal(size=(size, size))
    noisy = matrices(rows, dtype=float) + random.choice([1e-4, 0.01, 0.03]) * random.normal(
        size=(2, size, size)
    )
    network = {
        "transitions": basis @ noisy @ np.linalg.inv(basis),
        "start": basis[:, 0],
        "readout": np.linalg.inv(basis),
    }
    depth = [None, 5, 40][random.integers(3)]
    dtype = ["float64", "float32", "tf32", "float16"][random.integers(4)]
    report = symverify.verify(network, kind="recurrent", depth=depth, dtype=dtype, max_seconds=0.3)
    if report.safe_depth:
        hidden, states = network["start"][None], np.zeros(1, int)
        for _ in range(min(report.safe_depth, 14)):
            hidden = (hidden @ network["transitions"].mT).reshape(-1, size)
            states = report.action.images[:, states].ravel()
            assert (
                (hidden @ network["readout"].T).argmax(1)
                == np.array(report.tracking.outputs)[states]
            ).all()
    return "recurrent", report, {}, None


def noisy_command(random):
    """A proved radius holds on a grid of command vectors."""
    model = symverify.train("S3", seed=int(random.integers(1000))).model
    noise = float(random.choice([0.1, 0.2, 0.3, 0.4]))
    report = symverify.verify(model, command_noise=noise)
    grid = torch.tensor(list(product(np.linspace(-noise, noise, 21), repeat=2))).float()
    found = model.controller(torch.eye(2)[:, None] + grid).argmax(-2)
    seen_to_fail = (found != model.operators().argmax(-2)[:, None]).any()
    return "noisy command", report, {"robustness": False} if seen_to_fail else {}, None


def module(random):
    """Steps that keep the total, perhaps with one that leaks a little or only far from the examples."""
    steps = [KEEPING[i] for i in random.integers(len(KEEPING), size=random.integers(1, 4))]
    if leaks := random.random() < 0.6:
        steps.insert(random.integers(len(steps) + 1), LEAKING[random.integers(len(LEAKING))])
    torch.manual_seed(random.integers(2**31))
    network = sample_modules.Formula(
        lambda x, z: reduce(lambda state, step: step(state, z), steps, x)
    )
    extras = {} if leaks else {"rounding": "float32"}
    report = symverify.prove_conservation(network, torch.ones(1, 3), max_seconds=3, **extras)
    check = recheck(json.loads(json.dumps(report.model_dump())))
    assert check.status == (3 if report.verdict == "refuted" else 0), check.skipped
    states = torch.rand(64, 3)
    error = (network(states) - states).sum(-1).square().mean().item()
    return "a module that leaks", report, {"conservation": not leaks}, error < 1e-4


def negative_output(random):
    """Shares of a total, perhaps with a transfer that can overdraw a slot."""
    steps = [KEEPING[i] for i in random.choice([0, 1, 3, 4], random.integers(1, 3))]
    size = random.choice([0, 1e-9, 1e-3, 1])
    transfer = torch.tensor([size, -size, 0], dtype=torch.float32)
    torch.manual_seed(random.integers(2**31))
    network = sample_modules.Formula(
        lambda x, z: reduce(lambda state, step: step(state, z), steps, x) + transfer
    )
    report = symverify.prove_conservation(
        network, torch.ones(1, 3), non_negative=True, max_seconds=1
    )
    truth = {"conservation": True, "non-negativity": size == 0}
    return "an output below zero", report, truth, size < 0.01


def rounded_constant(random):
    """A scale for each item that differs by one unit of rounding, or by far more."""
    scale = torch.full((4, 1), random.uniform(0.1, 10))
    is_rounding = random.random() < 0.5
    scale[0] = scale[0].nextafter(scale[0] * 2) if is_rounding else scale[0] * 1.0001
    network = sample_modules.Formula(lambda x, _: x * scale)
    acts = "items(0) -> items(0)"
    report = symverify.prove_equivariance(network, "Sn", inputs=torch.ones(4, 3), acts=acts)
    for claim in report.claims_of("snap"):
        assert claim.theorem.distance >= (scale.max() - scale.min()) / scale.max() / 2
    return "a constant that differs by rounding", report, {"equivariance": is_rounding}, True

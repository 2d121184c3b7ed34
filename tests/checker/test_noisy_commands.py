"""Reports on noisy commands: true ones are confirmed, and forged ones never."""

from dataclasses import asdict
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from forging import document, folded, forged
from hypothesis import given
from hypothesis import strategies as st
from support import DATA
from torch import nn

from symverify import verify
from symverify.checker.recheck import recheck
from symverify.checker.relu_bounds import BoxBounds, exact_outputs
from symverify.operators.stored import Stored
from symverify.subjects.permutations.robustness import prove
from symverify.subjects.permutations.robustness.relu_bounds import lower_bounds

EVIDENCE = "claims.robustness.evidence"


class Ending(nn.Module):
    def __init__(self, ending, dtype=torch.float32):
        super().__init__()
        self.ending, self.layers = ending, nn.ModuleList([nn.Linear(2, 5), nn.Linear(5, 4)])
        self.layers.load_state_dict({key: torch.tensor(x) for key, x in folded().items()})
        self.to(dtype)

    def forward(self, command):
        return self.ending(self.layers[1](self.layers[0](command).relu()).view(-1, 2, 2))


def reweighted(change):
    return lambda stored: asdict(Stored.of(change(Stored(**stored).values.copy()), stored["dtype"]))


def _negate_last(values):
    return np.where(np.arange(len(values)) < 15, values, -values)


def noisier(noise):
    return {"settings.command_noise": noise, "claims.robustness.theorem.noise": noise}


def wrong(report, *files):
    return " ".join(recheck(report, files).wrong)


def confirmed(report, *files):
    check = recheck(document(report), files)
    assert (check.wrong, check.skipped) == ([], [])
    return report.claims_of("robustness")[0].verdict


@pytest.mark.parametrize(("noise", "status"), [(0.32, 0), (0.346, 0), (0.37, 1)])
def test_the_command_confirms_a_proof_and_a_refutation(cli, noise, status):
    options = "--controller", "mlp", "--command-noise", noise
    cli("verify", DATA / "s4.pt", *options, "--report", "r.json")
    result = cli("check", "r.json", "--json", "-")
    assert (result.status, result.json["confirmed"]) == (status, True)
    assert "claims[robustness].evidence.radii" in result.json["fields_not_rechecked"]


@pytest.mark.parametrize(
    ("ending", "dtype"),
    [
        (lambda z: z.softmax(1), torch.float64),
        (lambda z: z.softmax(1), torch.bfloat16),
        (lambda z: z.softmax(1), torch.float16),
        (lambda z: (z / 0.7).softmax(1), torch.float32),
        (lambda z: (z * 1.0005).softmax(1), torch.float32),
        (lambda z: (z / 1e-3).softmax(1), torch.float32),
    ],
)
def test_formats_and_temperatures(ending, dtype):
    assert confirmed(verify(Ending(ending, dtype), command_noise=0.1)) == "proved"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"constraint": "hard"},
        {"orientation": "row", "constraint": "row"},
        {"orientation": "row", "constraint": "hard"},
        {"presentation": "Z3", "bind": {"r": "op2"}},
    ],
)
def test_a_network_is_compared_with_its_file(tmp_path, options):
    logits = 20 * np.array([np.eye(3)[:, row].ravel() for row in ([1, 0, 2], [1, 2, 0])], "f").T
    np.savez(path := tmp_path / "net.npz", **{"0.weight": logits})
    for noise, verdict in ((0.3, "proved"), (0.6, "refuted")):
        report = verify(path, controller="mlp", command_noise=noise, **options)
        assert confirmed(report, path) == confirmed(report) == verdict


def test_a_large_network_is_given_by_its_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(prove, "_MOST_STORED", 10)
    cli("train", "S3", "-o", path := tmp_path / "model.safetensors")
    report = verify(path, command_noise=0.1)
    assert confirmed(report, path) == "proved"
    check = recheck(report := document(report))
    assert check.status == 3
    assert "--operators" in check.skipped[0]
    report["claims"][-1]["evidence"]["network"]["weights"]["sha256"] = "0" * 64
    assert "other weights there" in wrong(report, path)


def test_a_stronger_network_with_the_same_operators_is_not_the_files(tmp_path):
    """Units that are off at every one-hot leave no trace in the operators."""
    weights = folded() | {"0.bias": np.array([0.01, 0.01, -1.01, 0.99, -1.01], "f")}
    np.savez(path := tmp_path / "net.npz", **weights)
    report = document(verify(path, controller="mlp", command_noise=0.1))
    network = report["claims"][-1]["evidence"]["network"]
    network["weights"] = reweighted(lambda x: x - 9 * (np.arange(len(x)) == 13))(network["weights"])
    assert recheck(report).status == 0
    assert "other weights there" in wrong(report, path)


def test_a_files_network_has_no_temperature(tmp_path):
    np.savez(path := tmp_path / "net.npz", **folded())
    report = document(verify(path, controller="mlp", command_noise=0.1))
    network = report["claims"][-1]["evidence"]["network"]
    sharper = reweighted(lambda x: np.where(np.arange(len(x)) < 15, x, 1.01 * x))
    network["weights"] = sharper(network["weights"])
    assert "does not emit" in wrong(report)


def test_a_file_of_matrices_holds_no_network(tmp_path):
    report = forged("robust", {})
    np.save(path := tmp_path / "operators.npy", Stored(**report["stored"]).values)
    report["inputs"] = document(verify(path))["inputs"]
    report["settings"]["controller"] = None
    assert "hold no network" in wrong(report, path)


@pytest.mark.parametrize(
    ("name", "changes", "why"),
    [
        ("robust", noisier(0.7), "its boxes do not show"),
        ("robust", noisier(-0.1), "the noise is malformed"),
        ("robust", {f"{EVIDENCE}.cuts": [[], []]}, "its boxes do not show"),
        ("robust", {f"{EVIDENCE}.cuts.0": lambda cuts: [*cuts, [0, 0], [0, 1]]}, "malformed"),
        ("robust", {f"{EVIDENCE}.cuts.0": [[0, -1]]}, "a cut is malformed"),
        ("robust", {f"{EVIDENCE}.cuts": lambda cuts: cuts[:1]}, "malformed"),
        ("robust", {f"{EVIDENCE}.network.commands": [1, 0]}, "its commands differ"),
        ("robust", {f"{EVIDENCE}.network.weights": reweighted(_negate_last)}, "selects other"),
        ("robust", {f"{EVIDENCE}.network.weights": reweighted(lambda x: x + 0.01)}, "not emit"),
        ("robust", {"claims.robustness.verdict": "refuted", "verdict": "refuted"}, "not refuted"),
        ("fragile", {"claims.robustness.verdict": "proved", "verdict": "proved"}, "not proved"),
        ("fragile", noisier(0.2), "too far off"),
        ("fragile", {f"{EVIDENCE}.operator": "op1", f"{EVIDENCE}.vector": [1, 0]}, "is safe"),
    ],
)
def test_forgeries(name, changes, why):
    assert recheck(forged(name, {})).status == 0
    assert why in wrong(forged(name, changes))


def test_without_the_network_the_claim_is_not_rechecked():
    assert recheck(forged("robust", {EVIDENCE: lambda e: {"radii": e["radii"]}})).status == 3


@given(st.integers(0, 2**31), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_bounds_are_true_and_no_weaker_than_the_searchs(seed, widths):
    random = np.random.default_rng(seed)
    arrays = [
        (random.normal(size=(b, a)), random.normal(size=b)) for a, b in pairwise([*widths, 1])
    ]
    layers = [(weight.tolist(), bias.tolist()) for weight, bias in arrays]
    low = random.normal(size=widths[0])
    high = low + random.random(widths[0]) * random.choice([0, 0.1, 2])
    box, ((slopes,), (bias,)) = (low.tolist(), high.tolist()), layers[-1]
    points = [*product(*zip(*box)), *random.uniform(low, high, (10, len(low))).tolist()]
    least = min(exact_outputs(layers, point, lambda: None)[0] for point in points)
    searched = lower_bounds(arrays, low[None], high[None])[0].item()
    too_low = np.nextafter(float(Fraction(bias) - least), -np.inf)
    margins = [(slopes, too_low), (slopes, bias - searched + 1e-12)]
    assert list(BoxBounds(layers[:-1], box, lambda: None).unproved(margins)) == [0]


def test_a_slope_that_underflows_still_counts():
    """The output is 1e-101 - 1e-100 * x, and the slope that passes the middle layer is -1e-400."""
    layers = [([[1e300]], [0.0]), ([[1e-200]], [0.0]), ([[-1e-200]], [1e-101])]
    assert exact_outputs(layers, [1.0], lambda: None)[0] < 0
    bounds = BoxBounds(layers[:-1], ([1.0], [1.0]), lambda: None)
    assert list(bounds.unproved([([-1e-200], 1e-101)])) == [0]
    arrays = [(np.array(weight), np.array(bias)) for weight, bias in layers]
    assert lower_bounds(arrays, np.ones((1, 1)), np.ones((1, 1)))[0] < 0

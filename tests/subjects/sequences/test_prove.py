import json

import numpy as np
import pytest
from support import DATA, S3, matrices, verdict

from symverify import InputError, verify
from symverify.checker.recheck import recheck
from symverify.errors import Inconsistent
from symverify.subjects.sequences import tracking
from symverify.subjects.sequences.depths import Depth

NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}


def status(report):
    return recheck(json.loads(json.dumps(report.model_dump()))).status


@pytest.mark.parametrize(("name", "least"), [("S3", 900), ("S4", 300), ("A5", 40)])
def test_trained_recurrent_networks(name, least):
    path = DATA / f"rnn-{name.lower()}.npz"
    report, network = verify(path, name, kind="recurrent", depth=32), dict(np.load(path))
    assert (report.verdict, status(report)) == ("proved", 0)
    assert least <= report.safe_depth < len(report.tracking.failing_word)
    hidden, state = network["start"].astype(float), 0
    for command in report.tracking.failing_word:
        hidden, state = (
            network["transitions"][command] @ hidden,
            report.operators[command].images[state],
        )
    logits = network["readout"] @ hidden
    assert (
        logits[report.tracking.outputs[state]]
        < np.delete(logits, report.tracking.outputs[state]).max() + 1e-3
    )


def test_recurrent_faults():
    network = dict(np.load(DATA / "rnn-a5.npz"))
    assert verdict(verify(network, kind="recurrent", depth=200), "drift") == "refuted"
    assert (
        verdict(verify(network, "<a,b | a^2, b^3, (ab)^4>", kind="recurrent"), "relation")
        == "refuted"
    )
    chaos = network | {"transitions": np.random.default_rng(0).normal(size=(2, 12, 12))}
    assert verify(chaos, "A5", kind="recurrent").verdict == "unknown"
    with pytest.raises(InputError, match=r"kind=.recurrent"):
        verify(network)


def test_a_machine_is_minimal_and_sees_past_its_outputs():
    exact = {"transitions": matrices([[1, 2, 3, 4, 5, 0]], 0.03), "start": np.eye(6)[0]}
    for labels, order in (([0, 1, 2, 0, 1, 2], "3"), ([0, 0, 0, 0, 0, 1], "6")):
        assert (
            verify(exact | {"readout": np.eye(3)[:, labels]}, kind="recurrent").group.order == order
        )


@pytest.mark.parametrize("factor", [0.5, 2.0])
def test_the_depth_stops_before_the_state_underflows_or_overflows(factor):
    network = {
        "transitions": factor * matrices(S3),
        "start": np.eye(3, dtype="f")[0],
        "readout": np.eye(3, dtype="f"),
    }
    assert 30 < verify(network, "S3", kind="recurrent").safe_depth < 128


def test_a_machine_needs_a_depth_that_no_word_contradicts(monkeypatch):
    assert verdict(verify(NETWORK, kind="recurrent", depth=5000), "drift") == "refuted"
    monkeypatch.setattr(tracking, "prove_depth", lambda *_: Depth(1))
    report = verify(NETWORK, kind="recurrent", depth=1)
    assert [claim.reason for claim in report.claims] == ["incomplete", "premise"]


def test_no_machine_is_not_a_proved_machine():
    report = verify(NETWORK, kind="recurrent", depth=3, max_seconds=1e-9)
    assert [claim.verdict for claim in report.claims] == ["unknown", "unknown"]


def test_a_machine_at_the_edges_of_its_depth(monkeypatch):
    shortest = len(verify(NETWORK, kind="recurrent").tracking.failing_word)
    for depth, expected in (
        (2, "unknown"),
        (3, "proved"),
    ):  # it takes three tokens to use all of it
        monkeypatch.setattr(tracking, "prove_depth", lambda *_, depth=depth: Depth(depth))
        assert verdict(verify(NETWORK, kind="recurrent"), "machine") == expected
    monkeypatch.setattr(tracking, "prove_depth", lambda *_: Depth(shortest + 50))
    with pytest.raises(Inconsistent, match="proved, yet"):
        verify(NETWORK, kind="recurrent")


def test_a_linear_network_is_held_to_a_given_machine():
    follows = {"start": 0, "next": [[1, 0], [0, 2], [2, 1]], "output": [0, 1, 2]}
    assert verify(NETWORK, kind="recurrent", machine=follows, depth=20)
    report = verify(NETWORK, kind="recurrent", machine=follows | {"output": [0, 2, 1]}, depth=20)
    assert (report.verdict, report.tracking.failing_word) == ("refuted", [0])


def test_every_word_is_tried_where_cones_prove_little(monkeypatch):
    monkeypatch.setattr("symverify.subjects.sequences.depths.stages", lambda *_: [])
    report = verify(NETWORK, kind="recurrent", depth=10)
    assert (report.verdict, report.tracking.method) == ("proved", "words")


def test_the_headline_says_that_the_readout_is_not_turned_with_the_transitions():
    turned = NETWORK | {"transitions": NETWORK["transitions"].mT}
    report = verify(turned, "S3", kind="recurrent", orientation="row", depth=5)
    assert report and "logits as readout @ h" in " ".join(str(report).split())

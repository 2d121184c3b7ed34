"""Reports on recurrent networks: true ones are confirmed, and forged ones never."""

import copy
import hashlib
import json
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from forging import NETWORK, S3_MACHINE, altered, document, forged, passed_off
from support import DATA, S3, matrices

from symverify import load_report, verify
from symverify.checker.recheck import recheck
from symverify.checker.recurrences import Machine, Recurrence, narrowed
from symverify.checker.rounding import FORMATS
from symverify.numerics import formats
from symverify.operators.stored import Stored
from symverify.subjects.sequences.cones import depth

EXACT = NETWORK | {"transitions": matrices(S3)}
NETWORKS = {
    "exact": EXACT,
    "leaky": NETWORK,
    "fading": EXACT | {"transitions": 0.5 * matrices(S3)},
    "growing": EXACT | {"transitions": 2 * matrices(S3)},
    "resets": {"transitions": matrices([[0, 0], [1, 1]]), "start": [1, 0], "readout": np.eye(2)},
    "signs": {"transitions": -np.ones((1, 1, 1)), "start": [1.0], "readout": [[1.0], [-1.0]]},
    "unmet start": EXACT | {"transitions": matrices([[1, 2, 1], [2, 2, 2]])},
}
LONGEST = 300


@cache
def honest(name, dtype="float32"):
    """Leaps begin early here, so that a short proof has some."""
    with patch.multiple(depth, _LONGEST=LONGEST, _SINGLE_STEPS=128):
        report = verify(NETWORKS[name], kind="recurrent", depth=3, dtype=dtype)
    return json.dumps(report.model_dump())


def with_depth(report, safe):
    report["safe_depth"] = report["tracking"]["safe_depth"] = safe
    report["tracking"] |= {"failing_word": None, "failure": None, "is_shortest": False}
    return report


def wrong(report):
    return " ".join(recheck(report).wrong)


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("name", NETWORKS)
def test_true_reports_are_confirmed(name, dtype):
    check = recheck(json.loads(honest(name, dtype)))
    assert (check.wrong, check.skipped) == ([], [])


@pytest.mark.parametrize(("options", "status"), [(["--depth", 32], 0), ([], 1)])
def test_the_command_confirms_a_proof_and_a_refutation(cli, options, status):
    path = DATA / "rnn-s3.npz"
    cli("verify", path, "--as", "recurrent", "-p", "S3", *options, "--report", "r.json")
    result = cli("check", "r.json", "--operators", path, "--json", "-")
    assert (result.status, result.json["confirmed"]) == (status, True)
    assert document(load_report("r.json"))["cones"]["stages"]


def test_leaps_reach_as_far_in_fewer_numbers():
    report = json.loads(honest("exact"))
    cones = report["cones"]
    assert report["safe_depth"] == LONGEST
    assert sum(steps * rounds for _, steps, rounds in cones["stages"]) > LONGEST / 3
    single_step = 2 * 3 + 3 * (3 + 6)
    assert cones["numbers"]["shape"][0] < 0.75 * LONGEST * single_step


def test_the_certificate_has_a_largest_size(monkeypatch):
    monkeypatch.setattr(depth, "_MOST_BYTES", 4_000)
    report = document(verify(EXACT, kind="recurrent", depth=3))
    assert 4 * report["cones"]["numbers"]["shape"][0] < 4_200
    assert (report["verdict"], recheck(report).status) == ("proved", 0)


def test_a_raised_safe_depth():
    report = json.loads(honest("leaky"))
    with_depth(report, report["safe_depth"] + 1)
    assert "its cones are for" in wrong(report)
    cones = report["cones"]
    cones["stages"][-1][0] += 1
    assert "end too soon" in wrong(report)
    altered(cones["numbers"], lambda x: np.append(x, x[-33:]))
    assert "out of a cone" in wrong(report)


def test_a_leap_with_more_rounds():
    report = json.loads(honest("exact"))
    leap = report["cones"]["stages"][0]
    with_depth(report, report["safe_depth"] + leap[1] * leap[2])
    leap[2] *= 2
    assert "out of a cone" in wrong(report)


def test_no_cone_can_be_narrowed():
    """Each form's entries are lowered in turn, along a whole short proof that ends in a leap."""
    with patch.multiple(depth, _LONGEST=30, _SINGLE_STEPS=4, _LEAP_PART=0.1):
        true = document(verify(NETWORKS["signs"], kind="recurrent", depth=3))
    cones = true["cones"]
    assert recheck(true).status == 0
    assert any(rounds for _, _, rounds in cones["stages"])
    numbers = Stored(**cones["numbers"]).values
    forms = np.flatnonzero((numbers < 0) & (numbers != -1))
    assert len(forms) > 10
    for place in forms:
        report = copy.deepcopy(true)
        scale = np.where(np.arange(len(numbers)) == place, 1.5, 1)
        altered(report["cones"]["numbers"], lambda x, scale=scale: x * scale)
        assert "out of a cone" in wrong(report), place


@pytest.mark.parametrize(
    ("part", "change", "why"),
    [
        ("stored", lambda x: x[::-1], "out of a cone"),
        ("stored", lambda x: -x, "turn the hidden state round"),
        ("stored", lambda x: 1.01 * x, "a norm is too low"),
        ("stored", lambda x: x * [1, 1, 0.999], "out of a cone"),
        ("start", lambda x: x + 0.01, "out of a cone"),
        ("start", lambda x: -x, "turn the hidden state round"),
        ("start", lambda x: x * 2.0**-70, "the start may overflow or underflow"),
        ("start", lambda x: x[None], "ends do not fit"),
        ("readout", lambda x: -x, "meets another output"),
        ("readout", lambda x: x[[0, 2, 1]], "meets another output"),
        ("readout", lambda x: np.vstack([x, 0.999 * x[:1] + 0.9 * x[1:2]]), "meets another output"),
        ("numbers", lambda x: np.append(x, 1), "left over"),
        ("numbers", lambda x: np.where(np.arange(len(x)) == 4, 0, x), "out of a cone"),
        ("numbers", lambda x: np.where(np.arange(len(x)) // 3 == 2, 2 * x, x), "not a unit vector"),
    ],
)
def test_altered_weights_and_certificates(part, change, why):
    report = json.loads(honest("exact"))
    altered((report | report["stored_ends"] | report["cones"])[part], change)
    assert why in wrong(report)


@pytest.mark.parametrize(("name", "factor"), [("fading", 1 / 8), ("growing", 8)])
def test_the_hidden_state_must_stay_in_range(name, factor):
    report = json.loads(honest(name))
    assert report["safe_depth"] < LONGEST
    altered(report["stored_ends"]["start"], lambda x: x * factor)
    assert "the hidden state may overflow or underflow" in wrong(report)


def test_cones_for_a_wider_format():
    report = json.loads(honest("exact", "float64"))
    for part in (report["settings"], report["tracking"], report["claims"][-1]["theorem"]):
        part["dtype"] = "float32"
    assert "out of a cone" in wrong(report)


def test_a_refutation_cannot_be_turned_or_dropped():
    report = forged("recurrent", {})
    assert (report["verdict"], recheck(report).status) == ("refuted", 0)
    assert "this is unknown, not proved" in wrong(passed_off(copy.deepcopy(report), "drift"))
    assert recheck(report | {"claims": report["claims"][:-1], "verdict": "proved"}).status == 3


@pytest.mark.parametrize(
    ("change", "status"),
    [(lambda word: word[:-1], 3), (lambda word: word[:2], 1), (lambda word: [*word, -1], 1)],
)
def test_a_word_that_does_not_fail(change, status):
    paths = "tracking.failing_word", "claims.drift.evidence.word"
    assert recheck(forged("recurrent", dict.fromkeys(paths, change))).status == status


def test_a_word_longer_than_the_depth_refutes_nothing():
    changes = {"settings.depth": 3, "claims.drift.theorem.depth": 3}
    assert "its word is too long" in wrong(forged("recurrent", changes))


def test_without_cones_the_claims_are_not_rechecked():
    check = recheck(forged("short machine", {"cones": None}))
    assert (check.status, len(check.skipped)) == (3, 1)


def test_the_safe_depth_must_take_every_transition():
    assert "every transition" in wrong(with_depth(forged("short machine", {}), 2))


@pytest.mark.parametrize(
    ("moves", "outputs", "radius", "minimal"),
    [
        ([[1, 2, 3, 0]], [0, 0, 0, 1], 4, True),
        ([[1, 2, 3, 0]], [0, 1, 0, 1], 4, False),
        ([[1, 0, 2]], [0, 1, 2], None, True),
        ([[1, 2, 2]], [0, 0, 1], 3, True),
        ([[1, 2, 2]], [1, 0, 1], 3, False),
        ([[1, 2, 1]], [0, 0, 1], 3, False),
    ],
)
def test_machines(moves, outputs, radius, minimal):
    machine = Machine(moves, outputs)
    assert (machine.radius(), machine.is_minimal(lambda: None)) == (radius, minimal)


def test_a_machine_with_spare_states_is_wrong():
    report = forged("short machine", {"tracking.outputs": [0, 0, 0]})
    assert "not minimal" in wrong(report)


@pytest.mark.parametrize("dtype", FORMATS)
def test_narrowing_agrees_with_the_provers(dtype):
    random = np.random.default_rng(0)
    values = random.normal(size=2000) * 2.0 ** random.integers(-160, 140, 2000)
    with np.errstate(all="ignore"):
        wanted = formats.FORMATS[dtype].rounded(values)
    assert [narrowed(x, FORMATS[dtype]) for x in values.tolist()] == wanted.tolist()


def test_a_replay_overflows_as_torch_does():
    network = Recurrence(
        [[[300.0, 0.0], [0.0, 1.0]]], [1.0, 1.0], [[1.0, 0], [0, 1.0]], FORMATS["float16"]
    )
    assert [network.output_after([0] * n, lambda: None) for n in (1, 2)] == [0, 1]


def test_a_machines_file_may_be_left_out_and_is_never_read(tmp_path):
    network, machine = tmp_path / "net.npz", tmp_path / "machine.json"
    np.savez(network, **NETWORK)
    machine.write_text(json.dumps(S3_MACHINE))
    report = document(verify(network, kind="recurrent", machine=machine, depth=3))
    digest = hashlib.sha256(machine.read_bytes()).hexdigest()
    report["inputs"][1:] = [{"name": machine.name, "sha256": digest}]
    given = [network], [network, machine], [machine]
    assert [recheck(report, files).status for files in given] == [0, 3, 1]
    assert "the user's, as the report quotes it" in " ".join(recheck(report).scope)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"tracking.failure.expected": 1}, 1),
        ({"tracking.failure.place": 2}, 1),
        ({"tracking.failure.actual": 0}, 3),
        ({"tracking.outputs": [0, 1, 2]}, 3),
        ({"tracking.is_given": False}, 1),
    ],
)
def test_a_forged_failure_against_a_given_machine(changes, status):
    assert recheck(forged("other machine", changes)).status == status

"""Reports on linear maps are confirmed from what they store, and compared with their files."""

import base64
import hashlib
import json
import struct

import numpy as np
import pytest
import torch
from forging import CONTESTED, document, forged, passed_off, stored_bytes
from hypothesis import given
from hypothesis import strategies as st
from support import S3, generator_sets, matrices

from symverify import load_report, prove_equivariance
from symverify.checker.recheck import recheck
from symverify.subjects.maps import findings

SHIFT = [[1, 2, 0]]
CIRCULANT = np.array([[1, 2, 3], [3, 1, 2], [2, 3, 1]], "f") / 10


@given(
    generator_sets(most_slots=5), st.integers(0, 99), st.sampled_from([0, 1, 1.5, 4]), st.booleans()
)
def test_each_true_verdict_is_confirmed_and_its_opposite_is_not(rows, seed, tolerance, signed):
    random, slots = np.random.default_rng(seed), len(rows[0])
    source = matrices(rows) * (random.choice([-1, 1], (len(rows), 1, slots)) if signed else 1)
    target = [random.permutation(3).tolist() for _ in rows]
    report = document(
        prove_equivariance(
            random.integers(-2, 3, (3, slots)) / 2,
            source,
            matrices(target),
            tolerance=tolerance,
            kind="signed" if signed else "permutation",
        )
    )
    assert recheck(report).status == 0
    if report["verdict"] == "refuted":
        assert recheck(passed_off(report, "equivariance", error=tolerance)).status == 1
    else:
        witness = {"word": "op1", "row": 0, "column": 0, "error": tolerance + 1}
        report["claims"][0] |= {"verdict": "refuted", "evidence": witness}
        assert recheck(report | {"verdict": "refuted"}).status == 1


def test_spreads_that_round_alike_are_told_apart():
    report = document(prove_equivariance([[1.0, 0, 1, -1e-30]], ["(1,2)(3,4)"], [[0]], tolerance=1))
    assert (report["verdict"], recheck(report).status) == ("refuted", 0)
    assert "not proved" in recheck(passed_off(report, "equivariance", error=1.0)).wrong[0]


def test_a_witness_is_a_word_in_the_generators():
    report = document(prove_equivariance(CIRCULANT, SHIFT))
    witness = {"word": "(1,2)", "row": 0, "column": 0, "error": 0.1}
    report["claims"][0] |= {"verdict": "refuted", "evidence": witness}
    assert recheck(report | {"verdict": "refuted"}).status == 1


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"weights": stored_bytes(lambda data: struct.pack("<f", 2) + data[4:])}, "not proved"),
        ({"source.stored": stored_bytes(lambda data: data[36:] + data[:36])}, "leak"),
        ({"settings.snap_tolerance": 1e-4}, "does not snap"),
        ({"settings.binding": {"op1": "op2", "op2": "op1"}}, "binding differs"),
        ({"settings.kind": "function"}, "kind is malformed"),
        ({"target": None}, "shapes disagree"),
        ({"claims": [], "verdict": "unknown"}, "missing"),
    ],
)
def test_forgeries(changes, fault):
    assert fault in " ".join(recheck(forged("map", changes)).wrong)


def test_an_action_that_needs_potentials():
    report = document(prove_equivariance(np.ones((3, 3)), CONTESTED, snap_tolerance=2))
    assert recheck(report).status == 0
    report["source"]["potentials"] = {}
    assert recheck(report).status == 3


@pytest.mark.parametrize("name", ["map", "intervals", "laws"])
def test_version_1_stored_no_subject(name, tmp_path):
    report = forged(name, {"schema_version": 1})
    for key in ("weights", "source", "target", "products", "intervals", "terms"):
        report.pop(key, None)
    for claim in report["claims"]:
        for key in ("theorem", "reason", "rests_on", "assumes"):
            del claim[key]
    ledger = recheck(report)
    assert (ledger.status, "version 1" in ledger.skipped[0]) == (3, True)
    (tmp_path / "old.json").write_text(json.dumps(report))
    loaded = load_report(tmp_path / "old.json")
    assert loaded and recheck(document(loaded)).status == 3


@pytest.mark.parametrize("name", ["signed map", "skew map", "no intervals", "laws", "contested"])
def test_reports_load_whole(name, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(forged(name, {})))
    assert document(load_report(tmp_path / "r.json")) == forged(name, {})


def check(cli, *files):
    return cli(
        "check", "r.json", *(x for file in files for x in ("--operators", file)), "--json", "-"
    )


@pytest.mark.parametrize("orientation", ["column", "row"])
def test_files_are_compared(cli, orientation):
    weights = np.hstack([CIRCULANT, 2 * CIRCULANT])
    np.savez("w.npz", bias=np.ones(3), weight=weights if orientation == "column" else weights.T)
    np.save("in.npy", matrices([[1, 2, 0, 4, 5, 3]], 1e-4))
    np.save("out.npy", matrices(SHIFT))
    np.save("other.npy", weights + 1)
    files, options = ("w.npz", "in.npy", "out.npy"), ("--key", "weight", "--report", "r.json")
    assert cli("equivariance", *files, "--orientation", orientation, *options).status == 0
    whole, part = check(cli, *files), check(cli, "in.npy")
    assert whole.status == part.status == check(cli).status == 0
    assert ["no file" in " ".join(found.json["scope"]) for found in (whole, part)] == [False, True]
    assert "other files" in check(cli, "other.npy").json["wrong"][0]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        (lambda true: {"weights": true["weights"] | {"inputs": [0]}}, "another matrix"),
        (lambda true: {"weights": true["weights"]}, "other files"),
        (lambda true: {"source": true["source"] | {"inputs": [1]}}, "differs there"),
    ],
)
def test_a_true_report_is_not_passed_off_as_one_on_other_files(cli, changes, fault, tmp_path):
    np.save("w.npy", CIRCULANT)
    np.save("swap.npy", np.array(S3[:1]))
    report = document(prove_equivariance("w.npy", "swap.npy"))
    true = document(prove_equivariance(np.eye(3), S3[:1]))
    if "source" in changes(true):
        true = document(prove_equivariance(CIRCULANT, SHIFT))
    report |= changes(true) | {"verdict": "proved", "claims": true["claims"]}
    (tmp_path / "r.json").write_text(json.dumps(report))
    assert check(cli).status == 0
    assert fault in check(cli, "w.npy", "swap.npy").json["wrong"][0]


def test_a_file_that_the_checker_cannot_read(cli):
    torch.save(torch.tensor(CIRCULANT), "w.pt")
    np.save("shift.npy", np.array(SHIFT))
    assert cli("equivariance", "w.pt", "shift.npy", "--report", "r.json").status == 0
    assert (check(cli, "shift.npy").status, check(cli, "w.pt").status) == (0, 3)


@pytest.mark.parametrize(("shift", "status"), [(SHIFT, 0), (S3, 1)])
def test_a_large_matrix_comes_from_its_file(cli, monkeypatch, shift, status):
    monkeypatch.setattr(findings, "MOST_STORED_ENTRIES", 8)
    np.save("w.npy", CIRCULANT)
    np.save("copy.npy", CIRCULANT.astype(float))
    np.save("near.npy", CIRCULANT.astype(float) + 1e-12)
    np.save("shift.npy", np.array(shift))
    assert cli("equivariance", "w.npy", "shift.npy", "--report", "r.json").status == status
    alone = check(cli)
    assert (alone.status, "only the digest" in alone.json["not_rechecked"][0]) == (3, True)
    for files in (["w.npy"], ["copy.npy"], ["copy.npy", "shift.npy"]):
        assert (check(cli, *files).status, check(cli, *files).json["confirmed"]) == (status, True)
    assert "another matrix" in check(cli, "near.npy").json["wrong"][0]


def test_the_matrix_is_stored_bit_for_bit():
    for matrix, dtype in ((CIRCULANT.T, "<f4"), (CIRCULANT.astype(float).T / 3, "<f8")):
        stored = prove_equivariance(matrix, SHIFT).weights
        data = base64.b64decode(stored.base64)
        assert data == matrix.astype(dtype).tobytes()
        assert (
            stored.sha256 == hashlib.sha256(f"{stored.dtype} [3, 3] ".encode() + data).hexdigest()
        )

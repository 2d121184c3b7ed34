from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import S3, distances, generator_sets, matrices

import symverify
from symverify import prove_equivariance

SIGNED = (
    matrices([*S3, [0, 1, 2]], 1e-4) * np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1]], "f")[:, None]
)


@given(generator_sets(most_slots=4, most=2), st.integers(0, 999), st.sampled_from([0.5, 1.5, 2.5]))
def test_equivariance_agrees_with_brute_force(rows, seed, tolerance):
    random, slots = np.random.default_rng(seed), len(rows[0])
    target = [random.permutation(3).tolist() for _ in rows]
    weights = random.integers(3, size=(3, slots)) * (random.random() < 0.8) + 0.5
    joint = distances([[*a, *(slots + x for x in b)] for a, b in zip(rows, target)])
    pairs = (matrices([g], dtype=float)[0] for g in joint)
    worst = max(
        np.abs(weights @ g[:slots, :slots] - g[slots:, slots:] @ weights).max() for g in pairs
    )
    (claim,) = prove_equivariance(weights, rows, target, tolerance=tolerance).claims
    assert (claim.verdict, claim.evidence["error"]) == (
        "proved" if worst <= tolerance else "refuted",
        worst,
    )


def test_equivariance_is_about_the_whole_group(cli):
    ramp = np.array(
        [[min(j, 40 - j) * 0.009 for j in range(40)]]
    )  # each generator alone is within 0.01
    assert not prove_equivariance(ramp, [[*range(1, 40), 0]], [[0]])
    assert prove_equivariance(2 * np.eye(3), SIGNED, kind="signed")
    assert not prove_equivariance(np.ones((3, 3)), SIGNED, kind="signed")
    np.save("w.npy", 1 + np.eye(3))
    np.save("s3.npy", S3)
    assert cli("equivariance", "w.npy", "s3.npy").status == 0


def test_whole_numbers_that_a_float_would_round_together():
    with pytest.raises(symverify.InputError, match="at most"):
        prove_equivariance(np.array([[2**60, 2**60 + 1]]), [[1, 0]], {"op1": [0]})


def test_a_report_names_the_file_of_its_map(tmp_path):
    np.save(path := tmp_path / "w.npy", 1 + np.eye(3))
    report = prove_equivariance(path, S3)
    assert [source.sha256 for source in report.inputs] == [sha256(path.read_bytes()).hexdigest()]


def test_actions_in_any_basis_are_refused():
    with pytest.raises(symverify.InputError, match="permutation, signed"):
        symverify.prove_equivariance(np.eye(2), ["(1,2)"], kind="matrix")

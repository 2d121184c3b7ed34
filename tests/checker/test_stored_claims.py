"""A snap with a leak of 1/2 or more is confirmed from the assignment problem's potentials."""

from itertools import permutations

import numpy as np
import pytest
from forging import CONTESTED, document, forged, passed_off
from hypothesis import given
from hypothesis import strategies as st

from symverify import verify
from symverify.checker.recheck import recheck


def loosely(matrix, kind="permutation"):
    mass = None if kind == "signed" else 99
    return document(verify(matrix[None], kind=kind, snap_tolerance=99, mass_tolerance=mass))


@given(
    st.integers(2, 7), st.integers(0, 999), st.sampled_from(["permutation", "signed", "function"])
)
def test_each_proved_snap_is_confirmed(slots, seed, kind):
    report = loosely(np.random.default_rng(seed).normal(size=(slots, slots)), kind)
    assert (report["verdict"], recheck(report).status) == ("proved", 0)


def test_a_margin_that_rounding_would_lose():
    report = loosely(np.array([[1.0, 1.0, 0], [2**-70, 2**-69, 0], [0, 0, 1]]))
    assert (report["verdict"], recheck(report).status) == ("proved", 0)


@pytest.mark.parametrize("images", list(permutations(range(3)))[1:])
def test_no_other_permutation_passes(images):
    report = loosely(CONTESTED)
    error = np.abs(CONTESTED - np.eye(3)[:, images])
    report["operators"][0] |= {"images": list(images), "leak": max(*error.sum(0), *error.sum(1))}
    assert "do not single out" in recheck(report).wrong[0]


@pytest.mark.parametrize("potentials", [["0", "0"], ["1/4", "0"]])
def test_no_potentials_break_a_tie(potentials):
    report = passed_off(forged("tied", {}), "snap", potentials={"op1": potentials})
    assert "do not single out" in recheck(report).wrong[0]


def test_a_sign_that_is_tied():
    report = loosely(np.array([[1.0, 0], [0, 0]]), "signed")
    ledger = recheck(passed_off(report, "snap", potentials={"op1": ["1/2", "0"]}))
    assert "cannot tell" in ledger.skipped[0]


def test_a_function_has_no_use_for_potentials():
    """They would pass off the nearest permutation as the nearest function."""
    report = forged("contested", {"settings.kind": "function"})
    assert "out of place" in recheck(report).wrong[0]


def test_without_potentials_it_is_not_rechecked():
    assert recheck(forged("contested", {"claims.snap.evidence": {}})).status == 3


@pytest.mark.parametrize(
    ("matrix", "kind", "tolerance", "images"),
    [
        ([[0.9, 0.9], [0.1, 0.1]], "function", 0.25, [1, 1]),
        ([[0.75, 0.0], [0.0, 1.0]], "permutation", 0.25, [1, 0]),
    ],
)
def test_a_snap_is_not_refuted_by_naming_a_far_operator(matrix, kind, tolerance, images):
    report = document(verify(matrix, kind=kind, snap_tolerance=tolerance))
    error = np.abs(matrix - np.eye(2)[:, images])
    report["operators"][0] |= {"images": images, "leak": max(*error.sum(0), *error.sum(1))}
    assert "a nearer one" in recheck(report).wrong[0]


def test_a_leak_of_a_half_does_not_show_that_the_snap_is_unique():
    report = document(verify(np.full((2, 2), 0.5), kind="function", snap_tolerance=9))
    assert recheck(passed_off(report, "snap")).status != 0
    assert recheck(document(verify(np.diag([0.5, 1]), snap_tolerance=0.5))).status == 0

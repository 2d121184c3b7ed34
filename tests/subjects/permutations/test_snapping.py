from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import S3, matrices, verdict
from sympy.combinatorics import Permutation

from symverify import verify
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.numerics.sums import exact_sums
from symverify.solver import smt

AUTOMATON = {"a": [1, 2, 3, 0], "b": [1, 0, 2, 3], "c": [0, 0, 2, 3]}


@given(arrays(float, (3, 5), elements=st.floats(-1e100, 1e100)))
def test_sums_are_exact(terms):
    sums = exact_sums(terms, 1, Meter())
    assert [sums[row] for row in range(3)] == [sum(map(Fraction, row)) for row in terms.tolist()]


@given(
    arrays(float, (4, 4), elements=st.sampled_from([0, 0, 0, 0.125, -0.25, 0.5, 0.001])),
    st.permutations(range(4)),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0.01, 0.25, 0.75, 3.0]),
)
def test_snap_and_conservation_agree_with_brute_force(noise, images, weight, tolerance):
    matrix = noise + weight * matrices([images], dtype=float)[0]
    exact = np.vectorize(Fraction)(matrix)
    ranked = sorted(((exact[p, range(4)].sum(), p) for p in permutations(range(4))), reverse=True)
    error = abs(exact - np.eye(4, dtype=int)[:, ranked[0][1]])
    leak, limit = max(*error.sum(axis=0), *error.sum(axis=1)), Fraction(str(tolerance))
    report = verify(matrix, snap_tolerance=tolerance, mass_tolerance=tolerance)
    margin = ranked[0][0] - ranked[1][0]
    assert (verdict(report, "snap") == "proved") == (margin > 0 and leak <= limit)
    assert report.operators[0].margin == pytest.approx(margin)
    conserved = abs(exact.sum(axis=0) - 1).max() <= limit
    assert report.claims_of("conservation")[0].verdict == ("proved" if conserved else "refuted")


@pytest.mark.parametrize(
    ("entry", "expected"), [(0.01, "refuted"), (np.nextafter(0.01, 0), "proved")]
)
def test_the_last_bit_decides(entry, expected):
    report = verify([[1.0, entry], [0.0, 1.0]], mass_tolerance=0.01)
    assert verdict(report, "snap") == verdict(report, "conservation") == expected


@pytest.mark.parametrize(
    ("operator", "words"),
    [
        ([[1.0, 1, 0], [0, 0, 0], [0, 0, 1]], "merges slot 1 and slot 2 into slot 1"),
        ([0, 0, 2], "merges slot 1 and slot 2 into slot 1"),
        ([[0.5, 0.5], [0.5, 0.5]], "tied"),
        ([[0.9, 0.02], [0.1, 0.98]], "blurred: it moves 0.1 of slot 1 to slot 2"),
    ],
)
def test_faults_name_the_entry(operator, words):
    (claim,) = verify(operator).claims_of("snap")
    assert claim.verdict == "refuted"
    assert words in claim.detail


def test_permutations_come_as_sympys():
    shift = matrices([[1, 2, 0]], 1e-4)
    assert verify(shift).permutations == {"op1": Permutation([1, 2, 0])}
    assert (shift[0] @ [10, 20, 30]).round().tolist() == [30, 10, 20]


def test_orbits_are_the_conserved_sums():
    assert verify([[*row, 4, 3] for row in S3]).group.orbits == [[0, 1, 2], [3, 4]]


SIGNED = (
    matrices([*S3, [0, 1, 2]], 1e-4) * np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1]], "f")[:, None]
)


@pytest.mark.parametrize(
    ("operators", "kind"),
    [
        (SIGNED, "signed"),
        (AUTOMATON, "function"),
        (np.full((3, 3), 1 / 3), "doubly-stochastic"),
        (matrices(S3, 0.3), "stochastic"),
    ],
)
def test_a_failed_snap_suggests_a_kind(operators, kind, tmp_path):
    assert verify(operators).notes == [f'These operators would fit kind="{kind}".']
    report = verify(operators, kind=kind)
    assert report
    for extension in ("html", "md", "json"):
        report.save(tmp_path / f"r.{extension}")


def test_a_snap_that_cannot_be_settled():
    report = verify(np.full((80, 80), 1 / 80), snap_tolerance=5)
    assert verdict(report, "snap") == "unknown"


def test_a_tolerance_of_a_half_does_not_refute_an_unsettled_snap():
    assert verdict(verify(np.full((80, 80), 1 / 80), snap_tolerance=0.5), "snap") == "unknown"


@pytest.mark.parametrize(
    ("matrix", "tolerance", "expected"),
    [
        (np.full((2, 2), 0.5), 9, "refuted"),
        ([[0.4, 0.1], [0.1, 0.4]], 0.6, "refuted"),
        ([[0.75, 0.0], [0.0, 1.0]], 0.25, "proved"),
    ],
)
def test_snaps_under_large_tolerances(matrix, tolerance, expected):
    assert verdict(verify(matrix, snap_tolerance=tolerance), "snap") == expected


def test_the_figures_of_a_snap_and_of_conservation():
    report = verify(np.array([np.eye(2), np.diag([1, 1 - 2**-20])]))
    assert report.claims_of("snap")[0].evidence["leak"] == 2**-20
    assert report.claims_of("conservation")[0].evidence["change"] == 2**-20


def test_one_operator_that_is_too_blurred_to_place():
    stack = np.array([np.eye(80), np.full((80, 80), 1 / 80)])
    assert verdict(verify(stack), "snap") == "refuted"
    assert verdict(verify(stack, snap_tolerance=5), "snap") == "unknown"


def test_a_countermodel_exactly_at_the_tolerance_refutes_nothing(monkeypatch):
    monkeypatch.setattr(smt.Prover, "_solve", lambda *_: "a model")
    with pytest.raises(Inconsistent, match="column sum"):
        verify(np.diag([0.75, 1]), mass_tolerance=0.25)


@pytest.mark.parametrize("merged", [2, 3, 5])
def test_the_leak_of_an_image_list_that_merges_is_that_of_its_matrix(merged):
    images = [0] * merged + [merged]
    (operator,) = verify({"a": images}).operators
    error = np.abs(np.eye(merged + 1)[:, images] - np.eye(merged + 1)[:, operator.images])
    assert operator.leak == max(*error.sum(0), *error.sum(1))


def test_the_residual_of_orthogonality():
    (claim,) = verify(np.diag([1 - 2**-10, 1])).claims_of("orthogonality")
    assert f"{1 - (1 - 2**-10) ** 2:.2g}" in claim.detail

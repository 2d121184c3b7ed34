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
from symverify.numerics.sums import exact_sums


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
        ([[1.0, 1, 0], [0, 0, 0], [0, 0, 1]], "merges slots A and B into A"),
        ([0, 0, 2], "merges slots A and B into A"),
        ([[0.5, 0.5], [0.5, 0.5]], "tied"),
        ([[0.9, 0.02], [0.1, 0.98]], "blurred: entry [1, 0] is 0.1"),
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

"""The checker's tests on symmetric forms, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symverify.checker.forms import Cone, is_positive, norm_is_below
from symverify.checker.ledger import Wrong

SEEDS, SIZES = st.integers(0, 2**31), st.integers(1, 6)


def lower(form):
    return [row[: i + 1] for i, row in enumerate(form.tolist())]


def is_exactly_positive(form):
    rows = [
        [Fraction(form[max(i, j), min(i, j)]) for j in range(len(form))] for i in range(len(form))
    ]
    while rows and rows[0][0] > 0:
        (pivot, *top), *rest = rows
        rows = [[x - first * y / pivot for x, y in zip(row, top)] for first, *row in rest]
    return not rows


@given(SEEDS, SIZES)
def test_rounding_never_makes_a_form_positive(seed, size):
    factor = np.random.default_rng(seed).normal(size=(size + 1, size))
    singular = factor @ factor.T
    for lift in (-1e-15, 0, 1e-16, 1e-15):
        form = singular + lift * np.eye(size + 1)
        assert is_exactly_positive(form) or not is_positive(lower(form), 0)
    assert is_positive(lower(singular), -1e-10)
    assert not is_positive(lower(singular + 1e-10 * np.eye(size + 1)), 2e-10)


@pytest.mark.parametrize("form", [[[np.inf]], [[np.nan]], [[1.0], [np.inf, 1.0]], [[0.0]]])
def test_what_is_not_finite_or_is_zero_is_not_positive(form):
    assert not is_positive(form, 0)


@given(SEEDS, SIZES)
def test_norms(seed, size):
    matrix = np.random.default_rng(seed).normal(size=(size, size))
    norm = float(np.linalg.norm(matrix, 2))
    found = [norm_is_below(matrix.tolist(), norm * x) for x in (-2, 1 - 1e-15, 1 + 1e-9)]
    assert found == [False, False, True]


@given(SEEDS, SIZES)
def test_ratios_are_those_of_the_ellipsoid(seed, size):
    """The form `S S^T - c c^T` is the cone over the points `c + S x` with `|x| <= 1`."""
    random = np.random.default_rng(seed)
    gauge = np.eye(size + 1)[0]
    centre = np.append(1, random.normal(size=size))
    spread = np.vstack([np.zeros(size), random.normal(size=(size, size))])
    cone = Cone.of(lower(spread @ spread.T - np.outer(centre, centre)), gauge.tolist())
    functional = random.normal(size=size + 1)
    middle, radius = functional @ centre, np.linalg.norm(functional @ spread)
    low, high = cone.ratio(functional.tolist())
    assert (
        middle - radius - 1e-4
        < low
        < middle - radius
        < middle + radius
        < high
        < middle + radius + 1e-4
    )
    excess = cone.extents() - np.abs(centre) - np.linalg.norm(spread, axis=1)
    assert 0 < excess.min() <= excess.max() < 1e-4


@pytest.mark.parametrize(
    ("form", "gauge"),
    [
        ([[-1.0], [0.0, 1.0]], [0.6, 0.8]),
        ([[-1e-40]], [1.0]),
        ([[-1e40]], [1.0]),
        ([[-1.0]], [0.5]),
    ],
)
def test_what_is_no_cone(form, gauge):
    with pytest.raises(Wrong):
        Cone.of(form, gauge)


def test_a_gauge_on_the_edge_of_its_cone_is_refused():
    with pytest.raises(Wrong, match="may vanish"):
        Cone.of([[0.0], [0.0, 1.0]], [1.0, 0.0])

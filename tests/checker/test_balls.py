"""The checker's norms and balls hold what NumPy and exact arithmetic find."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

from symverify.checker.balls import Ball, norm_between, norm_is_within
from symverify.checker.ledger import Skipped


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200j])
@pytest.mark.parametrize("size", [1, 2, 9])
def test_a_norm_is_closely_enclosed(size, scale):
    real, imaginary = np.random.default_rng(size).standard_normal((2, size, size))
    for matrix in (real, real + 1j * imaginary, np.linalg.qr(real)[0], np.outer(real[0], real[0])):
        true, rows = np.linalg.norm(matrix, 2) * abs(scale), (scale * matrix).tolist()
        low, high = norm_between(rows)
        assert low <= true <= high <= low * (1 + 1e-8)
        assert norm_is_within(rows, true * (1 + 1e-9))
        assert not norm_is_within(rows, true * (1 - 1e-13))


def test_no_bound_holds_for_what_is_not_a_number():
    assert not norm_is_within([[float("nan"), 0.0], [0.0, 1.0]], 1e308)
    assert norm_is_within([[0.0]], 0) and not norm_is_within([[0.0]], -1)


def test_a_ball_holds_the_exact_product_and_inverse():
    hilbert = [[1 / (i + j + 1) for j in range(6)] for i in range(6)]

    def exact(rows):
        return sympy.Matrix([list(map(Fraction, row)) for row in rows])

    ball, true = Ball(hilbert), exact(hilbert)
    for found, expected in [(ball @ ball, true @ true), (ball.inverse, true.inv())]:
        gap = np.array(exact(found.centre) - expected, float)
        assert 0 < np.linalg.norm(gap, 2) <= found.radius < 1e-6 * found.most


@pytest.mark.parametrize("ball", [Ball([[1.0, 2.0], [2.0, 4.0]]), Ball([[0.5]], 0.6)])
def test_a_ball_that_holds_a_singular_matrix_has_no_inverse(ball):
    with pytest.raises(Skipped, match="singular"):
        _ = ball.inverse

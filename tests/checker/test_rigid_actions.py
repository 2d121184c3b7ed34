"""The rates at which irreps turn, against harmonic polynomials from SymPy."""

import pytest
import sympy

from symverify.checker.rigid_actions import Irrep, mirror_sign, turning

X, Y, Z = COORDINATES = sympy.symbols("x y z", real=True)


def harmonic(degree, order):
    """A real solid harmonic with y as the pole, from Legendre's polynomial."""
    height, turns = sympy.Dummy(), abs(order)
    legendre = sympy.Poly(sympy.legendre(degree, height).diff(height, turns), height)
    polar = sum(
        factor * Y**power * (X**2 + Y**2 + Z**2) ** ((degree - turns - power) // 2)
        for (power,), factor in legendre.terms()
    )
    around = sympy.expand((Z + sympy.I * X) ** turns).as_real_imag()[order < 0]
    square = (2 if order else 1) * sympy.factorial(degree - turns) / sympy.factorial(degree + turns)
    return sympy.expand(sympy.sqrt(square) * polar * around)


@pytest.mark.parametrize("degree", range(5))
def test_irreps_move_as_the_harmonics_do(degree):
    harmonics = [harmonic(degree, order) for order in range(-degree, degree + 1)]
    for component, own in enumerate(harmonics):
        assert own.subs(X, -X) == mirror_sign(Irrep(degree), component) * own
        for plane in range(2):
            first, second = COORDINATES[plane : plane + 2]
            stated = sum(
                sympy.Rational(factor) * sympy.sqrt(radicand) * harmonics[other]
                for other, rate in turning(degree, component, plane).items()
                for (radicand, _), factor in rate.items()
            )
            assert sympy.expand(second * own.diff(first) - first * own.diff(second) - stated) == 0

from symverify.checker.rounding import FORMATS, mass_bounds
from symverify.numerics.accumulation import HUGE


def test_the_checker_bounds_no_mass_once_the_gain_is_unbounded():
    lost, gained = mass_bounds([[[2.0, 0.0], [-1.0, 1.0]]], FORMATS["float64"])
    assert lost(10**6) == gained(10**6) == HUGE


def test_tf32_cuts_both_operands():
    just_over = 1 + 2**-12
    assert FORMATS["tf32"].applied([[just_over]], [just_over]) == [1]
    assert FORMATS["float32"].applied([[just_over]], [1.0]) == [just_over]

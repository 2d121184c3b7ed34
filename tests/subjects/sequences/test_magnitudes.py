import numpy as np

from symverify.subjects.sequences.cones.magnitudes import ratios


def test_no_ratio_is_bounded_if_the_gauge_may_vanish_on_the_cone():
    forms, gauges = np.diag([0.0, 1])[None], np.array([[1.0, 0]])
    assert np.isinf(ratios(forms, gauges, np.eye(2)[None])[1]).all()

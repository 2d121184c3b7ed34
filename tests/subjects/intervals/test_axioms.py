import numpy as np

from symverify.subjects.intervals.axioms import prove_table_intervals


def test_intervals_that_are_no_group_are_tested_from_every_point():
    always_a, lengths = np.zeros((2, 2), int), np.array([[0, 0], [0, 1]])
    assert prove_table_intervals("st", "ab", always_a, lengths)[1].verdict == "refuted"

import numpy as np
import pytest

from symverify import InputError, prove_interval_system
from symverify.subjects.intervals.axioms import prove_table_intervals


def test_intervals_that_are_no_group_are_tested_from_every_point():
    always_a, lengths = np.zeros((2, 2), int), np.array([[0, 0], [0, 1]])
    assert prove_table_intervals("st", "ab", always_a, lengths)[1].verdict == "refuted"


def test_a_value_that_can_be_no_element_is_refused():
    with pytest.raises(InputError, match="not among the elements"):
        prove_interval_system([0], [0], lambda a, b: [0], lambda s, t: 0)

from itertools import product

import numpy as np
import pytest

from symverify.algebra.characters.ladder import ladder_of
from symverify.algebra.permutations.group import generate
from symverify.budget import Meter


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 0, 2, 3, 4], [1, 2, 3, 4, 0]],
        [[0, 1, 2], [1, 2, 0], [1, 2, 0]],
        [[*range(1, 150), 0], [-x % 150 for x in range(150)]],
        [[1, 0, 3, 4, 2]],
    ],
    ids=["S5", "identity and repeat", "D150", "two orbits"],
)
def test_each_element_has_one_normal_form_and_a_word_that_spells_it(rows):
    generators = np.array(rows)
    order = generate(generators, Meter()).order
    ladder, seen = ladder_of(generators, order, Meter()), set()
    letters = [own for row in generators for own in (row, row.argsort())]
    for factors in product(*(rung.factors for rung in ladder.rungs)):
        element = spelled = np.arange(len(rows[0]))
        for factor in factors:
            element = element[factor]
        for letter in ladder.word_of(element):
            spelled = letters[letter][spelled]
        assert np.array_equal(spelled, element)
        seen.add(element.tobytes())
    assert len(seen) == order

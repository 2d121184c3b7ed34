import math
import re

import numpy as np
import pytest

from symverify.algebra.characters.classes import (
    conjugacy_classes,
    partitions,
    spell_value,
    symmetric_character,
)
from symverify.algebra.characters.ladder import ladder_of
from symverify.budget import Meter


def symmetric_ladder(n):
    return ladder_of(
        np.array([[1, 0, *range(2, n)], [*range(1, n), 0]]), math.factorial(n), Meter()
    )


@pytest.mark.parametrize("n", [5, 9])
def test_classes_of_a_symmetric_group_whether_listed_or_not(n):
    classes = conjugacy_classes(symmetric_ladder(n), 256, Meter())
    assert len(classes) == {5: 7, 9: 30}[n]
    assert sum(own.size for own in classes) == math.factorial(n)


def test_too_many_classes_are_not_listed():
    assert conjugacy_classes(symmetric_ladder(5), 6, Meter()) is None


def test_the_columns_of_a_symmetric_groups_table_are_orthogonal():
    shapes = list(partitions(6))
    table = np.array([[symmetric_character(x, y) for y in shapes] for x in shapes])
    products = table.T @ table
    assert np.array_equal(products, np.diag(products.diagonal()))
    assert table[:, -1].tolist() == [1, 5, 9, 10, 5, 16, 10, 5, 9, 5, 1]
    assert table[shapes.index((5, 1)), shapes.index((2, 1, 1, 1, 1))] == 3


def test_a_spelled_value_is_the_sum_of_its_roots():
    random = np.random.default_rng(0)
    for order in range(1, 31):
        exponents = random.integers(order, size=random.integers(1, 3 * order)).tolist()
        total = 0
        for term in spell_value(exponents, order).split("+"):
            root = re.fullmatch(r"(?:(\d+)\*)?E\((\d+)\)(?:\^(\d+))?", term)
            times, n, k = map(int, root.groups(1)) if root else (int(term), 1, 0)
            total += times * np.exp(2j * np.pi * k / n)
        assert total == pytest.approx(np.exp(2j * np.pi * np.array(exponents) / order).sum())
    assert spell_value([0, 1, 2], 3) == "0"

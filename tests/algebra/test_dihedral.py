from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import distances

import symverify
from symverify.algebra.permutations.dihedral import as_dihedral
from symverify.checker.orders import group_order


@st.composite
def cyclic_or_dihedral(draw):
    def involution():
        order, images = draw(st.permutations(range(6))), np.arange(6)
        for pair in np.reshape(order, (3, 2))[: draw(st.integers(0, 3))]:
            images[pair] = pair[::-1]
        return images

    a, b, turn = involution(), involution(), np.array(draw(st.permutations(range(6))))
    rows = draw(st.sampled_from([[turn], [a, b], [a, b[a]], [b[a], a]]))
    return np.array(rows + [np.argsort(row) for row in rows if draw(st.booleans())])


@given(cyclic_or_dihedral())
def test_order_membership_and_growth_agree_with_brute_force(rows):
    elements, group = distances(rows.tolist()), as_dihedral(rows)
    assert group.order == group_order(list(map(tuple, rows.tolist())), bool) == len(elements)
    members = {x for x in permutations(range(6)) if group.place(np.array(x)) is not None}
    assert members == set(elements)
    assert symverify.cayley(rows).growth == np.bincount(list(elements.values())).tolist()


def test_other_groups_are_not_taken_for_dihedral():
    assert as_dihedral(np.array([[1, 2, 3, 0], [1, 0, 2, 3]])) is None
    assert as_dihedral(np.array([[1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]])) is None


def test_a_large_dihedral_group_needs_little_memory():
    slots = np.arange(30_000)
    rows, mirror = np.array([np.roll(slots, 1), slots[::-1]]), (77 - slots) % len(slots)
    assert symverify.is_member(rows, mirror, max_megabytes=16)
    assert not symverify.is_member(rows, 7 * slots % len(slots), max_megabytes=16)


def test_growth_of_a_long_cycle():
    shift = np.roll(np.arange(20_000), 1)[None]
    assert symverify.cayley(shift, max_megabytes=4).growth == [1] * 20_000
    assert symverify.cayley(shift, inverses=True, max_megabytes=4).growth == [1, *[2] * 9_999, 1]
    with pytest.raises(symverify.OutOfBudget, match="max_megabytes"):
        _ = symverify.cayley(shift, max_megabytes=0.3).growth

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from symverify.checker.cosets import index_bound
from symverify.checker.relators import expanded, merged, relator_powers


@given(st.lists(st.integers(0, 5), max_size=12), st.integers(-3, 3), st.data())
def test_a_merged_power_is_a_conjugate_of_the_given_one(letters, exponent, data):
    """So in any group in which the third generator is an involution, both have one cycle type."""
    rows = [np.array(data.draw(st.permutations(range(7)))) for _ in "ab"]
    steps = [
        step for row in (*rows, np.array([1, 0, 3, 2, 4, 5, 6])) for step in (row, row.argsort())
    ]

    def fixed_points(powers):
        images = np.arange(7)
        for letter in (x for power in powers for x in expanded(power)):
            images = steps[letter][images]
        return [np.linalg.matrix_power(np.eye(7)[images], k).trace() for k in range(1, 8)]

    found = merged([(tuple(letters), exponent)], {4})
    assert fixed_points(found.items()) == fixed_points([(tuple(letters), exponent)])


def test_coincidences_in_a_hard_enumeration():
    """Two presentations of the trivial group, and F(2,5), which is cyclic of order 11."""
    for names, relations, order in (
        ("ab", ["a^-1*b^2*a = b^3", "b^-1*a^2*b = a^3"], 1),
        ("abc", ["b^-1*a*b = a^2", "c^-1*b*c = b^2", "a^-1*c*a = c^2"], 1),
        ("abcde", ["a*b = c", "b*c = d", "c*d = e", "d*e = a", "e*a = b"], 11),
    ):
        powers = relator_powers(relations, list(names))
        assert index_bound(set(range(0, 2 * len(names), 2)), powers, [], order, bool) == order

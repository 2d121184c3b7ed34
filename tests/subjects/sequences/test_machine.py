from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from symverify.subjects.sequences.machine import minimal


def outputs_from(moves, outputs, state, words):
    for word in words:
        now = state
        for token in word:
            now = moves[token][now]
        yield outputs[now]


@given(st.integers(0, 10**6))
def test_the_least_machine_gives_the_same_outputs_and_has_no_two_states_alike(seed):
    random = np.random.default_rng(seed)
    moves, outputs = random.integers(6, size=(2, 6)), random.integers(2, size=6)
    start, words = (
        int(random.integers(6)),
        [w for n in range(1, 8) for w in product((0, 1), repeat=n)],
    )
    least = minimal(moves, outputs, start)
    assert list(outputs_from(least.moves, least.outputs, 0, words)) == list(
        outputs_from(moves, outputs, start, words)
    )
    states = range(len(least.outputs))
    futures = {tuple(outputs_from(least.moves, least.outputs, q, [(), *words])) for q in states}
    assert len(futures) == len(states)
    reached = least.states_along(np.array(list(product((0, 1), repeat=least.radius))))
    assert {0, *reached[:, :-1].ravel()} == set(states)

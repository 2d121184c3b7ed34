"""The checker decides an interval system's three claims from its tables."""

import copy
from itertools import permutations, product

import numpy as np
import pytest
from forging import document, forged, stored_bytes
from hypothesis import example, given
from hypothesis import strategies as st

from symverify import prove_interval_system
from symverify.checker.recheck import recheck

_S3 = list(permutations(range(3)))
TABLES = [
    [[0]],
    [[1, 0], [0, 1]],
    [[(i + j) % 4 for j in range(4)] for i in range(4)],
    [[i ^ j for j in range(4)] for i in range(4)],
    [[_S3.index(tuple(b[x] for x in a)) for b in _S3] for a in _S3],
    [[max(i, j) for j in range(3)] for i in range(3)],  # no inverses
    [[0, 1], [0, 1]],  # identities on the left only
    [[0, 1, 2, 3, 4], [1, 0, 3, 4, 2], [2, 4, 0, 1, 3], [3, 2, 4, 0, 1], [4, 3, 1, 2, 0]],
]
# The first generator associates with everything, and the next does not.
TABLES.append(
    [[2 * TABLES[-1][i // 2][j // 2] + (i + j) % 2 for j in range(10)] for i in range(10)]
)


def refuted_by(number, **witness):
    claim = f"claims.{number}"
    return {"verdict": "refuted", f"{claim}.verdict": "refuted", f"{claim}.evidence": witness}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"products": stored_bytes(lambda data: data[:-4] + data[:4])}, "not proved"),
        ({"intervals": stored_bytes(lambda data: data[16:] + data[:16])}, "not proved"),
        ({"intervals": stored_bytes(lambda data: data[:-4] + b"\xff" * 4)}, "not there"),
        ({"claims": lambda claims: claims[1:]}, "missing"),
        (refuted_by(1, points=[0, 1, 2]), "no witness"),
        (refuted_by(2, point=0, interval=9), "no witness"),
    ],
)
def test_forgeries(changes, fault):
    assert fault in " ".join(recheck(forged("intervals", changes)).wrong)


def by_brute_force(table, intervals):
    elements, points = range(len(table)), range(len(intervals))
    ones = [e for e in elements if all(table[e][a] == a == table[a][e] for a in elements)]
    triples = product(elements, repeat=3)
    return [
        bool(ones)
        and all(ones[0] in row for row in table)
        and all(table[table[a][b]][c] == table[a][table[b][c]] for a, b, c in triples),
        all(
            table[intervals[r][s]][intervals[s][t]] == intervals[r][t]
            for r, s, t in product(points, repeat=3)
        ),
        all(sorted(row) == list(elements) for row in intervals),
    ]


@given(st.sampled_from(TABLES), st.integers(0, 999), st.integers(0, 2), st.booleans())
@example(TABLES[-1], 0, 0, False)
def test_only_the_true_verdicts_are_confirmed(table, seed, faults, fewer):
    random, size = np.random.default_rng(seed), len(table)
    points = max(1, size - fewer)
    quotients = [[row.index(t) if t in row else 0 for t in range(points)] for row in table[:points]]
    for s, t in random.integers(points, size=(faults, 2)):
        quotients[s][t] = int(random.integers(size))
    report = document(
        prove_interval_system(
            range(points), range(size), lambda i, j: table[i][j], lambda s, t: quotients[s][t]
        )
    )
    assert [c["verdict"] == "proved" for c in report["claims"]] == by_brute_force(table, quotients)
    assert recheck(report).status == 0
    for number in range(3):
        flipped = copy.deepcopy(report)
        claim = flipped["claims"][number]
        claim |= {
            "verdict": "refuted" if claim["verdict"] == "proved" else "proved",
            "evidence": {},
        }
        flipped["verdict"] = max(c["verdict"] for c in flipped["claims"])
        assert "this is" in recheck(flipped).wrong[0]


def test_outside_a_group_the_first_point_does_not_speak_for_the_rest():
    intervals = [[1, 1], [0, 1]]
    report = document(prove_interval_system(range(2), range(2), max, lambda s, t: intervals[s][t]))
    report["claims"][1] |= {"verdict": "proved", "evidence": {}}
    assert "not proved" in recheck(report).wrong[0]


def test_a_witness_does_not_count_from_the_end():
    def backwards(points):
        return [points[0] - 3, *points[1:]]

    report = forged("no intervals", {"claims.1.evidence.points": backwards})
    assert "no witness" in " ".join(recheck(report).wrong)

"""Groups with An or Sn on small blocks, as the prover and the checker see them."""

import json
import math
from itertools import islice
from random import Random

import numpy as np
import pytest

import symverify
from symverify.algebra.permutations import group
from symverify.algebra.permutations.chain import Chain
from symverify.algebra.permutations.images import compose, is_odd, random_elements
from symverify.budget import Meter
from symverify.checker.ledger import MALFORMED, Wrong
from symverify.checker.orders import group_order
from symverify.checker.recheck import recheck

TWISTS = {
    "Z2": [[1, 0]],
    "Z3": [[1, 2, 0]],
    "S3": [[1, 2, 0], [1, 0, 2]],
    "Z4": [[1, 2, 3, 0]],
    "D4": [[1, 2, 3, 0], [0, 3, 2, 1]],
    "A4": [[1, 2, 0, 3], [0, 2, 3, 1]],
    "Z2 beside a fixed slot": [[1, 0, 2]],
}
SHAPES = ["free", "product fixed", "product by sign", "alike", "alike by sign", "none"]


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(group, "_WORTH_BLOCKS_SLOTS", 0)


def on_blocks(twists, shape, even, count, seed=2):
    """Three random generators of that shape, then elements of every shape, on shuffled slots."""
    random, size = np.random.default_rng(seed), len(twists[0])
    inner = random_elements(np.array(twists), Random(seed))
    names, same = random.permutation(count * size), np.arange(size)

    def element(shape, even):
        top = random.permutation(count)
        if even and is_odd(top):
            top[:2] = top[1::-1]
        own = list(islice(inner, count))
        goal = np.array(twists[-1]) if shape.endswith("sign") and is_odd(top) else same
        if shape.startswith("product"):
            own[-1] = goal[np.argsort(compose(own[:-1], size))]
        elif shape != "free":
            own = [own[0] if shape == "alike" else goal] * count
        return names[(size * top[:, None] + own).ravel()][np.argsort(names)]

    rows = np.array([element(shape, even) for _ in range(3)])
    others = [element(other, sign) for other in SHAPES for sign in (False, True)]
    return rows, [*others, random.permutation(count * size)]


def checked_order(rows, proof):
    return group_order(list(map(tuple, rows.tolist())), bool, [proof])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("name", "even"), [("Z2", True), *((name, False) for name in TWISTS)], ids=str
)
def test_order_and_membership_agree_with_a_verified_chain(name, even, shape):
    rows, others = on_blocks(TWISTS[name], shape, even, 14)
    found, chain = group.generate(rows, Meter()), Chain(rows, Meter())
    chain.verify()
    proof = found.factors[0].proof().as_dict()
    assert proof["method"] == "wreath"
    assert found.order == checked_order(rows, proof) == chain.order
    for other in [*others, *islice(random_elements(rows, Random(1)), 3)]:
        assert (other in found) == chain.contains(other)


def test_a_kernel_between_the_two_shapes_is_left_to_a_chain():
    """The twists are in S3, and differ from block to block only by rotations."""
    rows, _ = on_blocks(TWISTS["Z3"], "free", False, 12)
    flips, _ = on_blocks([[1, 0, 2]], "alike by sign", False, 12)
    rows = np.vstack([rows, flips])
    (factor,) = group.generate(rows, Meter()).factors
    assert factor.proof().method != "wreath"
    assert factor.order == group_order(list(map(tuple, rows.tolist())), bool)


@pytest.mark.parametrize("name", ["Z2", "S3"])
@pytest.mark.parametrize("shape", ["product fixed", "alike by sign"])
def test_no_altered_certificate_gives_another_order(name, shape):
    rows, _ = on_blocks(TWISTS[name], shape, False, 12)
    (factor,), random = group.generate(rows, Meter()).factors, Random(0)
    for _ in range(60):
        proof = json.loads(json.dumps(factor.proof().as_dict()))
        for block in random.sample(proof["blocks"], random.randrange(2)):
            random.shuffle(block)
        letters = range(1, len(proof["program"]) + len(rows) + 1)
        kept = proof["elements"][: random.randrange(1, 5)]
        proof["elements"] = kept + random.choices(letters, k=random.randrange(4))
        try:
            found = checked_order(rows, proof)
        except (Wrong, *MALFORMED):
            continue
        assert found == factor.order


def signed(top, negated=()):
    return [2 * end + (side ^ (x in negated)) for x, end in enumerate(top) for side in (0, 1)]


SEVEN, THREE = [*range(1, 7), 0, 7, 8, 9], [*range(7), 8, 9, 7]
PAIRS = [[x, x + 1] for x in range(0, 20, 2)]
TEN, STILL = [*range(1, 10), 0], range(10)
B10 = [signed(SEVEN), signed(THREE), signed(STILL, [0]), signed(TEN), signed(STILL, STILL)]


@pytest.mark.parametrize(
    ("rows", "elements", "blocks", "fault"),
    [
        (B10, [1], PAIRS, "unalike"),
        (B10, [1, 2], PAIRS, "generate too little"),
        (B10, [1, 2, 5], PAIRS, "twists every block"),
        (B10, [1, 4, 3], PAIRS, "short cycle"),
        (B10, [4, 2, 3], PAIRS, "Jordan"),
        ([*B10[:3], B10[4]], [1, 2, 3], PAIRS, "Jordan"),  # two orbits of blocks
        (B10, [1, 2, 0], PAIRS, "malformed"),
        (B10, [1, 2, 3], PAIRS[1:], "share out"),
        (B10, [1, 2, 3], [[0, 2], [1, 3], *PAIRS[2:]], "splits a block"),
    ],
)
def test_a_false_certificate_is_refused(rows, elements, blocks, fault):
    proof = {"slot": 0, "method": "wreath", "program": [], "elements": [1, 2, 3], "blocks": PAIRS}
    assert checked_order(np.array(B10), proof) == 2**10 * math.factorial(10)
    with pytest.raises(Wrong, match=fault):
        checked_order(np.array(rows), proof | {"elements": elements, "blocks": blocks})


def test_signed_permutations_of_many_slots(tmp_path):
    random, slots = np.random.default_rng(0), 300
    matrices = np.array([np.eye(slots)[random.permutation(slots)] for _ in range(3)])
    matrices[:, : 2 * (slots // 5)] *= -1
    matrices[0, :2] = matrices[0, 1::-1]  # so that one is odd on the slots
    report = symverify.verify(matrices, kind="signed", max_megabytes=64)
    assert int(report.group.order) == 2 ** (slots - 1) * math.factorial(slots)
    assert recheck(json.loads(json.dumps(report.model_dump()))).status == 0

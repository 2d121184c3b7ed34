"""An order is confirmed from its certificate, and no certificate leads to a wrong one."""

import json
from random import Random

import numpy as np
import pytest
from forging import forged
from hypothesis import given
from support import DATA, generator_sets
from sympy.combinatorics import Permutation, PermutationGroup

import symverify
from symverify.algebra.permutations import chain, group
from symverify.budget import Meter
from symverify.checker import chains, orders
from symverify.checker.ledger import MALFORMED, Wrong
from symverify.checker.orders import group_order
from symverify.checker.recheck import recheck

FROM_GAP = json.loads((DATA / "gap-orders.json").read_text())
S3_WR_S3 = [
    [1, 0, *range(2, 9)],
    [1, 2, 0, *range(3, 9)],
    [*range(3, 9), 0, 1, 2],
    [3, 4, 5, 0, 1, 2, 6, 7, 8],
]
A9 = [[*range(1, 9), 0], [1, 2, 0, *range(3, 9)]]
S4 = [[1, 2, 3, 0], [0, 2, 3, 1]]


def proofs_of(rows):
    return [factor.proof().as_dict() for factor in group.generate(np.array(rows), Meter()).factors]


def order_by(rows, proofs):
    return orders.group_order(list(map(tuple, rows)), bool, proofs)


@pytest.fixture
def no_search(monkeypatch):
    """A whole certificate leaves nothing to look for."""
    monkeypatch.setattr(orders, "_searched", None)
    monkeypatch.setattr(chains.Chain, "_random_elements", None)


@pytest.fixture
def always_bound(monkeypatch):
    monkeypatch.setattr(group, "_WORTH_BOUNDING_STEPS", 0)


@pytest.mark.usefixtures("no_search", "always_bound")
@pytest.mark.parametrize("entry", FROM_GAP, ids=lambda entry: entry["gap"])
def test_certificates_give_the_orders_that_gap_found(entry):
    rows = entry["generators"]
    assert order_by(rows, proofs_of(rows)) == int(entry["order"])


@pytest.mark.usefixtures("no_search")
@pytest.mark.parametrize("entry", FROM_GAP[:12], ids=lambda entry: entry["gap"])
def test_generators_that_verification_adds_are_spelt_too(entry, monkeypatch):
    monkeypatch.setattr(chain, "_QUIET_SIFTS", 0)
    monkeypatch.setattr(chain.Chain, "_descend", lambda *_: None)
    rows = entry["generators"]
    assert order_by(rows, proofs_of(rows)) == int(entry["order"])


@given(generator_sets(most_slots=12, most=4))
def test_whole_partial_and_empty_certificates_agree_with_sympy(rows):
    order, proofs = PermutationGroup(*map(Permutation, rows)).order(), proofs_of(rows)
    partial = [p | {"elements": p["elements"][::2]} if "base" in p else p for p in proofs]
    no_base = [p | {"base": []} if "base" in p else p for p in proofs]
    assert {order_by(rows, given) for given in (proofs, partial, no_base, proofs[1:], [])} == {
        order
    }


def test_slots_past_a_byte():
    affine = [[*range(1, 263), 0], [4 * x % 263 for x in range(263)]]
    assert order_by(affine, proofs_of(affine)) == order_by(affine, []) == 263 * 131


@pytest.mark.usefixtures("always_bound")
@pytest.mark.parametrize(("rows", "order"), [(S3_WR_S3, 1296), (A9, 181_440), (S4, 24)])
def test_no_altered_certificate_gives_another_order(rows, order):
    random, (proof,) = Random(0), proofs_of(rows)
    for _ in range(150):
        altered = json.loads(json.dumps(proof))
        lists = [
            *altered["program"],
            *altered.get("blocks", []),
            altered["elements"],
            altered.get("base"),
        ]
        for numbers in random.choices(list(filter(None, lists)), k=2):
            numbers[random.randrange(len(numbers))] = random.randrange(-3, 12)
        try:
            found = order_by(rows, [altered])
        except (Wrong, *MALFORMED):
            continue
        assert found == order


def jordan(*program):
    return {"method": "jordan", "program": list(program), "elements": [2 + len(program)]}


def bound(*blocks):
    return {"method": "bound", "program": [], "elements": [], "base": [], "blocks": list(blocks)}


def by_chain(program, elements, base=(0,)):
    return {"method": "chain", "program": program, "elements": elements, "base": list(base)}


SEVEN_AND_THREE = [[*range(1, 7), 0, 8, 9, 7], [1, 0, *range(2, 10)]]
PSL_2_7 = [[*range(1, 7), 0, 7], [7, 6, 3, 2, 5, 4, 1, 0]]


@pytest.mark.parametrize(
    ("rows", "proof", "fault"),
    [
        (S4, {"method": "cycles"}, "cycle lengths"),
        ([[1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]], {"method": "cycles"}, "cycle lengths"),
        ([[1, 0]], {"method": "cycles", "base": [0]}, "idle parts"),
        ([[1, 0]], {"method": "cycles", "slot": 1}, "no factor"),
        (SEVEN_AND_THREE, jordan([1]), "Jordan"),  # not transitive
        (PSL_2_7, jordan([1]), "Jordan"),  # the cycle leaves too few slots
        (A9, jordan([2]), "Jordan"),  # the cycle is too short
        (A9, jordan([1], [2]) | {"elements": [3]}, "program's last"),
        (S4, by_chain([[3]], [3]), "line is malformed"),
        (S4, by_chain([[0]], [3]), "line is malformed"),
        (S4, by_chain([[1]], [4]), "elements are malformed"),
        (S4, by_chain([[1]], [3, 3]), "elements are malformed"),
        (S4, by_chain([[1, -1]], [3]), "moves nothing"),
        (S4, by_chain([[1]], [3], (0, 0)), "repeats a slot"),
        (S4, bound([0, 2], [1, 3]), "splits a block"),
        (S4, bound([0], [1], [2], [3]), "share out"),  # its two signs would be one
        (S4, bound([0, 1, 2, 3]), "share out"),
        (S3_WR_S3, bound([0, 1, 2], [3, 4, 5]), "share out"),
        (S3_WR_S3, bound([0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 1, 2]), "overlap"),
        (S3_WR_S3, bound(), "does not meet"),
    ],
)
def test_a_false_certificate_is_refused(rows, proof, fault):
    with pytest.raises(Wrong, match=fault):
        order_by(rows, [{"slot": 0} | proof])


def test_a_factor_has_one_certificate():
    with pytest.raises(Wrong, match="two certificates"):
        order_by(S4, proofs_of(S4) * 2)


@pytest.mark.usefixtures("no_search")
@pytest.mark.parametrize("name", ["s8", "a5", "giant", "dihedral", "a4 x z2"])
def test_a_report_carries_what_its_order_needs(name):
    assert recheck(forged(name, {})).status == 0


@pytest.mark.parametrize("name", ["a5", "giant", "dihedral", "a4 x z2"])
@pytest.mark.parametrize("factors", [lambda factors: factors, []], ids=["whole", "empty"])
def test_a_wrong_order_is_not_confirmed(name, factors):
    changes = {"claims.order.evidence.factors": factors}
    assert recheck(forged(name, changes)).status == 0
    places = "claims.order.theorem.order", "claims.order.evidence.order", "group.order"
    changes |= dict.fromkeys(places, lambda order: str(int(order) // 2)) | {"group.name": None}
    assert "the order differs" in recheck(forged(name, changes)).wrong[0]


def test_jordans_theorem_needs_a_prime_cycle_and_one_orbit():
    cycle = [*range(1, 37), 0]
    for rows in (
        [[*range(1, 36), 0], [5 * x % 36 for x in range(36)], [7 * x % 36 for x in range(36)]],
        [[*cycle, 37, 38], [1, 0, *range(2, 37), 38, 37], [*range(37), 38, 37]],
        puzzle_of_two_halves(),
    ):
        assert group_order(list(map(tuple, rows)), bool) == symverify.group_order(rows)


def puzzle_of_two_halves():
    """S16 wr S2, which has long cycles of even length."""
    return [[*range(1, 16), 0, *range(16, 32)], [1, 0, *range(2, 32)], [*range(16, 32), *range(16)]]


def test_jordans_theorem_at_its_edges():
    """PGammaL(2,32) has a cycle of 31 = n - 2, and S17 wr S2 one of 17 = n / 2."""

    def times(a, b):
        product = 0
        for bit in range(5):
            product ^= a * (b >> bit & 1)
            a = a << 1 ^ 37 * (a >> 4)
        return product

    field = range(32)
    inverse = [32, *(next(y for y in field if times(x, y) == 1) for x in field[1:]), 0]
    maps = [(*(f(x) for x in field), 32) for f in (lambda x: x ^ 1, lambda x: times(x, 2))]
    assert group_order([*maps, tuple(inverse)], bool) == 32 * 31 * 33
    shift, halves = (*range(1, 17), 0, *range(17, 34)), (*range(17, 34), *range(17))
    assert group_order([shift, halves], bool) == 2 * 17 * 17

"""What the checker must not confirm, though nothing in it is plainly malformed."""

import json
from itertools import count

import numpy as np
import pytest
from forging import document, forged, passed_off
from hypothesis import given
from hypothesis import strategies as st
from support import S3, S4, matrices

from symverify import OutOfBudget, verify
from symverify.budget import Meter
from symverify.checker import exact_claims
from symverify.checker.command import describe
from symverify.checker.cosets import index_bound
from symverify.checker.ledger import Skipped
from symverify.checker.orders import group_order
from symverify.checker.recheck import recheck
from symverify.checker.relators import expanded, merged, relator_powers
from symverify.checker.rounding import FORMATS, mass_bounds
from symverify.numerics.accumulation import HUGE


@pytest.mark.parametrize(
    ("rows", "kind", "options"),
    [
        (S4, "permutation", {"relations_only": True}),
        (S4, "function", {}),
        ([[0, 0, 1]], "function", {}),
    ],
)
def test_honest_reports_whose_budget_ran_out(rows, kind, options, monkeypatch):
    for last in range(0, 30, 2):
        ticks = count()

        def tick(*_, ticks=ticks, last=last):
            if next(ticks) >= last:
                raise OutOfBudget("cut short")

        monkeypatch.setattr(Meter, "tick", tick)
        report = verify(rows, "S4" if rows is S4 else None, kind=kind, **options)
        assert recheck(document(report)).status == 0


@pytest.mark.parametrize("name", ["exact", "s3"])
def test_nothing_rests_on_an_order_that_is_not_confirmed(name, monkeypatch):
    def give_up(*_):
        raise Skipped("too hard")

    monkeypatch.setattr(exact_claims, "group_order", give_up)
    ledger = recheck(forged(name, {}))
    assert not ledger.wrong
    assert (ledger.status, ledger.skipped) == (3, ["the group has 6 elements: too hard"])


def test_an_order_that_is_given_beside_an_unknown_claim():
    changes = {"claims.order.verdict": "unknown", "verdict": "unknown", "group.name": None}
    assert "out of place" in recheck(forged("two orbits", changes)).wrong[0]


@pytest.mark.parametrize(
    "relations", ["a^3 = a", "a^3 = a, a^0", "a^3 = a, a^2 = a^2", "a*a*a = a"]
)
def test_a_monoid_is_not_bounded_as_a_group(relations):
    as_group = verify([[1, 0]], f"<a | {relations}>").claims_of("presents")[0].evidence
    report = document(verify([[1, 0]], f"<a | {relations}>", kind="function"))
    assert "not the order" in recheck(passed_off(report, "presents", **as_group)).wrong[0]


def test_an_inequality_is_no_relator():
    report = document(verify(["(1,2)"], "<a | a^2, a^3 = 1>"))
    text = json.dumps(report).replace("op1^3 = 1", "op1^3 != 1")
    report = passed_off(json.loads(text), "relation")
    report = passed_off(report, "presents", steps=[{"subgroup": [], "index": 2}], last_order="1")
    assert "no equation" in recheck(report).wrong[0]


def test_a_drift_between_the_two_ends_is_neither_proved_nor_refuted():
    gaining = document(verify(matrices(S3, 0.5), kind="stochastic", depth=3, tolerance=3e-7))
    assert recheck(passed_off(gaining, "drift")).status == 1
    assert (
        recheck(
            forged("losing", {"claims.drift.evidence.slot": 0, "claims.drift.evidence.commands": 1})
        ).status
        == 3
    )
    unbroken = document(verify(matrices(S3, 1e-9), depth=10**12, dtype="float64"))
    assert "this is unknown" in recheck(passed_off(unbroken, "drift")).wrong[0]


def test_the_checker_bounds_no_mass_once_the_gain_is_unbounded():
    lost, gained = mass_bounds([[[2.0, 0.0], [-1.0, 1.0]]], FORMATS["float64"])
    assert lost(10**6) == gained(10**6) == HUGE


def test_tf32_cuts_both_operands():
    just_over = 1 + 2**-12
    assert FORMATS["tf32"].applied([[just_over]], [just_over]) == [1]
    assert FORMATS["float32"].applied([[just_over]], [1.0]) == [just_over]


@pytest.mark.parametrize(
    ("matrix", "kind", "tolerance", "images"),
    [
        ([[0.9, 0.9], [0.1, 0.1]], "function", 0.25, [1, 1]),
        ([[0.75, 0.0], [0.0, 1.0]], "permutation", 0.25, [1, 0]),
    ],
)
def test_a_snap_is_not_refuted_by_naming_a_far_operator(matrix, kind, tolerance, images):
    report = document(verify(matrix, kind=kind, snap_tolerance=tolerance))
    error = np.abs(matrix - np.eye(2)[:, images])
    report["operators"][0] |= {"images": images, "leak": max(*error.sum(0), *error.sum(1))}
    assert "a nearer one" in recheck(report).wrong[0]


def test_a_leak_of_a_half_does_not_show_that_the_snap_is_unique():
    report = document(verify(np.full((2, 2), 0.5), kind="function", snap_tolerance=9))
    assert recheck(passed_off(report, "snap")).status != 0
    assert recheck(document(verify(np.diag([0.5, 1]), snap_tolerance=0.5))).status == 0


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


def test_only_a_confirmed_report_is_called_so_and_its_text_stays_text():
    report = forged(
        "s3", {"claims": lambda claims: [*claims, claims[0] | {"statement": "\x1b[2J"}]}
    )
    lines = describe(report, recheck(report))
    assert all(line.isprintable() and "confirmed" not in line for line in lines)


def test_a_relator_that_cancels_makes_no_involution():
    report = document(verify(["(1,2)"], "<a | a*a^-1>"))
    steps = [{"subgroup": [], "index": 2}]
    assert recheck(passed_off(report, "presents", steps=steps, last_order="1"), seconds=0.1).status


def test_potentials_may_be_shifted():
    shifted = {"drift.bound.potentials": lambda heights: [height - 1 for height in heights]}
    assert recheck(forged("s3", shifted)).status == 0


def test_operators_that_overflow_their_format_are_not_called_wrong():
    report = verify(np.diag([-1e5, 1]), kind="stochastic", dtype="float16", depth=3)
    assert recheck(document(report)).status == 3

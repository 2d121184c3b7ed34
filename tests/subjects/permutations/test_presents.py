import json
from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from support import DATA, S3, S4, distances, generator_sets, matrices, verdict

import symverify
from symverify import Presentation, present, read_presentation, verify
from symverify.algebra.cosets import comparison
from symverify.algebra.cosets import enumeration as cosets
from symverify.algebra.cosets.induction import Descent
from symverify.algebra.presentations.library import named_presentations
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.subjects.permutations import presents

Z6 = Action(("a",), np.array([[1, 0, 3, 4, 2]]))
FAMILIES = [
    "S2",
    "S3",
    "S12",
    "A3",
    "A4",
    "A9",
    "Z1",
    "Z12",
    "Z500",
    "D3",
    "D6",
    "D101",
    "B2",
    "B7",
]
PSL27 = read_presentation("PSL(2,7)").standard


@pytest.mark.parametrize("name", FAMILIES + [entry.name for entry in named_presentations()])
def test_every_library_entry_is_proved(name):
    entry = read_presentation(name)
    report = verify(entry.standard, name)
    assert (verdict(report, "presents"), report.verdict) == ("proved", "proved")
    assert int(report.group.order) == entry.order


@pytest.mark.parametrize(("name", "order"), [("j1", "175560"), ("e8", "696729600")])
def test_larger_groups(name, order):
    report = verify(DATA / f"{name}.json", DATA / f"{name}.txt")
    assert (report.verdict, report.group.order) == ("proved", order)


def test_spelling_and_order_do_not_matter():
    random, names = Random(0), [f"s{i}" for i in range(1, 40)]
    relations = [f"{a} = {a}^-1" for a in names]
    for i, a in enumerate(names):
        for j, b in enumerate(names[:i]):
            forms = [f"[{a},{b}]", f"{a}^{b} = {a}", f"({b}*{a}*{b}*{a})^s7"]
            relations.append(f"{a}*{b}*{a} = {b}*{a}*{b}" if i == j + 1 else random.choice(forms))
    random.shuffle(relations)
    text = f"<{', '.join(random.sample(names, len(names)))} | {', '.join(relations)}>"
    assert verify(read_presentation("S40").standard, text)


def test_lost_deductions_are_made_up_for(monkeypatch):
    monkeypatch.setattr(cosets, "_PENDING_DEDUCTIONS", 1)
    assert verify(read_presentation("M12").standard, "M12")


@pytest.mark.parametrize(
    ("operators", "presentation"),
    [
        ([[0, 1, 2, 3]] * 3, "S4"),
        ([S4[0], S4[1], S4[0]], "S4"),
        ([[1, 0, 2]] * 11, "S12"),
        (S4, "<a,b,c | aba = bab, bcb = cbc, ac = ca>"),
        (S4, "B3"),
        (PSL27, "<a,b | a^2, b^3, (ab)^7, [a,b]^8>"),
        (PSL27, "<a,b | a^2, b^3, (ab)^7>"),
        (PSL27, "<a,b | >"),
        (["(1,2,3)"], "<a | a^3000000000000000>"),
        (["(1,2,3)", "(1,2)"], "D12"),
        (["(1,2)", "(3,4)"], "Q8"),
        (["(1,2)(3,4)", "(1,3,5)"], "<a,b | a^2 = b^3, b^3 = (ab)^5>"),  # a central extension
    ],
)
def test_proper_quotients_are_refuted(operators, presentation):
    report = verify(operators, presentation)
    (claim,) = report.claims_of("presents")
    assert claim.verdict == "refuted"
    if verdict(report, "relation") == "proved":
        assert verify(operators, claims=claim.evidence["word"])
        assert verify(operators, presentation, relations_only=True)


@pytest.mark.parametrize("budget", [{"max_seconds": 0.5}, {"max_megabytes": 1, "max_seconds": 2}])
def test_a_hard_true_claim_is_unknown(budget, monkeypatch):
    monkeypatch.setattr(comparison, "descend_by_words", lambda *_: None)
    rest = ", ".join(f"[a,b^{k}]^2" for k in range(2, 9))
    text = f"<a,b | a^2, b^16, (ab)^15, [a,b]^3, {rest}>"
    (claim,) = verify([[1, 0, *range(2, 16)], [*range(1, 16), 0]], text, **budget).claims_of(
        "presents"
    )
    assert claim.verdict == "unknown"
    assert "`max_" in claim.detail


def test_the_cubes_relations_alone_are_not_enough():
    cube = read_presentation("Rubik").standard.images
    report = verify(cube[[0, 1, 2, 1, 2, 0]], "Rubik")
    assert (verdict(report, "relation"), verdict(report, "presents")) == ("proved", "refuted")


@settings(max_examples=30)
@given(generator_sets(most_slots=6))
def test_a_discovered_presentation_fits_its_group_and_no_quotient(rows):
    text = str(present(rows))
    assert int(verify(rows, text).group.order) == len(distances(rows))
    assert verify(rows, text)
    trivial = [sorted(rows[0])] * len(rows)
    assert bool(verify(trivial, text)) == (len(distances(rows)) == 1)


def test_a_large_group_is_presented_with_more_generators():
    entries = json.loads((DATA / "gap-orders.json").read_text())
    rows = next(entry["generators"] for entry in entries if entry["gap"] == "MathieuGroup(24)")
    found = present(rows)
    assert len(found.generators) > len(rows)
    assert verify(rows, str(found))
    assert verify([sorted(rows[0])] * len(rows), str(found)).verdict == "refuted"


def test_a_step_that_needs_more_effort_is_tried_again_in_the_same_order():
    pairs = {frozenset(pair): number for number, pair in enumerate(combinations(range(20), 2))}
    moves = [1, 0, *range(2, 20)], [*range(1, 20), 0]
    rows = [[pairs[frozenset(move[x] for x in pair)] for pair in pairs] for move in moves]
    assert len(present(rows).relations) < 400


BY_ACTION = Presentation(("a",), (), standard=Z6, complete=False)


def test_a_descent_must_meet_the_order(monkeypatch):
    monkeypatch.setattr(presents, "compare", lambda *_: Descent((((), 5),), 1))
    with pytest.raises(Inconsistent):
        verify(S3, "S3")


@pytest.mark.parametrize(
    ("cycles", "expected"),
    [("(1,2,3,4,5,6)", "proved"), ("(1,2,3)", "refuted"), ("(1,2,3,4)(5,6,7)", "refuted")],
)
def test_a_group_that_an_action_defines(cycles, expected):
    assert verdict(verify([cycles], BY_ACTION), "presents") == expected


def test_equal_orders_are_not_an_isomorphism():
    swapped = Presentation(
        ("a", "b"), (), standard=Action(("a", "b"), np.array(S3)), complete=False
    )
    assert verdict(verify(["(1,2)", "(1,2,3)"], swapped), "presents") == "refuted"


def test_presents_rests_on_the_snap_and_the_relations():
    assert verdict(verify(matrices(S3, 0.2), "<a,b | >"), "presents") == "unknown"
    assert verdict(verify(["(1,2)", "(3,4)"], "S3"), "presents") == "refuted"


def test_presents_needs_the_order():
    claim = presents.prove_presents(Presentation(("a",), ()), Z6, [], None, Meter())
    assert claim.verdict == "unknown"


def test_a_standard_action_on_other_slots():
    standard = Action(("a", "b"), np.array(S3))
    group = symverify.Presentation(("a", "b"), (), standard=standard, complete=False)
    assert verify(["(1,2)(4,5)", "(2,3)(4,5)"], group)
    assert verify(["(1,2)(6,7)", "(1,2)(4,5)"], group).verdict == "refuted"

import numpy as np
import pytest
from support import S4, matrices, verdict

import symverify
from symverify import InputError, verify
from symverify.algebra.words.action import Action
from symverify.checker.recheck import recheck

AUTOMATON = {"a": [1, 2, 3, 0], "b": [1, 0, 2, 3], "c": [0, 0, 2, 3]}


def test_functions():
    report = verify(
        AUTOMATON, "<a,b,c | a^4, c*c = c, b*c = c, a^-1*a>", kind="function", relations_only=True
    )
    assert (report.verdict, report.monoid.order, report.monoid.is_group) == ("proved", "256", False)
    assert verify(AUTOMATON, "<a,b,c | c*b = c>", kind="function").verdict == "refuted"
    with pytest.raises(InputError, match="merges"):
        verify(AUTOMATON, "<a,b,c | [a,c]>", kind="function")
    report = verify(S4, "S4", kind="function")
    assert (report.verdict, report.monoid.is_group, report.monoid.reset_word) == (
        "proved",
        True,
        None,
    )


@pytest.mark.parametrize(
    ("operators", "text", "expected"),
    [
        ([[0, 0], [1, 1]], "<a,b | aa = a, bb = b, ab = b, ba = a>", "proved"),
        ([[0, 0], [1, 1]], "<a,b | aa = a, bb = b, aba = a, bab = b>", "refuted"),
        ([[1, 2, 1]], "<a | a^3 = a>", "proved"),
        ([[1, 2, 1]], "<a | a^4 = a^2>", "refuted"),
        ([[1, 2, 1]], "<a | a^5 = a>", "refuted"),
        ([[1, 0]], "<a | a^3 = a>", "refuted"),  # true of the group, false of the monoid
        ([[0, 0], [1, 1]], "<a,b | aa = a, bb = b>", "unknown"),
    ],
)
def test_presented_monoids(operators, text, expected):
    report = verify(dict(zip("ab", operators)), text, kind="function", max_megabytes=4)
    assert verdict(report, "presents") == expected


def test_a_presented_monoid_is_not_taken_for_its_largest_group(monkeypatch):
    monkeypatch.setattr("symverify.subjects.sequences.cones.depth._LONGEST", 50)

    unmoved = {"a": [0, 1], "b": [0, 1]}
    with pytest.raises(InputError, match="this is a monoid"):
        verify(unmoved, np.array([[0, 1], [1, 1]]))
    assert verify(unmoved, np.array([[0, 1], [1, 1]]), kind="function").verdict == "refuted"

    def machine(rows, text):
        network = {"transitions": matrices(rows), "start": np.eye(2)[0], "readout": np.eye(2)}
        report = verify(network, text, kind="recurrent")
        assert not recheck(report.model_dump()).wrong
        return report.claims_of("presents")[0]

    flip_flop = "<a,b | aa = a, bb = b, ab = b, ba = a>"
    assert machine([[0, 0], [1, 1]], flip_flop).verdict == "proved"
    assert machine([[0, 1], [0, 1]], flip_flop).verdict == "refuted"
    for text in ("<a,b | aa, ab = a>", "<a,b | b = aa, a = a^-1>"):
        claim = machine([[1, 0], [0, 1]], text)
        assert (claim.verdict, "group" in claim.statement) == ("proved", True)


def test_a_monoid_is_not_taken_for_a_group():
    assert verdict(verify([[1, 0]], "<a | a^3 = a>", kind="function"), "presents") == "refuted"
    assert verdict(verify([[1, 0]], "<a | a^3 = a, a^0>", kind="function"), "presents") == "refuted"


def test_a_monoid_that_is_enumerated_or_too_large():
    resets = {"a": [0, 0], "b": [1, 1]}
    for text, expected in (
        ("aa = a, bb = b, ab = b, ba = a", "proved"),
        ("aa = a, bb = b", "unknown"),
    ):
        report = verify(resets, f"<a,b | {text}>", kind="function", max_megabytes=1)
        assert verdict(report, "presents") == expected
    assert verify({"a": [0]}, kind="function").monoid.reset_word == "1"


def test_a_group_is_not_enumerated_as_a_monoid():
    assert verify(symverify.read_presentation("S12").standard, "S12", kind="function")
    assert verify(["(1,2)"], "<a | a^3 = a>")


def test_an_infinite_monoid_is_refuted_by_its_abelian_group():
    report = verify([[1, 2, 1]], "<a | >", kind="function", max_megabytes=1)
    assert verdict(report, "presents") == "refuted"


def test_a_table_that_breaks_the_relations_refutes_nothing(monkeypatch):
    wrong = Action(("op1",), np.array([[1, 2, 3, 3]]))
    monkeypatch.setattr("symverify.algebra.monoids.presented_monoid", lambda *_: wrong)
    assert verdict(verify([[0, 0]], "<a | aa = a>", kind="function"), "presents") == "unknown"


def test_a_group_of_functions_may_have_a_huge_power():
    assert verify({"a": [1, 0]}, "<a | a^2, a^3000000>", kind="function", max_megabytes=1)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import S4, generator_sets, matrices, verdict
from sympy.combinatorics import Permutation

from symverify import InputError, read_presentation, verify
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent, OutOfBudget
from symverify.solver import smt
from symverify.solver.smt import Obligation, Prover
from symverify.subjects.permutations import equations
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.structure import prove_orthogonality

M11 = read_presentation("M11").standard.images


@st.composite
def words(draw, generators, depth=3):
    """A word as text, and its value worked out by SymPy."""
    shape = draw(st.sampled_from("g*@^[c" if depth else "g"))
    if shape == "g":
        return draw(st.sampled_from(list(generators.items())))
    (u, a), (v, b) = draw(words(generators, depth - 1)), draw(words(generators, depth - 1))
    n = draw(st.sampled_from([-7, -1, 0, 2, 6, 60, 10**15 + 1]))
    return {
        "*": (f"({u}*{v})", a * b), "@": (f"({u} @ {v})", b * a), "^": (f"({u}^{n})", a ** (n % 840)),
        "[": (f"[{u},{v}]", ~a * ~b * a * b), "c": (f"({u}^{v})", ~b * a * b),
    }[shape]  # fmt: skip


@given(generator_sets(), st.data())
def test_equations_agree_with_sympy(rows, data):
    generators = dict(zip("abc", map(Permutation, rows)))
    (u, a), (v, b) = data.draw(words(generators)), data.draw(words(generators))
    claims = [f"{u} = {v}", f"{u} != {v}", f"{u} = {a.array_form}"]
    found = [c.verdict == "proved" for c in verify(generators, claims=claims).claims_of("equation")]
    assert found == [a == b, a != b, True]


def test_z3_catches_a_wrong_lemma(monkeypatch):
    monkeypatch.setattr(equations, "compose", lambda steps, degree: np.arange(degree))
    assert (
        verdict(verify(["(1,2,3,4,5)"], "<a | a^16>", relations_only=True), "relation") != "proved"
    )


def test_contradictory_assumptions_prove_nothing():
    with pytest.raises(OutOfBudget, match="contradict"):
        Prover(Meter()).countermodel(Obligation("(assert false)", ("true",), "QF_UF"))


def test_one_bad_slot_in_a_thousand():
    pairs = np.arange(1000) ^ 1
    pairs[-4:] = [997, 998, 996, 999]
    (claim,) = verify([pairs], "<a | a^2>").claims_of("relation")
    assert (claim.verdict, claim.evidence["slot"]) == ("refuted", 996)


def test_word_order_and_the_hint_to_transpose():
    transposed = matrices(M11).transpose(0, 2, 1)
    report = verify(transposed, "M11")
    assert verdict(report, "relation") == "refuted"
    assert 'orientation="row"' in report.notes[0]
    assert verify(transposed, "M11", orientation="row")
    assert verify(np.argsort(M11), "M11", orientation="row")


def test_the_hint_to_bind_otherwise():
    shuffled = {"x": S4[1], "y": S4[0], "z": S4[2]}
    (hint,) = verify(shuffled, "S4").notes
    assert "y, which does (1,2), were meant as s1 and not as s2" in hint
    assert "learned wrongly" in hint
    assert hint.endswith('use bind={"s1": "y", "s2": "x", "s3": "z"}.')
    assert verify(shuffled, "S4", bind={"s1": "y", "s2": "x", "s3": "z"})
    assert verify(shuffled, "S3", bind={"s1": "y", "s2": "x"}).group.order == "6"
    assert verify({"S2": S4[1], "S1": S4[0], "S3": S4[2]}, "S4")
    with pytest.raises(InputError, match="two generators"):
        verify(shuffled, "S3", bind={"s1": "x", "s2": "x"})


def test_the_articles_checks():
    named = dict(zip(["AB", "BC", "CD"], matrices(S4, 1e-5)))
    report = verify(named)
    assert [claim.statement for claim in report.claims_of("derivation")] == [
        "AC = AB @ BC @ AB = (1,3)",
        "AD = AC @ CD @ AC = (1,4)",
    ]
    pairs = report.claims_of("commutation")[0].evidence["not_commuting"]
    assert [pair[:2] for pair in pairs] == [["AB", "BC"], ["BC", "CD"]]
    assert verdict(report, "orthogonality") == report.verdict == "proved"
    define = ["AC = AB @ BC @ AB", "AD = AC @ CD @ AC"]
    assert verify(named, define=define, claims=["AD = (1,4)", "AB*BC != BC*AB"])
    assert verify(named, define=define, claims="AD = (1,3)").verdict == "refuted"
    assert verify(named, claims="AB*CD != CD*AB").verdict == "refuted"


def test_nothing_rests_on_a_failed_snap():
    report = verify(matrices(S4, 0.2), "S4")
    assert [verdict(report, kind) for kind in ("snap", "relation", "presents")] == [
        "refuted", "unknown", "unknown",
    ]  # fmt: skip
    assert report.group is None
    with pytest.raises(InputError, match="no exact operators"):
        _ = report.permutations


def test_no_time_proves_nothing():
    report = verify(S4, "S4", max_seconds=1e-9)
    assert verdict(report, "relation") == verdict(report, "presents") == "unknown"


def test_functions_that_move_different_slots_need_not_commute():
    (claim,) = verify([[1, 1, 2], [0, 2, 2]], kind="function").claims_of("commutation")
    assert claim.statement == "op1 and op2 do not commute"


def test_a_merging_operator_is_not_orthogonal(monkeypatch):
    equations = Equations(Action(("a",), np.array([[1, 0]])), smt.Prover(Meter()))
    monkeypatch.setattr(equations, "counterexample", lambda _: 0)
    with pytest.raises(Inconsistent):
        prove_orthogonality(equations, None)


def test_z3_and_the_replay_must_agree_on_commuting(monkeypatch):
    monkeypatch.setattr(Equations, "counterexample", lambda *_: 0)
    with pytest.raises(Inconsistent, match="disagree"):
        verify(["(1,2)", "(1,2)(3,4)"], kind="function")


@pytest.mark.parametrize("slots", [2, 48, 49, 97])
def test_two_functions_that_differ_only_on_the_last_slot_reached(slots):
    shift = [*range(1, slots), 0]
    report = verify(
        {"a": shift, "b": [*shift[:-1], slots - 1]},
        kind="function",
        claims="a = b",
        max_megabytes=1,
    )
    assert report.claims_of("equation")[0].evidence == {"slot": slots - 1}

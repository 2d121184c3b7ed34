import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, S3, S4, distances, generator_sets, matrices, verdict

from symverify import InputError, prove_equivariance, verify
from symverify.checker.recheck import recheck

SIGNED = (
    matrices([*S3, [0, 1, 2]], 1e-4) * np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1]], "f")[:, None]
)
AUTOMATON = {"a": [1, 2, 3, 0], "b": [1, 0, 2, 3], "c": [0, 0, 2, 3]}
ELEMENTS = list(permutations(range(3)))
TABLE = [[ELEMENTS.index(tuple(b[x] for x in a)) for b in ELEMENTS] for a in ELEMENTS]


def status(report):
    return recheck(json.loads(json.dumps(report.model_dump()))).status


def test_signed_permutations(tmp_path):
    report = verify(SIGNED, "B3", kind="signed", depth=10)
    assert (report.verdict, report.group.order, status(report)) == ("proved", "48", 0)
    assert "length" in report.claims_of("conservation")[0].statement
    assert verify(np.abs(SIGNED), "B3", kind="signed").verdict == "refuted"
    assert verify(SIGNED, kind="signed", depth=10**4).verdict == "refuted"
    report.save(tmp_path / "r.html")


@pytest.mark.parametrize(
    ("operators", "kind"),
    [
        (SIGNED, "signed"),
        (AUTOMATON, "function"),
        (np.full((3, 3), 1 / 3), "doubly-stochastic"),
        (matrices(S3, 0.3), "stochastic"),
    ],
)
def test_a_failed_snap_suggests_a_kind(operators, kind, tmp_path):
    assert verify(operators).notes == [f'These operators would fit kind="{kind}".']
    report = verify(operators, kind=kind)
    assert report
    for extension in ("html", "md", "json"):
        report.save(tmp_path / f"r.{extension}")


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


def test_many_mixers_make_few_claims():
    stack = np.random.default_rng(0).random((20_000, 4, 4)) + 0.5
    for axis in (2, 1) * 12:
        stack /= stack.sum(axis, keepdims=True)
    report = verify(stack := stack.astype("f"), kind="doubly-stochastic", depth=1_000)
    assert (report.verdict, len(report.claims), len(report.mixing.worst)) == ("proved", 4, 10)
    assert status(verify(stack[:50], kind="doubly-stochastic", depth=1_000)) == 0
    stack[12_345] *= 1.001
    report = verify(stack, kind="stochastic", depth=100)
    assert [claim.verdict for claim in report.claims] == ["proved", "refuted", "refuted"]
    assert report.mixing.worst[0].index == 12_345
    assert report.mixing.mass >= 1.001**100 - 1 > 0.01 > 1.001**report.safe_depth - 1
    with pytest.raises(InputError, match=r"kind=.stochastic"):
        verify(stack)


@pytest.mark.parametrize(("name", "least"), [("S3", 900), ("S4", 300), ("A5", 40)])
def test_trained_recurrent_networks(name, least):
    path = DATA / f"rnn-{name.lower()}.npz"
    report, network = verify(path, name, kind="recurrent", depth=32), dict(np.load(path))
    assert (report.verdict, status(report)) == ("proved", 0)
    assert least <= report.safe_depth < len(report.tracking.failing_word)
    hidden, state = network["start"].astype(float), 0
    for command in report.tracking.failing_word:
        hidden, state = (
            network["transitions"][command] @ hidden,
            report.operators[command].images[state],
        )
    logits = network["readout"] @ hidden
    assert (
        logits[report.tracking.outputs[state]]
        < np.delete(logits, report.tracking.outputs[state]).max() + 1e-3
    )


def test_recurrent_faults():
    network = dict(np.load(DATA / "rnn-a5.npz"))
    assert verdict(verify(network, kind="recurrent", depth=200), "drift") == "refuted"
    assert (
        verdict(verify(network, "<a,b | a^2, b^3, (ab)^4>", kind="recurrent"), "relation")
        == "refuted"
    )
    chaos = network | {"transitions": np.random.default_rng(0).normal(size=(2, 12, 12))}
    assert verify(chaos, "A5", kind="recurrent").verdict == "unknown"
    with pytest.raises(InputError, match=r"kind=.recurrent"):
        verify(network)


def test_a_machine_is_minimal_and_sees_past_its_outputs():
    exact = {"transitions": matrices([[1, 2, 3, 4, 5, 0]], 1e-3), "start": np.eye(6)[0]}
    for labels, order in (([0, 1, 2, 0, 1, 2], "3"), ([0, 0, 0, 0, 0, 1], "6")):
        assert (
            verify(exact | {"readout": np.eye(3)[:, labels]}, kind="recurrent").group.order == order
        )


@pytest.mark.parametrize("factor", [0.5, 2.0])
def test_the_depth_stops_before_the_state_underflows_or_overflows(factor):
    network = {
        "transitions": factor * matrices(S3),
        "start": np.eye(3, dtype="f")[0],
        "readout": np.eye(3, dtype="f"),
    }
    assert 30 < verify(network, "S3", kind="recurrent").safe_depth < 128


def test_multiplication_tables(tmp_path):
    assert verify(ELEMENTS, TABLE)
    assert verdict(verify(ELEMENTS, np.transpose(TABLE)), "relation") == "refuted"
    assert verdict(verify([[0, 1, 2]] * 6, TABLE), "presents") == "refuted"
    labelled = [
        ["*", *"euvwxy"],
        *([label, *("euvwxy"[n] for n in row)] for label, row in zip("euvwxy", TABLE)),
    ]
    for rows in (TABLE, np.add(TABLE, 1), labelled):
        (path := tmp_path / "table.csv").write_text(
            "S3\n" + "\n".join(";".join(map(str, row)) for row in rows)
        )
        assert verify(ELEMENTS, path)
    report = verify({"v": ELEMENTS[2], "u": ELEMENTS[1]}, path)
    assert (report.verdict, status(report)) == ("proved", 0)
    assert verify([[0, 1], [0, 0], [1, 1]], [[0, 1, 2], [1, 1, 2], [2, 1, 2]], kind="function")
    with pytest.raises(InputError, match="not a multiplication table"):
        verify(S3, [[0, 1, 2], [1, 0, 1], [2, 2, 0]])


@given(generator_sets(most_slots=4, most=2), st.integers(0, 999), st.sampled_from([0.5, 1.5, 2.5]))
def test_equivariance_agrees_with_brute_force(rows, seed, tolerance):
    random, slots = np.random.default_rng(seed), len(rows[0])
    target = [random.permutation(3).tolist() for _ in rows]
    weights = random.integers(3, size=(3, slots)) * (random.random() < 0.8) + 0.5
    joint = distances([[*a, *(slots + x for x in b)] for a, b in zip(rows, target)])
    pairs = (matrices([g], dtype=float)[0] for g in joint)
    worst = max(
        np.abs(weights @ g[:slots, :slots] - g[slots:, slots:] @ weights).max() for g in pairs
    )
    (claim,) = prove_equivariance(weights, rows, target, tolerance=tolerance).claims
    assert (claim.verdict, claim.evidence["error"]) == (
        "proved" if worst <= tolerance else "refuted",
        worst,
    )


def test_equivariance_is_about_the_whole_group(cli):
    ramp = np.array(
        [[min(j, 40 - j) * 0.009 for j in range(40)]]
    )  # each generator alone is within 0.01
    assert not prove_equivariance(ramp, [[*range(1, 40), 0]], [[0]])
    assert prove_equivariance(2 * np.eye(3), SIGNED, kind="signed")
    assert not prove_equivariance(np.ones((3, 3)), SIGNED, kind="signed")
    np.save("w.npy", 1 + np.eye(3))
    np.save("s3.npy", S3)
    assert cli("equivariance", "w.npy", "s3.npy").status == 0


def test_functions_that_move_different_slots_need_not_commute():
    (claim,) = verify([[1, 1, 2], [0, 2, 2]], kind="function").claims_of("commutation")
    assert claim.statement == "op1 and op2 do not commute"


def test_a_presented_monoid_is_not_taken_for_its_largest_group(monkeypatch):
    monkeypatch.setattr("symverify.subjects.sequences.depth._LONGEST", 50)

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

"""Cases on which a small slip in a prover would change a verdict or a proved figure."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import sample_modules
import torch
from support import DATA, S3, matrices, verdict

import symverify
from symverify import prove_conservation, verify
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.graph.witnesses import Runs
from symverify.operators.operator_set import Network
from symverify.solver import smt
from symverify.subjects.embeddings import laws
from symverify.subjects.embeddings.geometry import MAGNITUDE
from symverify.subjects.intervals.axioms import prove_table_intervals
from symverify.subjects.permutations import intervals
from symverify.subjects.permutations.drift import prove as drift
from symverify.subjects.permutations.drift.worst_run import Run
from symverify.subjects.permutations.robustness import prove as robustness
from symverify.subjects.sequences import tracking as recurrence
from symverify.subjects.sequences.depth import Stage

X = torch.tensor([[1.0, 2.0, 3.0]])
NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}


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


def test_the_figures_of_a_snap_and_of_conservation():
    report = verify(np.array([np.eye(2), np.diag([1, 1 - 2**-20])]))
    assert report.claims_of("snap")[0].evidence["leak"] == 2**-20
    assert report.claims_of("conservation")[0].evidence["change"] == 2**-20


def test_one_operator_that_is_too_blurred_to_place():
    stack = np.array([np.eye(80), np.full((80, 80), 1 / 80)])
    assert verdict(verify(stack), "snap") == "refuted"
    assert verdict(verify(stack, snap_tolerance=5), "snap") == "unknown"


def test_a_countermodel_exactly_at_the_tolerance_refutes_nothing(monkeypatch):
    monkeypatch.setattr(smt.Prover, "_solve", lambda *_: "a model")
    with pytest.raises(Inconsistent, match="column sum"):
        verify(np.diag([0.75, 1]), mass_tolerance=0.25)


def test_an_irrational_countermodel_has_a_value():
    obligation = smt.Obligation(smt.reals(["x"]), ("(= (* x x) 2.0)",), "QF_NRA")
    assert abs(smt.Prover(Meter()).countermodel(obligation)["x"] ** 2 - 2) < 1e-20


def test_merging_slots_compound_their_errors():
    stack = np.zeros((1, 8, 8))
    stack[0, 0] = 1
    stack[0, 0, 0] = 1 + 2**-10
    report = verify(stack, kind="function", depth=4, mass_tolerance=1)
    assert np.linalg.matrix_power(stack[0], 4)[0].sum() - 8 > 0.01
    assert verdict(report, "drift") != "proved"


def test_exact_operators_have_no_limit_even_at_no_tolerance():
    assert verify(S3, tolerance=0).safe_depth == 10**15
    assert verify(S3, depth=0)


def test_one_changed_sign_keeps_no_total():
    assert verify(np.diag([1.0, -1]), kind="signed").drift.mass is None


def test_a_run_that_the_search_only_believes_in(monkeypatch):
    """It is replayed on Torch, no further than the depth, and must pass the tolerance."""

    def found(stack, depth, tolerance, state=(1.0, 1.0), broken_at=1):
        monkeypatch.setattr(drift, "worst_run", lambda *_: Run([0], list(state), [], broken_at))
        options = {"snap_tolerance": 0.4, "mass_tolerance": 1, "tolerance": tolerance}
        return verdict(verify(stack, depth=depth, **options), "drift")

    shrinking = np.diag([0.75, 1])
    assert found(shrinking, 1, 0.25) == "unknown"
    assert found(shrinking, 2, 0.25) == "refuted"
    assert found(shrinking, 2, 0.5) == "unknown"
    assert found(shrinking, 2, 0.25, state=(0.25, 1.0)) == "unknown"


def test_a_deep_failure_is_sought_when_it_is_asked_about(monkeypatch):
    monkeypatch.setattr(drift, "_UNASKED_WORK", 0)
    (claim,) = verify(matrices(S3, 1e-3), depth=100).claims_of("drift")
    assert claim.verdict == "refuted"
    assert 0.01 < claim.evidence["error"] < 0.02


def test_products_are_refuted_at_their_depth_and_not_at_their_tolerance():
    def claim(tolerance, stack=((1.0, 0.0), (0.0, 0.75))):
        report = verify(np.array(stack), kind="stochastic", depth=1, tolerance=tolerance)
        return report.claims_of("drift")[0]

    assert (claim(0.24).verdict, claim(0.24).evidence["change"]) == ("refuted", 0.25)
    assert claim(0.25).verdict == "unknown"
    one_bad_column = [np.eye(3) * 0.9] * 9 + [np.diag([1, 1, 0.75])]
    assert claim(0.2, one_bad_column).verdict == "refuted"
    assert verify(matrices(S3), kind="stochastic", depth=0, tolerance=0)


def test_noise_in_the_row_orientation():
    model = symverify.train("Z3").model
    turned = symverify.OperatorModel(model.names, 3, constraint="row")
    weights = model.state_dict()
    for name in ("controller.layers.4.weight", "controller.layers.4.bias"):
        weights[name] = weights[name][torch.arange(9).view(3, 3).T.flatten()]
    turned.load_state_dict(weights)
    assert verify(turned.controller, orientation="row", constraint="row", command_noise=0.01)
    assert verify(turned.controller, orientation="row", constraint="hard", command_noise=0.01)
    assert verdict(verify(turned, command_noise=0.01), "robustness") == "unknown"
    assert verify(symverify.OperatorModel("a", 1), command_noise=9)


@pytest.mark.parametrize(("vector", "expected"), [([0.4, 0.0], False), ([0.5, 0.5], True)])
def test_a_failing_command_must_be_within_the_noise(vector, expected):
    always = [(np.zeros((1, 2)), -np.ones(1))]
    network = Network(always, lambda _: (np.array(vector), np.eye(2)))
    failure = robustness._failure(network, always, 0, np.array([1, 0]), np.array(vector), 0.5)
    assert bool(failure) == expected


def test_a_failing_command_survives_its_rounding():
    report = verify(DATA / "s4.pt", controller="mlp", command_noise=0.3521)
    claim = report.claims_of("robustness")[0]
    command = np.eye(3)[int(claim.evidence["operator"][-1]) - 1]
    assert (
        max(abs(Fraction(x) - int(c)) for x, c in zip(claim.evidence["vector"], command)) <= 0.3521
    )


def test_a_machine_at_the_edges_of_its_depth(monkeypatch):
    shortest = len(verify(NETWORK, kind="recurrent").tracking.failing_word)
    radius = recurrence.extract(recurrence.Recurrence(*NETWORK.values()), Meter()).radius
    for depth, expected in ((radius - 1, "unknown"), (radius, "proved")):
        monkeypatch.setattr(
            recurrence, "stages", lambda *_, depth=depth: [Stage(1, 1, np.ones(1))] * depth
        )
        report = verify(NETWORK, kind="recurrent")
        assert verdict(report, "machine") == expected
    monkeypatch.setattr(recurrence, "stages", lambda *_: [Stage(1, 1, np.ones(1))] * shortest)
    with pytest.raises(Inconsistent, match="yet a word"):
        verify(NETWORK, kind="recurrent")


def test_an_infinite_monoid_is_refuted_by_its_abelian_group():
    report = verify([[1, 2, 1]], "<a | >", kind="function", max_megabytes=1)
    assert verdict(report, "presents") == "refuted"


def test_a_table_that_breaks_the_relations_refutes_nothing(monkeypatch):
    wrong = Action(("op1",), np.array([[1, 2, 3, 3]]))
    monkeypatch.setattr("symverify.algebra.monoids.presented_monoid", lambda *_: wrong)
    assert verdict(verify([[0, 0]], "<a | aa = a>", kind="function"), "presents") == "unknown"


def test_intervals_need_the_order():
    claims = intervals.prove_action_intervals(Action(("a",), np.array([[1, 0]])), None, Meter())
    assert {claim.verdict for claim in claims} == {"unknown"}


def test_intervals_that_are_no_group_are_tested_from_every_point():
    always_a, lengths = np.zeros((2, 2), int), np.array([[0, 0], [0, 1]])
    assert prove_table_intervals("st", "ab", always_a, lengths)[1].verdict == "refuted"


def test_the_axiom_does_not_make_logarithms_vanish(monkeypatch):
    def sides(_, e, a, b):
        return e.encode(a * b)[MAGNITUDE], (e.encode(a) - e.encode(b))[MAGNITUDE]

    monkeypatch.setitem(laws.LAWS, "false", ("ab", sides))
    assert laws.prove_law("false", 4, 1.0, smt.Prover(Meter())).verdict == "refuted"


def test_a_derived_swap_needs_a_letter_and_a_free_name():
    assert verify({"AB": "(1,2)", "BC": "(2,3)", "CD": "(3,4)", "AC": "(5,6)"})
    assert not verify({"AB": "(1,2)", "BC": "(2,3)", "CD": "(3,4)", "AC": "(5,6)"}).claims_of(
        "derivation"
    )
    assert verify(["(1,2)", "(2,26)"]).claims_of("derivation")
    assert verify(["(1,2)", "(2,27)"])


@pytest.mark.parametrize(
    ("function", "any_gates"),
    [
        (lambda x, z: x * (g := z[:, 0].clamp(0, 1)) + x * (1 - g), True),
        (lambda x, z: x * (1 + z[:, 0].clamp(0, 0)), False),
        (
            lambda x, z: (
                x + (a := z[:, 0]).maximum(b := z[:, 1]) - b.maximum(a) + (a + b) - (a + b)
            ),
            False,
        ),
    ],
)
def test_whether_a_balance_holds_for_any_gates(function, any_gates):
    balance, rounding = prove_conservation(
        sample_modules.Formula(function), X, rounding="float32"
    ).claims
    assert (balance.verdict, rounding.verdict) == ("proved", "proved" if any_gates else "unknown")


def test_rounding_is_bounded_for_the_worst_row():
    def one_row_mixes(x, z):
        gate = z[1:, 0].sigmoid()
        return torch.cat([x[:1], x[1:] * gate + x[1:] * (1 - gate)])

    report = prove_conservation(
        sample_modules.Formula(one_row_mixes), X.repeat(2, 1), rounding="float32"
    )
    assert report.claims_of("rounding")[0].evidence["bound"] > 1e-7


def test_non_negativity_through_a_long_chain_of_transfers(monkeypatch):
    def chain(x, z):
        for step in range(6):
            moved = torch.minimum(x, z[:, step % 3].relu())
            x = (x - moved) + moved.roll(1, -1)
        return (z.softmax(1) @ x[..., None])[..., 0]

    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert prove_conservation(sample_modules.Formula(chain), X, non_negative=True)


@pytest.mark.parametrize(
    "factor", [lambda z: 1 + (-z.softmax(1)[:, -1]).relu(), lambda z: (e := z[:, 0].exp()) / e]
)
def test_a_balance_that_needs_the_range_of_a_gate(factor):
    assert prove_conservation(sample_modules.Formula(lambda x, z: x * factor(z.tanh())), X)


def test_a_group_of_functions_may_have_a_huge_power():
    assert verify({"a": [1, 0]}, "<a | a^2, a^3000000>", kind="function", max_megabytes=1)


def test_a_standard_action_on_other_slots():
    standard = Action(("a", "b"), np.array(S3))
    group = symverify.Presentation(("a", "b"), (), standard=standard, complete=False)
    assert verify(["(1,2)(4,5)", "(2,3)(4,5)"], group)
    assert verify(["(1,2)(6,7)", "(1,2)(4,5)"], group).verdict == "refuted"


def test_the_least_radius_is_named_and_no_failure_is_null():
    claim = verify(DATA / "s4.pt", controller="mlp", command_noise=0.1).claims_of("robustness")[0]
    assert "0.34" in claim.detail
    model = symverify.train("Z3").model
    model.controller.layers[-1].bias.data += 1e3 * model.operators().flatten()
    (claim,) = verify(model, command_noise=0.1).claims_of("robustness")
    assert claim.evidence["radii"]["r"] == {"proved": 1.0, "broken": None}


def test_z3_in_a_new_thread():
    with ThreadPoolExecutor() as threads:
        assert threads.submit(verify, S3, "S3").result()

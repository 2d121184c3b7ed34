"""When a budget runs out, or a search or the solver goes wrong, nothing false is concluded."""

from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest
import sample_modules
import torch
import z3
from support import DATA, S3, S4, matrices, verdict

import symverify
from symverify import OutOfBudget, Presentation, prove_conservation, prove_equivariance, verify
from symverify.algebra import monoids
from symverify.algebra.cosets.induction import Descent
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.graph.witnesses import Runs
from symverify.solver import smt
from symverify.subjects.maps import spread as equivariance
from symverify.subjects.permutations import intervals, presents
from symverify.subjects.permutations.drift import prove as drift
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.robustness import prove as robustness
from symverify.subjects.permutations.structure import prove_orthogonality
from symverify.subjects.sequences import tracking as recurrence
from symverify.subjects.sequences.depth import Stage

FLIP = {"a": [1, 0], "b": [0, 0]}
NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}
MLP = {"operators": DATA / "s3.pt", "controller": "mlp"}
Z6 = Action(("a",), np.array([[1, 0, 3, 4, 2]]))
BY_ACTION = Presentation(("a",), (), standard=Z6, complete=False)
JOBS = {
    "quotient": lambda: verify(
        matrices([S4[0], S4[1], S4[0]], 1e-3), "S4", depth=50, interval_system=True
    ),
    "leaky": lambda: verify(1.001 * matrices(S3), claims="op1 = op2"),
    "monoid": lambda: verify(
        FLIP, "<a,b | aa, bb = b, ab = b, baba = b^9>", kind="function", max_megabytes=1
    ),
    "stochastic": lambda: verify(1.01 * matrices(S3), kind="stochastic", depth=9),
    "recurrent": lambda: verify(
        NETWORK | {"transitions": matrices(S3, 0.1)}, "V4", kind="recurrent", depth=900
    ),
    "noise": lambda: verify(**MLP, command_noise=0.6),
    "map": lambda: prove_equivariance(np.diag([1.0, 1, 2]), S3),
    "standard": lambda: verify(["(1,2,3)"], BY_ACTION),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_budget_may_run_out_at_any_point(job, monkeypatch):
    def cut_after(last):
        ticks = count()

        def tick(*_):
            if next(ticks) >= last:
                raise OutOfBudget("cut short")

        monkeypatch.setattr(Meter, "tick", tick)
        return JOBS[job](), next(ticks)

    whole, ticks = cut_after(np.inf)
    assert whole.verdict == "refuted"
    settled = {(claim.statement, claim.verdict) for claim in whole.claims}
    for last in sorted({0, *np.linspace(0, ticks - 1, 10, dtype=int)}):
        report = cut_after(last)[0]
        assert all(
            c.verdict == "unknown" or (c.statement, c.verdict) in settled for c in report.claims
        )


def test_a_model_that_z3_invents_is_loud(monkeypatch, cli):
    monkeypatch.setattr(smt.Prover, "_solve", lambda *_: {"a": 1, "b": 2})
    for operators, kind in ((S3, "permutation"), (-matrices(S3), "signed")):
        with pytest.raises(Inconsistent, match="Z3"):
            verify(operators, kind=kind)
    assert {claim.reason for claim in symverify.prove_embedding_laws(4).claims} == {"incomplete"}
    result = cli("verify", DATA / "j1.json")
    assert result.status == 70
    assert "a fault in symverify" in result.err


def test_claims_that_rest_on_z3_are_unknown_without_it(monkeypatch):
    def solve(*_):
        raise OutOfBudget("Z3 gave up")

    monkeypatch.setattr(smt.Prover, "_solve", solve)
    for report in (
        verify(matrices([[1, 0, 3, 2], [2, 3, 0, 1]], 1e-5), "V4"),
        verify(-matrices(S3), kind="signed"),
        symverify.prove_embedding_laws(4),
    ):
        assert all(
            c.verdict == "unknown"
            for c in report.claims
            if c.kind not in ("snap", "order", "commutation")
        )
        assert verdict(report, "commutation") != "proved" or report.settings["kind"] == "signed"


def test_z3s_own_limit_is_not_a_proof(monkeypatch):
    monkeypatch.setattr(smt, "_RESOURCE_LIMIT", 1)
    assert verdict(verify(S3, "S3"), "relation") == "unknown"


def test_a_merging_operator_is_not_orthogonal(monkeypatch):
    equations = Equations(Action(("a",), np.array([[1, 0]])), smt.Prover(Meter()))
    monkeypatch.setattr(equations, "counterexample", lambda _: 0)
    with pytest.raises(Inconsistent):
        prove_orthogonality(equations, None)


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


def test_a_monoid_is_not_taken_for_a_group():
    assert verdict(verify([[1, 0]], "<a | a^3 = a>", kind="function"), "presents") == "refuted"
    assert verdict(verify([[1, 0]], "<a | a^3 = a, a^0>", kind="function"), "presents") == "refuted"


def test_witnesses_that_do_not_replay(monkeypatch):
    monkeypatch.setattr(monoids, "reset_word", lambda *_: [0])
    with pytest.raises(Inconsistent):
        verify(FLIP, kind="function")
    monkeypatch.undo()
    for pairs in ([], [([0], [])]):
        monkeypatch.setattr(monoids, "collisions", lambda *_, pairs=pairs: pairs)
        assert (
            verdict(verify([[1, 2, 1]], "<a | a^5 = a>", kind="function"), "presents") == "unknown"
        )
    monkeypatch.setattr(equivariance, "_path", lambda *_: [])
    with pytest.raises(Inconsistent):
        JOBS["map"]()
    monkeypatch.setattr(drift, "_replay", lambda *_: None)
    assert verdict(verify(matrices(S3, 1e-3), depth=100), "drift") == "unknown"
    monkeypatch.setattr(robustness, "lower_bounds", lambda *_: [np.zeros(1)])
    assert verdict(JOBS["noise"](), "robustness") == "unknown"


def test_between_the_two_ends_is_unknown():
    assert verdict(verify(**MLP, depth=61), "drift") == "unknown"
    assert (
        verdict(verify(matrices(S3, 0.5), kind="stochastic", depth=3, tolerance=3e-7), "drift")
        == "unknown"
    )
    network = dict(np.load(DATA / "rnn-a5.npz"))
    assert verdict(verify(network, kind="recurrent", depth=60), "drift") == "unknown"


def test_branching_that_is_cut_short(monkeypatch):
    monkeypatch.setattr(robustness, "_CLAIM_WORK", 0)
    assert verdict(verify(**MLP, command_noise=0.1), "robustness") == "unknown"
    assert verdict(verify(**MLP, command_noise=0.1, snap_tolerance=0), "robustness") == "unknown"


def test_a_machine_needs_a_depth_that_no_word_contradicts(monkeypatch):
    assert verdict(verify(NETWORK, kind="recurrent", depth=5000), "drift") == "refuted"
    monkeypatch.setattr(recurrence, "stages", lambda *_: [Stage(1, 1, np.ones(1))])
    report = verify(NETWORK, kind="recurrent", depth=1)
    assert [claim.reason for claim in report.claims] == ["incomplete", "premise"]


def test_a_snap_that_cannot_be_settled():
    report = verify(np.full((80, 80), 1 / 80), snap_tolerance=5)
    assert verdict(report, "snap") == "unknown"


def test_nothing_is_proved_without_a_graph():
    branching = sample_modules.Formula(lambda x, z: x if z.sum() > 0 else x.flip(-1))
    report = prove_conservation(branching, torch.ones(1, 3), non_negative=True, rounding="float32")
    assert [claim.verdict for claim in report.claims] == ["unknown"] * 3


def test_z3s_unknown_is_not_unsat(monkeypatch):
    monkeypatch.setattr(
        z3.Solver, "check", lambda solver: z3.unknown if solver.num_scopes() else z3.sat
    )
    assert verdict(verify(S3, "S3"), "relation") == "unknown"


def test_z3_and_the_replay_must_agree_on_commuting(monkeypatch):
    monkeypatch.setattr(Equations, "counterexample", lambda *_: 0)
    with pytest.raises(Inconsistent, match="disagree"):
        verify(["(1,2)", "(1,2)(3,4)"], kind="function")


def test_presents_rests_on_the_snap_and_the_relations():
    assert verdict(verify(matrices(S3, 0.2), "<a,b | >"), "presents") == "unknown"
    assert verdict(verify(["(1,2)", "(3,4)"], "S3"), "presents") == "refuted"


def test_a_monoid_that_is_enumerated_or_too_large():
    resets = {"a": [0, 0], "b": [1, 1]}
    for text, expected in (
        ("aa = a, bb = b, ab = b, ba = a", "proved"),
        ("aa = a, bb = b", "unknown"),
    ):
        report = verify(resets, f"<a,b | {text}>", kind="function", max_megabytes=1)
        assert verdict(report, "presents") == expected
    assert verify({"a": [0]}, kind="function").monoid.reset_word == "1"


def test_intervals_need_a_snap_a_transitive_group_and_a_witness(monkeypatch):
    assert verdict(verify(matrices(S3, 0.2), interval_system=True), "intervals") == "unknown"
    assert verdict(verify(["(1,2)(3,4)"], interval_system=True), "intervals") == "refuted"
    monkeypatch.setattr(intervals, "follow", lambda *_: np.zeros(1))
    with pytest.raises(Inconsistent):
        verify(S3, interval_system=True)


def test_no_machine_is_not_a_proved_machine():
    report = verify(NETWORK, kind="recurrent", depth=3, max_seconds=1e-9)
    assert [claim.verdict for claim in report.claims] == ["unknown", "unknown"]


def test_a_tolerance_of_a_half_does_not_refute_an_unsettled_snap():
    assert verdict(verify(np.full((80, 80), 1 / 80), snap_tolerance=0.5), "snap") == "unknown"


def test_a_negative_output_that_was_seen_refutes():
    report = prove_conservation(
        sample_modules.Formula(lambda x, _: -x), torch.ones(1, 3), non_negative=True
    )
    assert verdict(report, "non-negativity") == "refuted"


def test_infinity_does_not_cancel_and_a_cast_is_not_exact(monkeypatch):
    def cancelling(x, _):
        endless = x + torch.inf
        return x + (endless - endless)

    cast = sample_modules.Formula(lambda x, _: x.double().float())
    assert (
        verdict(prove_conservation(cast, torch.ones(1, 3), rounding="float32"), "rounding")
        == "unknown"
    )
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    assert (
        prove_conservation(sample_modules.Formula(cancelling), torch.ones(1, 3)).verdict
        == "unknown"
    )


def test_exact_functions_still_round_where_slots_merge():
    assert verify(FLIP, kind="function").safe_depth < 10**6


def test_claims_at_their_very_limits():
    assert prove_equivariance([[0.5, 0.75]], [[1, 0]], {"op1": [0]}, tolerance=0.25)
    assert verify(matrices(S3), kind="stochastic")
    assert verify(S3, depth=9, tolerance=0)
    tracking = verify(NETWORK, kind="recurrent").tracking
    for depth, expected in (
        (tracking.safe_depth, "proved"),
        (len(tracking.failing_word), "refuted"),
    ):
        assert verdict(verify(NETWORK, kind="recurrent", depth=depth), "drift") == expected


@pytest.mark.parametrize(
    ("matrix", "tolerance", "expected"),
    [
        (np.full((2, 2), 0.5), 9, "refuted"),
        ([[0.4, 0.1], [0.1, 0.4]], 0.6, "refuted"),
        ([[0.75, 0.0], [0.0, 1.0]], 0.25, "proved"),
    ],
)
def test_snaps_under_large_tolerances(matrix, tolerance, expected):
    assert verdict(verify(matrix, snap_tolerance=tolerance), "snap") == expected


def test_presents_needs_the_order():
    claim = presents.prove_presents(Presentation(("a",), ()), Z6, [], None, Meter())
    assert claim.verdict == "unknown"


def test_a_group_is_not_enumerated_as_a_monoid():
    assert verify(symverify.read_presentation("S12").standard, "S12", kind="function")
    assert verify(["(1,2)"], "<a | a^3 = a>")


def test_a_noisy_command_must_fail_in_torch_too(monkeypatch):
    def unmoved(_, inputs):
        return torch.tensor(matrices(S3))[inputs[0].argmax(-1)]

    monkeypatch.setattr("symverify.operators.networks.call", unmoved)
    assert verdict(verify(**MLP, command_noise=0.49), "robustness") != "refuted"


@pytest.mark.parametrize("alteration", ["hook", "shared hook", "forward", "own class"])
def test_robustness_is_about_what_the_module_computes(alteration):
    def amplified(command):
        return command + 1e4 * (command - command.round())

    model = symverify.train("S3").model
    if alteration == "own class":
        (model := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    altered = model if alteration == "own class" else model.controller
    assert verdict(verify(model, command_noise=0.1), "robustness") == "proved"

    def hook(part, inputs):
        return (amplified(inputs[0]),) if part is altered else None

    with ExitStack() as hooks:
        if alteration == "forward":
            altered.forward = lambda command, plain=altered.forward: plain(amplified(command))
        elif alteration == "shared hook":
            hooks.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(hook))
        else:
            altered.register_forward_pre_hook(hook)
        assert verdict(verify(model, command_noise=0.1), "robustness") == "unknown"


def test_a_module_that_is_said_to_be_a_plain_stack_must_be_one():
    right, wrong = sample_modules.Emitter(), sample_modules.WrongAxis()
    for module in (right, wrong):
        module.load_state_dict(torch.load(DATA / "s3.pt"))
    assert verify(right, "S3", controller="mlp") and verify(right.controller, controller="mlp")
    right.controller[1] = torch.nn.Tanh()
    for module in (right.controller, wrong):
        with pytest.raises(symverify.InputError, match="does not compute"):
            verify(module, controller="mlp")


def test_signed_slots_past_what_a_chain_can_number():
    blocks = np.arange(40_000).reshape(-1, 4)
    with pytest.raises(OutOfBudget, match="65,535 points"):
        symverify.group_order([blocks[:, row].ravel() for row in S4], kind="signed")


def test_whole_numbers_that_a_float_would_round_together():
    with pytest.raises(symverify.InputError, match="at most"):
        prove_equivariance(np.array([[2**60, 2**60 + 1]]), [[1, 0]], {"op1": [0]})


@pytest.mark.parametrize("emits", ["operators", "logits"])
def test_a_module_that_is_said_to_be_a_plain_stack_is_still_the_one_proved(emits):
    (whole := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    module = whole if emits == "operators" else whole.controller
    assert verify(module, controller="mlp", command_noise=0.1)
    module.register_forward_pre_hook(lambda _, x: (x[0] + 1e4 * (x[0] - x[0].round()),))
    with pytest.raises(symverify.InputError, match="no part of a Linear/ReLU stack"):
        verify(module, controller="mlp", command_noise=0.1)

from fractions import Fraction

import numpy as np
import pytest
import sample_modules
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, S3, S4, generator_sets, matrices, verdict

from symverify import OperatorModel, train, verify
from symverify.numerics.formats import FORMATS
from symverify.subjects.permutations.robustness.relu_bounds import lower_bounds

ARTICLE = {"controller": "mlp"}


def step(matrix, state, dtype, random):
    """One command with every product and sum rounded, in a random order and grouping."""
    if dtype == "tf32":
        matrix, state = (
            (part.view(torch.int32) & -8192).view(torch.float32) for part in (matrix, state)
        )
    terms = list(matrix.T * state[:, None])
    while len(terms) > 1:
        terms.append(
            terms.pop(random.integers(len(terms))) + terms.pop(random.integers(len(terms)))
        )
    return terms[0]


@settings(max_examples=120)
@given(
    generator_sets(most_slots=5),
    st.sampled_from([0, 1e-17, 1e-11, 1e-8, 1e-6, 1e-4, 3e-3]),
    st.sampled_from(list(FORMATS)),
    st.integers(0, 10**6),
)
def test_no_real_run_exceeds_a_bound(rows, leak, dtype, seed):
    random = np.random.default_rng(seed)
    stored = matrices(rows, leak, seed, float)
    stored += seed % 2 * leak / 8 * random.normal(size=stored.shape)
    drift = verify(stored, dtype=dtype).drift
    operators = torch.tensor(stored).to(getattr(torch, FORMATS[dtype].storage))
    assert FORMATS[dtype].rounded(stored).tolist() == operators.tolist()
    start = (
        drift.run.state
        if drift.run and seed % 3
        else random.choice([-1, 1e-5, 0.77, 1], len(rows[0]))
    )
    start = np.array(start, float) / (np.abs(start).max() if seed % 3 == 0 else 1)
    state = torch.tensor(start).to(operators.dtype)
    truth = state.double().numpy()
    size, mass = np.abs(truth).max(), np.abs(truth).sum()
    for depth in range(1, 60):
        cycle = drift.run.cycle if drift.run else random.integers(len(rows), size=1)
        command = cycle[(depth - 1) % len(cycle)]
        state, truth = (
            step(operators[command], state, dtype, random),
            truth[np.argsort(rows[command])],
        )
        assert np.abs(state.double().numpy() - truth).max() <= drift.bound(depth) * size
        if depth <= drift.safe_depth:
            change = sum(map(Fraction, state.tolist())) - sum(map(Fraction, truth))
            assert abs(change) <= drift.mass * mass
    assert not (drift.run and drift.run.broken_at and drift.run.broken_at <= drift.safe_depth)


@pytest.mark.parametrize("seed", range(6))
def test_both_ends_are_close(seed):
    for rows in (S4, [[1, 2, 3, 4, 0]]):
        drift = verify(matrices(rows, 1e-4, seed)).drift
        assert drift.safe_depth < drift.run.broken_at <= 1.1 * drift.safe_depth


def test_the_articles_s3():
    report = verify(DATA / "s3.pt", "S3", **ARTICLE)
    assert 56 <= report.safe_depth < report.drift.run.broken_at <= 62
    assert all(0 < claim.evidence["residual"] < 1e-3 for claim in report.claims_of("relation"))
    for depth, expected in ((report.safe_depth, "proved"), (62, "refuted"), (10**9, "refuted")):
        assert verdict(verify(DATA / "s3.pt", depth=depth, **ARTICLE), "drift") == expected


def test_exact_operators_have_no_limit_unless_operands_are_cut():
    assert (
        verify(S3, depth=10**15).safe_depth
        == verify(matrices(S3), dtype="float16").safe_depth
        == 10**15
    )
    assert verify(S3, dtype="tf32").safe_depth == 10**15
    assert verdict(verify(S3, dtype="tf32", tolerance=1e-4, depth=1), "drift") == "refuted"


def test_float32_absorbs_a_trained_models_leak():
    model = train("S4").model
    assert verify(model, depth=10**15)
    assert verify(model, dtype="float64").safe_depth < 10**15
    assert verdict(verify(model, dtype="float64", depth=10**15), "drift") != "proved"


def test_no_drift_claim_rests_on_a_failed_snap():
    report = verify(matrices(S3, 0.3), depth=1)
    assert (verdict(report, "drift"), report.safe_depth) == ("unknown", None)


@given(st.integers(0, 10**6), st.sampled_from([0, 1e-3, 1]), st.integers(1, 4))
def test_linear_bounds_hold_in_exact_arithmetic(seed, radius, depth):
    random = np.random.default_rng(seed)
    layers = [(random.normal(size=(4, 4)), random.normal(size=4)) for _ in range(depth)]
    centre, exact = random.normal(size=(1, 4)), np.vectorize(Fraction, [object])
    bounds = lower_bounds(layers, centre - radius, centre + radius)[0][0]
    for corner in random.choice([-1, 0, 1], (8, 4)):
        values = exact(centre[0] + radius * corner)
        for index, (weight, bias) in enumerate(layers):
            values = exact(weight) @ (np.maximum(values, 0) if index else values) + exact(bias)
        assert (values >= exact(bounds)).all()
        assert radius or (values - exact(bounds) < 1e-9).all()


def test_noisy_commands_on_the_articles_s4():
    (claim,) = verify(DATA / "s4.pt", command_noise=0.32, **ARTICLE).claims_of("robustness")
    assert claim.verdict == "proved"
    assert all(
        0.98 * r["broken"] <= r["proved"] < r["broken"] for r in claim.evidence["radii"].values()
    )
    (module := sample_modules.Emitter(3, 4, width=128)).load_state_dict(torch.load(DATA / "s4.pt"))
    (claim,) = verify(module, command_noise=0.352).claims_of("robustness")
    assert claim.verdict == "refuted"
    vector, command = (
        torch.tensor(claim.evidence["vector"]),
        int(claim.evidence["operator"][2:]) - 1,
    )
    assert (vector - torch.eye(3)[command]).abs().max() <= 0.352
    assert module(vector)[0].argmax(0).tolist() == claim.evidence["images"] != S4[command]


def test_a_narrow_planted_fault_is_never_proved():
    trained, model = train("S3").model, OperatorModel(["s1", "s2"], 3, (68, 65))
    old, new = (list(part.controller.parameters()) for part in (trained, model))
    with torch.no_grad():
        for source, target in zip(old, new):
            target.zero_()[tuple(map(slice, source.shape))] = source
        # A spike of radius 1e-4 around the command [1.05, 0.03].
        new[0][64:] = torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
        new[1][64:] = torch.tensor([-1.05, 1.05, -0.03, 0.03])
        new[2][64, 64:], new[3][64], new[4][0, 64] = -1, 1e-4, 1e7
    assert verify(trained, command_noise=0.1)
    assert verify(model, command_noise=0.04)
    assert verdict(verify(model, command_noise=0.1), "robustness") == "refuted"


def test_robustness_needs_a_plain_stack():
    (module := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    module.controller[1] = torch.nn.LeakyReLU(1e-6)
    for operators in (module, S3, train("S3", constraint="sinkhorn").model):
        assert verdict(verify(operators, command_noise=0.01), "robustness") == "unknown"


def test_our_own_modules_are_read_as_they_are_now():
    model = train("S3").model
    assert verify(model.controller, "S3", command_noise=np.float32(0.1), depth=np.int64(5))
    model.controller.layers[1] = torch.nn.LeakyReLU(1e-6)
    for altered in (model, model.controller):
        assert verdict(verify(altered, command_noise=0.1), "robustness") == "unknown"

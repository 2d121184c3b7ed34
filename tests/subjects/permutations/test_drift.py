from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, S3, S4, generator_sets, matrices, verdict

from symverify import train, verify
from symverify.numerics.formats import FORMATS
from symverify.subjects.permutations.drift import prove as drift
from symverify.subjects.permutations.drift.worst_run import Run

FLIP = {"a": [1, 0], "b": [0, 0]}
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


def test_exact_functions_still_round_where_slots_merge():
    assert verify(FLIP, kind="function").safe_depth < 10**6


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

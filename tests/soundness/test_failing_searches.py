"""When a budget runs out, or a search goes wrong, nothing false is concluded."""

from itertools import count

import numpy as np
import pytest
from support import DATA, S3, S4, matrices, verdict

from symverify import OutOfBudget, Presentation, prove_equivariance, verify
from symverify.algebra import monoids
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.subjects.maps import spread as equivariance
from symverify.subjects.permutations.drift import prove as drift
from symverify.subjects.permutations.robustness import prove as robustness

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

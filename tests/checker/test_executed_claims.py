import numpy as np
from forging import document, forged, passed_off
from support import S3, matrices

from symverify import verify
from symverify.checker.recheck import recheck


def test_a_run_refutes_only_the_depths_that_it_reaches():
    report = document(verify(matrices(S3, 1e-5), depth=5))
    report["settings"]["depth"] = depth = report["drift"]["run"]["broken_at"] - 1
    assert depth > report["safe_depth"]
    drift = next(claim for claim in report["claims"] if claim["kind"] == "drift")
    drift |= {"theorem": drift["theorem"] | {"depth": depth}, "verdict": "refuted"}
    assert "not refuted" in " ".join(recheck(report | {"verdict": "refuted"}).wrong)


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


def test_potentials_may_be_shifted():
    shifted = {"drift.bound.potentials": lambda heights: [height - 1 for height in heights]}
    assert recheck(forged("s3", shifted)).status == 0


def test_operators_that_overflow_their_format_are_not_called_wrong():
    report = verify(np.diag([-1e5, 1]), kind="stochastic", dtype="float16", depth=3)
    assert recheck(document(report)).status == 3

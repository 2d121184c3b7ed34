"""Verdicts at a tolerance or a depth, and between what is proved and what is refuted."""

import numpy as np
from support import DATA, S3, matrices, verdict

from symverify import prove_equivariance, verify

NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}
MLP = {"operators": DATA / "s3.pt", "controller": "mlp"}


def test_between_the_two_ends_is_unknown():
    assert verdict(verify(**MLP, depth=61), "drift") == "unknown"
    assert (
        verdict(verify(matrices(S3, 0.5), kind="stochastic", depth=3, tolerance=3e-7), "drift")
        == "unknown"
    )
    network = dict(np.load(DATA / "rnn-a5.npz"))
    assert verdict(verify(network, kind="recurrent", depth=60), "drift") == "unknown"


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

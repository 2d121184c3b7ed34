import json

import numpy as np
import pytest
from support import S3, matrices

from symverify import InputError, verify
from symverify.checker.recheck import recheck


def status(report):
    return recheck(json.loads(json.dumps(report.model_dump()))).status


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


def test_products_are_refuted_at_their_depth_and_not_at_their_tolerance():
    def claim(tolerance, stack=((1.0, 0.0), (0.0, 0.75))):
        report = verify(np.array(stack), kind="stochastic", depth=1, tolerance=tolerance)
        return report.claims_of("drift")[0]

    assert (claim(0.24).verdict, claim(0.24).evidence["change"]) == ("refuted", 0.25)
    assert claim(0.25).verdict == "unknown"
    one_bad_column = [np.eye(3) * 0.9] * 9 + [np.diag([1, 1, 0.75])]
    assert claim(0.2, one_bad_column).verdict == "refuted"
    assert verify(matrices(S3), kind="stochastic", depth=0, tolerance=0)

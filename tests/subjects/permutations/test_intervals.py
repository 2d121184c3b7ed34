import numpy as np
import pytest
from support import S3, matrices, verdict

from symverify import verify
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.subjects.permutations import intervals


def test_intervals_need_a_snap_a_transitive_group_and_a_witness(monkeypatch):
    assert verdict(verify(matrices(S3, 0.2), interval_system=True), "intervals") == "unknown"
    assert verdict(verify(["(1,2)(3,4)"], interval_system=True), "intervals") == "refuted"
    monkeypatch.setattr(intervals, "follow", lambda *_: np.zeros(1))
    with pytest.raises(Inconsistent):
        verify(S3, interval_system=True)


def test_intervals_need_the_order():
    claims = intervals.prove_action_intervals(Action(("a",), np.array([[1, 0]])), None, Meter())
    assert {claim.verdict for claim in claims} == {"unknown"}

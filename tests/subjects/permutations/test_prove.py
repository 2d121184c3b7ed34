import json

import numpy as np
import pytest
from support import S3, S4, matrices

import symverify
from symverify import OutOfBudget, verify
from symverify.checker.recheck import recheck

SIGNED = (
    matrices([*S3, [0, 1, 2]], 1e-4) * np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1]], "f")[:, None]
)


def status(report):
    return recheck(json.loads(json.dumps(report.model_dump()))).status


def test_signed_permutations(tmp_path):
    report = verify(SIGNED, "B3", kind="signed", depth=10)
    assert (report.verdict, report.group.order, status(report)) == ("proved", "48", 0)
    assert "length" in report.claims_of("conservation")[0].statement
    assert verify(np.abs(SIGNED), "B3", kind="signed").verdict == "refuted"
    assert verify(SIGNED, kind="signed", depth=10**4).verdict == "refuted"
    report.save(tmp_path / "r.html")


def test_signed_slots_past_what_a_chain_can_number():
    blocks = np.arange(40_000).reshape(-1, 4)
    with pytest.raises(OutOfBudget, match="65,535 points"):
        symverify.group_order([blocks[:, row].ravel() for row in S4], kind="signed")


def test_a_derived_swap_needs_a_letter_and_a_free_name():
    assert verify({"AB": "(1,2)", "BC": "(2,3)", "CD": "(3,4)", "AC": "(5,6)"})
    assert not verify({"AB": "(1,2)", "BC": "(2,3)", "CD": "(3,4)", "AC": "(5,6)"}).claims_of(
        "derivation"
    )
    assert verify(["(1,2)", "(2,26)"]).claims_of("derivation")
    assert verify(["(1,2)", "(2,27)"])

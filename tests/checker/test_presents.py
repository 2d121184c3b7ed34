import json

import pytest
from forging import document, forged, passed_off
from support import S4

from symverify import verify
from symverify.checker.recheck import recheck


def test_true_indices_must_multiply_to_the_order():
    steps = verify(S4, "S4").claims_of("presents")[0].evidence
    changes = {
        "claims.presents.evidence": steps,
        "claims.presents.verdict": "proved",
        "verdict": "proved",
    }
    assert "not the order" in " ".join(recheck(forged("quotient", changes)).wrong)


@pytest.mark.parametrize(
    "relations", ["a^3 = a", "a^3 = a, a^0", "a^3 = a, a^2 = a^2", "a*a*a = a"]
)
def test_a_monoid_is_not_bounded_as_a_group(relations):
    as_group = verify([[1, 0]], f"<a | {relations}>").claims_of("presents")[0].evidence
    report = document(verify([[1, 0]], f"<a | {relations}>", kind="function"))
    assert "not the order" in recheck(passed_off(report, "presents", **as_group)).wrong[0]


def test_an_inequality_is_no_relator():
    report = document(verify(["(1,2)"], "<a | a^2, a^3 = 1>"))
    text = json.dumps(report).replace("op1^3 = 1", "op1^3 != 1")
    report = passed_off(json.loads(text), "relation")
    report = passed_off(report, "presents", steps=[{"subgroup": [], "index": 2}], last_order="1")
    assert "no equation" in recheck(report).wrong[0]


def test_a_relator_that_cancels_makes_no_involution():
    report = document(verify(["(1,2)"], "<a | a*a^-1>"))
    steps = [{"subgroup": [], "index": 2}]
    assert recheck(passed_off(report, "presents", steps=steps, last_order="1"), seconds=0.1).status

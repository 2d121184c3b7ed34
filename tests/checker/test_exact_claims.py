import pytest
from forging import forged

from symverify.checker import exact_claims
from symverify.checker.ledger import Skipped
from symverify.checker.recheck import recheck


@pytest.mark.parametrize("name", ["exact", "s3"])
def test_nothing_rests_on_an_order_that_is_not_confirmed(name, monkeypatch):
    def give_up(*_):
        raise Skipped("too hard")

    monkeypatch.setattr(exact_claims, "group_order", give_up)
    ledger = recheck(forged(name, {}))
    assert not ledger.wrong
    assert (ledger.status, ledger.skipped) == (3, ["the group has 6 elements: too hard"])


def test_an_order_that_is_given_beside_an_unknown_claim():
    changes = {"claims.order.verdict": "unknown", "verdict": "unknown", "group.name": None}
    assert "out of place" in recheck(forged("two orbits", changes)).wrong[0]

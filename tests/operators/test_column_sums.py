from support import S3, matrices

from symverify import OutOfBudget, verify
from symverify.operators import column_sums


def test_sums_that_were_not_finished_prove_nothing(monkeypatch):
    def cut_short(*_):
        raise OutOfBudget("cut short")

    monkeypatch.setattr(column_sums, "_excesses", cut_short)
    (claim,) = verify(2 * matrices(S3), kind="stochastic").claims_of("conservation")
    assert (claim.verdict, claim.reason) == ("unknown", "budget")

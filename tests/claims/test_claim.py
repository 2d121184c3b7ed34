"""Why a claim is unknown, and that none is proved without its premises."""

import pytest
import sample_modules
import torch
from forging import document
from support import DATA, S3, matrices

from symverify import OutOfBudget, load_report, prove_conservation, verify
from symverify.claims.claim import Certificate, Claim, require_premises, worst
from symverify.errors import Incomplete, Inconsistent, NoPremise, Unsupported

ERRORS = {
    "budget": OutOfBudget,
    "unsupported": Unsupported,
    "incomplete": Incomplete,
    "premise": NoPremise,
}
BRANCHING = sample_modules.Formula(lambda x, z: x if z.sum() > 0 else x.flip(-1))
UNKNOWN = {
    "budget": lambda: verify(S3, "S3", max_seconds=1e-9),
    "unsupported": lambda: prove_conservation(BRANCHING, torch.ones(1, 3)),
    "incomplete": lambda: verify(DATA / "s3.pt", controller="mlp", depth=61),
    "premise": lambda: verify(matrices(S3, 0.3), depth=1),
}


@pytest.mark.parametrize("reason", ERRORS)
def test_an_unknown_claim_keeps_its_reason(reason, tmp_path):
    report = UNKNOWN[reason]()
    report.save(tmp_path / "r.json")
    for claims in (report.claims, load_report(tmp_path / "r.json").claims):
        claim = next(claim for claim in claims if claim.verdict == "unknown")
        assert claim.reason == reason
        assert type(claim.why_unknown("no")) is ERRORS[reason]
        assert all((c.reason is None) == (c.verdict != "unknown") for c in claims)
    assert reason in [claim["reason"] for claim in document(report)["claims"]]


@pytest.mark.parametrize("reason", ERRORS)
def test_whatever_settles_nothing_is_caught_as_out_of_budget(reason):
    with pytest.raises(OutOfBudget, match="no luck") as caught:
        raise ERRORS[reason]("no luck")
    claim = verify(S3).claims[0].theorem.unknown(caught.value)
    assert (claim.verdict, claim.reason, claim.detail) == ("unknown", reason, "No luck")


@pytest.mark.parametrize("premise", ["snap", "relation", "order"])
@pytest.mark.parametrize("verdict", ["unknown", "refuted"])
def test_nothing_is_proved_without_its_premises(premise, verdict):
    report = verify(S3, "S3")
    require_premises(report.claims)
    first, second = (report.claims_of(kind)[0] for kind in (premise, "presents"))
    failed = Claim(first.theorem, verdict)
    with pytest.raises(Inconsistent, match=f"without its {premise}"):
        require_premises([second, first, failed])
    require_premises([failed, Claim(second.theorem, "unknown"), Claim(second.theorem, "refuted")])
    require_premises([first, Claim(second.theorem, verdict)])


def test_no_report_is_made_without_the_premises():
    report = verify(S3, "S3")
    claims = [Claim(report.claims_of("snap")[0].theorem, "unknown"), *report.claims]
    with pytest.raises(Inconsistent, match="without its snap"):
        type(report).of(None, claims)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ("", "unknown"),
        ("proved proved", "proved"),
        ("proved unknown", "unknown"),
        ("proved unknown refuted", "refuted"),
    ],
)
def test_the_worst_verdict(verdicts, expected):
    theorem = verify(S3).claims[0].theorem
    assert worst(Claim(theorem, verdict) for verdict in verdicts.split()) == expected


def test_a_claim_takes_only_its_own_certificates():
    with pytest.raises(Inconsistent, match="takes no"):
        verify(S3).claims[0].theorem.proved(certificate=Certificate())

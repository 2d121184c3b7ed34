"""The checker has a rule for every type of statement, and confirms a report of every subject."""

import pytest
import sample_modules
import torch
from forging import JOBS, document
from support import DATA

from symverify import prove_conservation, prove_equivariance, subjects, verify
from symverify.checker.recheck import coverage, recheck
from symverify.claims.documents import statement_types

RULES = {
    name: rule
    for subject in ("operators", *subjects.BY_SUBJECT)
    for name, rule in coverage(subject)[1].items()
}
TRUE_REPORTS = {
    "symmetries": lambda: prove_equivariance(
        torch.nn.Linear(3, 3), "Sn", inputs=torch.ones(4, 3), acts="items(0) -> items(0)"
    ),
    "permutations": JOBS["s3"],
    "mixers": JOBS["zeros"],
    "matrices": JOBS["plane"],
    "sequences": lambda: verify(DATA / "rnn-s3.npz", "S3", kind="recurrent", depth=32),
    "maps": JOBS["map"],
    "embeddings": JOBS["laws"],
    "intervals": JOBS["intervals"],
    "modules": lambda: prove_conservation(
        sample_modules.Formula(lambda x, z: (z.softmax(1) @ x[..., None])[..., 0]),
        torch.ones(1, 3),
        non_negative=True,
        rounding="float32",
    ),
}


@pytest.fixture(scope="module")
def types():
    for folder in subjects.FOLDERS:
        subjects.part(folder, "statements")
    return set(statement_types())


def test_statements_and_rules_match_one_to_one(types):
    stated = sorted((kind.__name__, kind.kind, kind.about) for kind in types)
    assert stated == sorted((name, rule.kind, rule.about) for name, rule in RULES.items())


def test_a_rule_takes_as_true_only_what_its_statement_rests_on(types):
    for kind in types:
        assert set(RULES[kind.__name__].rests_on) <= set(kind.rests_on), kind


@pytest.mark.parametrize("folder", subjects.FOLDERS)
def test_a_true_report_of_every_subject_is_confirmed(folder):
    report = TRUE_REPORTS[folder]()
    assert isinstance(report, subjects.part(folder, "findings").REPORT)
    ledger = recheck(document(report))
    assert (report.verdict, ledger.wrong, ledger.skipped, ledger.status) == ("proved", [], [], 0)
    assert len(ledger.sentences) == len(report.claims)


@pytest.mark.parametrize("kept", ["the total", "the balance"])
def test_a_balance_of_the_users_own_is_not_called_the_total(kept):
    sentence = RULES["KeepsBalance"].says({"kept": kept})
    assert ("along the last axis" in sentence) == (kept == "the total")

from concurrent.futures import ThreadPoolExecutor

import pytest
import z3
from support import DATA, S3, matrices, verdict

import symverify
from symverify import OutOfBudget, verify
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.solver import smt


def test_a_model_that_z3_invents_is_loud(monkeypatch, cli):
    monkeypatch.setattr(smt.Prover, "_solve", lambda *_: {"a": 1, "b": 2})
    for operators, kind in ((S3, "permutation"), (-matrices(S3), "signed")):
        with pytest.raises(Inconsistent, match="Z3"):
            verify(operators, kind=kind)
    assert {claim.reason for claim in symverify.prove_embedding_laws(4).claims} == {"incomplete"}
    result = cli("verify", DATA / "j1.json")
    assert result.status == 70
    assert "a fault in symverify" in result.err


def test_claims_that_rest_on_z3_are_unknown_without_it(monkeypatch):
    def solve(*_):
        raise OutOfBudget("Z3 gave up")

    monkeypatch.setattr(smt.Prover, "_solve", solve)
    for report in (
        verify(matrices([[1, 0, 3, 2], [2, 3, 0, 1]], 1e-5), "V4"),
        verify(-matrices(S3), kind="signed"),
        symverify.prove_embedding_laws(4),
    ):
        assert all(
            c.verdict == "unknown"
            for c in report.claims
            if c.kind not in ("snap", "order", "commutation")
        )
        assert verdict(report, "commutation") != "proved" or report.settings["kind"] == "signed"


def test_z3s_own_limit_is_not_a_proof(monkeypatch):
    monkeypatch.setattr(smt, "_RESOURCE_LIMIT", 1)
    assert verdict(verify(S3, "S3"), "relation") == "unknown"


def test_z3s_unknown_is_not_unsat(monkeypatch):
    monkeypatch.setattr(
        z3.Solver, "check", lambda solver: z3.unknown if solver.num_scopes() else z3.sat
    )
    assert verdict(verify(S3, "S3"), "relation") == "unknown"


def test_an_irrational_countermodel_has_a_value():
    obligation = smt.Obligation(smt.reals(["x"]), ("(= (* x x) 2.0)",), "QF_NRA")
    assert abs(smt.Prover(Meter()).countermodel(obligation)["x"] ** 2 - 2) < 1e-20


def test_z3_in_a_new_thread():
    with ThreadPoolExecutor() as threads:
        assert threads.submit(verify, S3, "S3").result()

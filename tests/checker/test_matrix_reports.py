"""Reports on matrices in any basis: forgeries that hang together, files and approvals."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from forging import Q8, QUATERNIONS, changed, document, forged, honest, passed_off, turn
from safetensors.numpy import save_file

from symverify import verify
from symverify.checker.recheck import recheck
from symverify.operators.stored import Stored


def with_values(change):
    def rewritten(stored):
        dtype = stored["dtype"].removeprefix("complex ")
        return asdict(Stored.of(change(Stored(**stored).values), dtype))

    return rewritten


def complaints(report, files=()):
    ledger = recheck(report, files)
    assert ledger.status != 0
    return "\n".join(ledger.wrong + ledger.skipped)


def smaller(value):
    return 0.9 * value


DEEPER = dict.fromkeys(["safe_depth", "straying.safe_depth"], lambda depth: 2 * depth)
FORGERIES = [
    ("fifth", {"operators.0.leak": smaller, "representation.distance": smaller}, "the leak of"),
    ("fifth", {"representation.error": 1e-17}, "error only by"),
    ("fifth", {"stored": with_values(lambda m: m + np.float32(0.003))}, "the leak of"),
    ("fifth", {"representation.basis": with_values(lambda b: b * [1, 1.1])}, "the leak of"),
    ("fifth", {"representation.basis": with_values(lambda b: 0 * b)}, "singular"),
    ("fifth", {"representation.unitary": with_values(lambda u: 1.1 * u)}, "not unitary"),
    ("fifth", {"representation.unitary": with_values(lambda u: u @ turn(0.01))}, "not multiply"),
    ("fifth", {"representation.unitary": with_values(lambda u: u @ turn(1e-9))}, "error only by"),
    ("fifth", {"representation.unitary": with_values(lambda u: u + 0j)}, "another shape"),
    ("fifth", {"representation.fine": with_values(lambda f: 0 * f + np.eye(2))}, "fine basis"),
    ("fifth", {"representation.fine": None, "representation.fine_blocks": [2]}, "not irreducible"),
    ("fifth", {"representation.parts.0.name": "frequency 2 of 5"}, "frequency differs"),
    ("fifth", {"representation.parts.0.name": "trivial"}, "not trivial"),
    ("fifth", {"representation.classes.1.value": "E(5)^2+E(5)^3"}, "character differs"),
    ("fifth", {"specification.relations.0": "op1^6 = 1"}, "they break op1^6"),
    ("fifth", {**DEEPER, "straying.run": None}, "does not reach"),
    ("fifth", {**DEEPER, "straying.run": None, "straying.block": 999}, "does not reach"),
    ("fifth", {**DEEPER, "straying.run": None, "straying.block": 1}, "does not reach"),
    ("fifth", {"straying.run.state": with_values(lambda x: x * 2.0**-140)}, "state is malformed"),
    ("fifth", {"straying.run.error": 0.5}, "it strays by"),
    ("plane", {"representation.rungs": lambda rungs: rungs[:1]}, "do not make up"),
    ("plane", {"representation.rungs": lambda rungs: rungs[:1] + rungs}, "moves a base"),
    ("plane", {"representation.rungs": []}, "do not make up"),
    ("plane", {"representation.parts.1.name": "[1, 1, 1]"}, "partition differs"),
    ("plane", {"representation.classes.1.size": 2, "representation.classes.2.size": 3}, "size of"),
    ("plane", {"claims.-2.theorem.linear": smaller}, "linear forms' change"),
    ("plane", {"claims.-2.theorem.quadratic": smaller}, "squared length"),
    (
        "plane",
        {"straying.run": None, "straying.block": 60, **dict.fromkeys(DEEPER, 60)},
        "too long",
    ),
    ("real quaternions", {"claims.conservation.theorem.quadratic": 4}, "counts differ"),
    ("quaternions", {"stored": with_values(np.conj)}, "the leak of"),
    ("quaternions", {"settings.kind": "permutation"}, "malformed"),
    ("half of the turns", {"representation.kernel.words": ["op1"]}, "not in the kernel"),
    ("no sixth", {"claims.snap.evidence.relation": "op1 = 1"}, "not one of"),
    ("no sixth", {"claims.snap.evidence.reach": smaller}, "reach only by"),
    ("no sixth", {"stored": with_values(lambda m: turn(1 / 6)[None])}, "are nearer"),
    ("residuals", {"claims.0.evidence.most": smaller}, "residual differs"),
]


@pytest.mark.parametrize(("name", "changes", "cause"), FORGERIES)
def test_a_forgery_is_not_confirmed(name, changes, cause):
    assert cause in complaints(forged(name, changes))


def test_permutations_of_a_larger_group_do_not_stand_for_the_matrices():
    report = forged("half of the turns", {"operators.0.images": [1, 2, 3, 4, 5, 0]})
    report = changed(report, {"representation.error": 1e-9})
    assert "tell all of the permutations apart" in complaints(report)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("no sixth", "snap"), ("no sixth", "relation"), ("residuals", "relation"), ("fifth", "drift")],
)
def test_a_refuted_claim_does_not_pass_for_proved(name, kind):
    report = json.loads(honest(name))
    evidence = next(c["evidence"] for c in report["claims"] if c["kind"] == kind)
    assert recheck(passed_off(report, kind, **evidence)).wrong


@pytest.mark.parametrize("name", ["unapproved basis", "unapproved frequency"])
def test_an_approval_is_not_for_other_matrices_of_the_same_group(name):
    report = json.loads(honest(name))
    assert [c["kind"] for c in report["claims"] if c["verdict"] == "refuted"][-1] == "approval"
    assert recheck(report).status == 0
    assert "this is refuted, not proved" in complaints(passed_off(report, "approval"))


SAVERS = {
    "a.npy": lambda path, values: np.save(path, np.asfortranarray(values.astype(">c16"))),
    "a.npz": lambda path, values: np.savez(path, j=values[1].real, i=values[0]),
    "a.safetensors": lambda path, values: save_file({"both": values}, path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_complex_matrices_are_compared_with_their_file(tmp_path, name):
    SAVERS[name](path := tmp_path / name, QUATERNIONS.astype("F"))
    report = document(verify(path, Q8, kind="matrix", orientation="row"))
    ledger = recheck(report, [path])
    assert (report["verdict"], ledger.wrong, ledger.skipped) == ("proved", [], [])
    assert "differs there" in complaints(changed(report, {"stored": with_values(np.conj)}), [path])


def test_matrices_that_do_not_snap_are_compared_with_their_file(tmp_path):
    save_file({"r": turn(1 / 5)}, path := tmp_path / "a.safetensors")
    report = document(verify(path, "Z6", kind="matrix"))
    assert recheck(report, [path]).status == 0
    assert "differs there" in complaints(changed(report, {"stored": with_values(np.abs)}), [path])


def test_fitted_matrices_are_confirmed_but_not_their_fit(tmp_path):
    np.save(
        path := tmp_path / "a.npy", [[*turn(k / 31)[0], *turn(4 * k / 31)[0]] for k in range(31)]
    )
    report = document(verify(path, "Z31", kind="matrix", embeddings=True))
    ledger = recheck(report)
    assert (ledger.status, "fit" in ledger.aside) == (0, True)
    assert "fitted to embeddings" in ledger.scope[0]
    assert "does not fit them again" in complaints(report, [path])
    assert "out of place" in complaints(report | {"fit": None})


def test_a_square_of_whole_numbers_in_a_file_is_one_matrix(tmp_path):
    np.save(path := tmp_path / "a.npy", [[0, 1, 2], [1, 2, 0], [2, 0, 1]])
    assert recheck(document(verify(path, "Z3", kind="matrix")), [path]).status == 0

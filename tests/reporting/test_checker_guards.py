"""Each of the checker's tests, met by a forgery that it must name."""

import base64
import copy
import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import S3, S4, matrices

import symverify
from symverify import Presentation, verify
from symverify.algebra.action import Action
from symverify.checker.groups import group_order
from symverify.checker.recheck import recheck

SIGNED = matrices([[1, 0], [0, 1]], 1e-4) * np.array([[1, 1], [1, -1]], "f")[:, None]
STANDARD = Presentation(("a", "b"), (), standard=Action(("a", "b"), np.array(S3)), complete=False)
S8 = [[*range(i), i + 1, i, *range(i + 2, 8)] for i in range(7)]
NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}
JOBS = {
    "s3": lambda: verify(matrices(S3, 1e-3), "S3", depth=5, define="x = s1", claims="[x,s2] != 1"),
    "exact": lambda: verify(S3, "S3", interval_system=True),
    "s8": lambda: verify(S8, "S8"),
    "blurred": lambda: verify(matrices(S3, 0.2), "S3"),
    "tied": lambda: verify(np.full((2, 2), 0.5), snap_tolerance=2),
    "quotient": lambda: verify([S4[0], S4[1], S4[0]], "S4"),
    "braids": lambda: verify(S3, "<a,b | aba = bab>"),
    "standard": lambda: verify(S3, STANDARD),
    "unlike": lambda: verify(["(1,2)", "(1,2,3)"], STANDARD),
    "signed": lambda: verify(SIGNED, "B2", kind="signed"),
    "signed intervals": lambda: verify([[0.0, -1], [1, 0]], kind="signed", interval_system=True),
    "signed exact": lambda: verify(S3, kind="signed"),
    "function": lambda: verify(matrices([[1, 0], [0, 0]], 1e-4), kind="function"),
    "no reset": lambda: verify([[0, 0, 2]], "<a | aa = a>", kind="function"),
    "resets": lambda: verify(
        {"a": [0, 0], "b": [1, 1]}, "<a,b | aa=a, bb=b, ab=b, ba=a>", kind="function"
    ),
    "flip": lambda: verify(
        {"a": [1, 0], "b": [0, 0]}, "<a,b | a^-1=a, bb=b, ab=b>", kind="function"
    ),
    "longer monoid": lambda: verify([[1, 2, 1]], "<a | a^5 = a>", kind="function"),
    "longer tail": lambda: verify([[0, 0]], "<a | a^3 = a^2>", kind="function"),
    "group as monoid": lambda: verify(S3, "S3", kind="function"),
    "mixers": lambda: verify(matrices(S3, 0.3), kind="doubly-stochastic", depth=9),
    "gaining": lambda: verify(1.01 * matrices(S3) - 1e-4, kind="stochastic", depth=9),
    "listed mixers": lambda: verify(S3, kind="stochastic"),
    "recurrent": lambda: verify(NETWORK, "S3", kind="recurrent"),
    "shrinking": lambda: verify(0.9999 * matrices(S3), depth=3),
    "cut": lambda: verify(S3, dtype="tf32", tolerance=1e-4, depth=1),
    "zeros": lambda: verify(matrices(S3), kind="stochastic"),
    "a5": lambda: verify(["(2,4)(3,5)", "(1,2,3)"], "A5"),
    "a4 x z2": lambda: verify(["(1,2,3)", "(2,3,4)", "(5,6)"]),
    "abelian": lambda: verify(["(1,2,3,4)", "(5,6)"]),
    "dihedral": lambda: verify(["(1,2,3,4)", "(1,3)"]),
    "giant": lambda: verify([[*range(1, 41), 0], [1, 2, 0, *range(3, 41)]]),
}
NOT_WHOLLY_CHECKED = {"tied", "recurrent"}


@cache
def honest(name):
    return json.dumps(JOBS[name]().model_dump())


def forged(name, changes):
    """A path's step is a key, an index, or a kind, which stands for the first claim of that kind."""
    report = json.loads(honest(name))
    for path, value in changes.items():
        *steps, last = [
            int(step) if step.lstrip("-").isdigit() else step for step in path.split(".")
        ]
        holder = report
        for step in steps:
            by_kind = isinstance(holder, list) and isinstance(step, str)
            holder = next(c for c in holder if c["kind"] == step) if by_kind else holder[step]
        holder[last] = value(holder[last]) if callable(value) else copy.deepcopy(value)
    return report


@pytest.mark.parametrize("name", JOBS)
def test_honest_reports_pass_and_no_verdict_can_be_turned(name):
    report = forged(name, {})
    check = recheck(report)
    assert (check.wrong, check.status) == ([], 3 if name in NOT_WHOLLY_CHECKED else 0)
    for index, claim in enumerate(report["claims"]):
        turned = forged(
            name,
            {f"claims.{index}.verdict": "refuted" if claim["verdict"] == "proved" else "proved"},
        )
        verdicts = [claim["verdict"] for claim in turned["claims"]]
        turned["verdict"] = max(verdicts, key=["proved", "unknown", "refuted"].index)
        assert recheck(turned).status in ({1} if check.status == 0 else {1, 3})
        fewer = report | {"claims": report["claims"][:index] + report["claims"][index + 1 :]}
        assert recheck(fewer).status != 0 or claim["kind"] == "derivation"


def cut_off(stored):
    data = base64.b64decode(stored["base64"])[:-4]
    digest = hashlib.sha256(f"{stored['dtype']} {stored['shape']} ".encode() + data).hexdigest()
    return stored | {"base64": base64.b64encode(data).decode(), "sha256": digest}


def restated(text):
    return {"specification.claims.0": text, "claims.equation.statement": text}


STEPS = "claims.presents.evidence.steps"
QUOTIENT = "claims.presents.evidence.quotient"
FORGERIES = [
    ("s3", {"verdict": "refuted"}, "make the verdict"),
    ("s3", {"stored.sha256": "0"}, "digest"),
    ("s3", {"slots": 4}, "shapes"),
    ("s3", {"stored": cut_off}, "cut off"),
    ("s3", {"claims": lambda claims: [*claims, claims[0]]}, "no such claim"),
    ("s3", {"claims": lambda claims: claims[1:]}, "missing"),
    ("s3", {"specification.definitions": {"op1": "op2"}}, "twice"),
    ("s3", {"specification.binding": {"s1": "op1"}}, "does not cover"),
    ("s3", {"specification.binding": {"s1": "op2", "s2": "op1"}}, "binding differs"),
    ("s3", {"specification.generators": ["op1", "op2", "y"]}, "unbound"),
    ("s3", restated("(x*op2] != 1"), "is malformed"),
    ("s3", restated("[x;op2] != 1"), "is malformed"),
    ("s3", restated("x != 1 op2 op2"), "is malformed"),
    ("s3", {"operators.0.leak": 0.0}, "the leak"),
    ("s3", {"operators.0.images": [0, 0, 2]}, "op1 is malformed"),
    (
        "blurred",
        {
            "settings.snap_tolerance": 0.45,
            "operators.0.images": [0, 1, 2],
            "operators.0.leak": None,
        },
        "nearer",
    ),
    ("exact", {"operators.0.images": [0, 1, 2]}, "images differ"),
    ("blurred", {"group": {"order": "6", "name": None, "orbits": []}}, "where there is none"),
    ("blurred", {"safe_depth": 5}, "out of place"),
    ("s3", {"claims.order.evidence.order": "7"}, "another order"),
    ("s3", {"group.orbits": [[0], [1, 2]]}, "orbits"),
    ("s3", {"group.name": "Z6"}, "not that group"),
    ("s3", {"group.name": "A3"}, "not that group"),
    ("abelian", {"group.name": "Z4"}, "not that group"),
    ("a4 x z2", {"group.name": "S4"}, "not that group"),
    ("abelian", {"group.name": "Z8"}, "not that group"),
    ("abelian", {"group.name": "D4"}, "not that group"),
    ("dihedral", {"group.name": "D2"}, "not that group"),
    ("dihedral", {"group.name": "Z2 x Z4"}, "not that group"),
    ("s3", {f"{STEPS}.0.index": 1}, "index differs"),
    ("s3", {"claims.presents.evidence.last_order": "1"}, "not the order"),
    ("s3", {STEPS: [{"subgroup": ["op1", "op2"], "index": 1}]}, "step is malformed"),
    ("s8", {f"{STEPS}.0.subgroup.0": "op1*op2"}, "step is malformed"),
    ("s8", {f"{STEPS}.-1.subgroup.0": "op7"}, "leaves its subgroup"),
    ("quotient", {"claims.presents.evidence.word": "op1"}, "no witness"),
    ("quotient", {"claims.presents.evidence.word": "op1^2"}, "no witness"),
    ("quotient", {f"{QUOTIENT}.images.op1": lambda row: row[1:] + row[:1]}, "breaks a relation"),
    ("quotient", {f"{QUOTIENT}.images.op1": [0]}, "quotient is malformed"),
    ("quotient", {f"{QUOTIENT}.images.op1": lambda row: [0] * len(row)}, "no inverse"),
    ("braids", {f"{QUOTIENT}.values.op1": "2"}, "breaks a relation"),
    ("signed", {"operators.0.images": [1, 0, 2, 3]}, "signs differ"),
    ("signed exact", {"operators.0.images": [4, 0, 2, 1, 3, 5]}, "signs differ"),
    ("function", {"monoid.is_group": True}, "is a group"),
    (
        "function",
        {"monoid.reset_word": "op1", "claims.reset.evidence.word": "op1"},
        "does not reset",
    ),
    ("no reset", {"claims.reset.evidence.slots": [0, 1]}, "refuted, not proved"),
    ("group as monoid", {"monoid.order": "5"}, "not the group's"),
    ("mixers", {"safe_depth": lambda depth: depth + 1}, "safe depth differs"),
    ("mixers", {"mixing.depth": 1}, "products' depth"),
    ("mixers", {"mixing.gain": 0.0}, "products' gain"),
    ("s3", {"drift.tolerance": 0.5}, "other settings"),
    ("s3", {"safe_depth": 99, "drift.safe_depth": 99}, "safe depth differs"),
    ("s3", {"safe_depth": 1, "drift.safe_depth": 1}, "safe depth differs"),
    ("s3", {"drift.bound.rate": 0.0}, "drift's rate"),
    ("s3", {"drift.mass": 0.0}, "mass"),
    ("s3", {"drift.run.broken_at": 2}, "does not break"),
    ("s3", {"drift.run.broken_at": 99}, "sooner"),
]


@pytest.mark.parametrize(("name", "changes", "words"), FORGERIES, ids=[row[2] for row in FORGERIES])
def test_forgeries(name, changes, words):
    report = forged(name, changes)
    if report["operators"] and report["operators"][0]["leak"] is None:
        error = np.abs(matrices(S3, 0.2)[0] - np.eye(3))
        report["operators"][0]["leak"] = max(error.sum(0).max(), error.sum(1).max())
    assert words in " ".join(recheck(report).wrong)


@pytest.mark.parametrize("change", [{"schema_version": 2}, {"subject": "module"}])
def test_other_reports_are_not_confirmed(change):
    assert recheck(forged("s3", change)).status == 3


@pytest.mark.parametrize(
    ("extension", "write"),
    [
        ("npz", lambda path, stack: np.savez(path, a=stack[0], b=stack[1])),
        ("safetensors", lambda path, stack: save_file({"ops": stack}, path)),
        ("json", lambda path, stack: path.write_text(json.dumps(stack.tolist()))),
        ("json", lambda path, stack: path.write_text(json.dumps(stack.argmax(1).tolist()))),
    ],
)
@pytest.mark.parametrize("orientation", ["column", "row"])
def test_a_borrowed_digest(extension, write, orientation, tmp_path):
    paths, reports = [Path(tmp_path, f"{name}.{extension}") for name in "ab"], []
    for path, rows in zip(paths, ([[1, 2, 0], [1, 0, 2]], [[0, 1, 2], [1, 0, 2]])):
        write(path, matrices(rows, 1e-6))
        reports.append(json.loads(json.dumps(verify(path, orientation=orientation).model_dump())))
    check = recheck(reports[0], paths[:1])
    assert (check.status, check.notes) == (0, [])
    assert "other files" in recheck(reports[0], paths[1:]).wrong[0]
    assert (
        "not in them" in recheck(reports[0] | {"inputs": reports[1]["inputs"]}, paths[1:]).wrong[0]
    )


def test_a_run_refutes_only_the_depths_that_it_reaches():
    report = json.loads(json.dumps(verify(matrices(S3, 1e-5), depth=5).model_dump()))
    report["settings"]["depth"] = depth = report["drift"]["run"]["broken_at"] - 1
    assert depth > report["safe_depth"]
    drift = next(claim for claim in report["claims"] if claim["kind"] == "drift")
    drift |= {
        "statement": drift["statement"].replace("any 5", f"any {depth:,}"),
        "verdict": "refuted",
    }
    assert "not refuted" in " ".join(recheck(report | {"verdict": "refuted"}).wrong)


def test_time_and_huge_powers():
    assert recheck(forged("s8", {}), seconds=-1).status == 3
    report = verify(
        ["(1,2,3)", "(1,2)"], "<a,b | a^3000000000 = a^3, a^3, b^2, abab, a^3000000000 = b^2>"
    )
    assert recheck(json.loads(json.dumps(report.model_dump()))).status == 0


def test_files_that_are_only_matched_by_digest(tmp_path):
    stack = matrices([[1, 2, 0]], 1e-6)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(stack[0]))
    np.save(tmp_path / "logits.npy", np.log(stack))
    symverify.save_model(symverify.train("Z3").model, tmp_path / "model.safetensors")
    for path in tmp_path.iterdir():
        report = verify(path, logits=path.stem == "logits")
        check = recheck(json.loads(json.dumps(report.model_dump())), [path])
        assert (check.status, len(check.notes)) == (0, 1)


def test_true_indices_must_multiply_to_the_order():
    steps = verify(S4, "S4").claims_of("presents")[0].evidence
    changes = {
        "claims.presents.evidence": steps,
        "claims.presents.verdict": "proved",
        "verdict": "proved",
    }
    assert "not the order" in " ".join(recheck(forged("quotient", changes)).wrong)


def test_jordans_theorem_needs_a_prime_cycle_and_one_orbit():
    cycle = [*range(1, 37), 0]
    for rows in (
        [[*range(1, 36), 0], [5 * x % 36 for x in range(36)], [7 * x % 36 for x in range(36)]],
        [[*cycle, 37, 38], [1, 0, *range(2, 37), 38, 37], [*range(37), 38, 37]],
        puzzle_of_two_halves(),
    ):
        assert group_order(list(map(tuple, rows)), bool) == symverify.group_order(rows)


def puzzle_of_two_halves():
    """S16 wr S2, which has long cycles of even length."""
    return [[*range(1, 16), 0, *range(16, 32)], [1, 0, *range(2, 32)], [*range(16, 32), *range(16)]]


@pytest.mark.parametrize(
    "job",
    [
        lambda: verify([[0.75, 0.0], [0.0, 1.0]], snap_tolerance=0.25, mass_tolerance=0.25),
        lambda: verify(["(1,2)", "(3,4)"], "S3", interval_system=True),
        lambda: verify(matrices(S3, 1e-12), depth=10**9),
        lambda: verify(matrices(S3, 1e-12), dtype="tf32"),
        lambda: verify(np.eye(2, dtype="f") + 2e-8 * np.eye(2, dtype="f")[::-1]),
        lambda: verify([[0, 0, 2], [1, 0, 2]]),
    ],
)
def test_honest_reports_at_the_edges(job):
    assert recheck(json.loads(json.dumps(job().model_dump()))).status == 0

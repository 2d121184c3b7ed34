"""Each of the checker's tests, met by a forgery that it must name."""

import numpy as np
import pytest
from forging import JOBS, NOT_WHOLLY_CHECKED, forged, restated, stored_bytes
from support import S3, matrices

from symverify.checker.recheck import recheck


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
        assert recheck(fewer).status != 0


STEPS = "claims.presents.evidence.steps"
QUOTIENT = "claims.presents.evidence.quotient"
ORDERS = ("group.order", "claims.order.evidence.order", "claims.order.theorem.order")
FORGERIES = [
    ("s3", {"verdict": "refuted"}, "make the verdict"),
    ("s3", {"stored.sha256": "0"}, "digest"),
    ("s3", {"slots": 4}, "shapes"),
    ("s3", {"stored": stored_bytes(lambda data: data[:-4])}, "cut off"),
    ("s3", {"claims": lambda claims: [*claims, claims[0]]}, "no such claim"),
    ("s3", {"claims": lambda claims: claims[:1] + claims[2:]}, "missing"),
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
    ("blurred", {"group": {"order": "6", "name": None, "orbits": []}}, "group is out of place"),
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
    ("no reset", {"claims.reset.evidence.slots": [0, 1]}, "do meet"),
    ("function", {"claims.reset.evidence.word": "op1"}, "not the claim's"),
    ("s3", {"claims.commutation.evidence.not_commuting": []}, "pairs differ"),
    ("group as monoid", {"monoid.order": "5"}, "not the claim's"),
    ("mixers", {"safe_depth": lambda depth: depth + 1}, "safe depth differs"),
    ("mixers", {"mixing.depth": 1}, "products' depth"),
    ("mixers", {"mixing.gain": 0.0}, "products' gain"),
    ("s3", {"drift.tolerance": 0.5}, "other settings"),
    ("s3", {"safe_depth": 99, "drift.safe_depth": 99}, "safe depth differs"),
    ("s3", {"safe_depth": 1, "drift.safe_depth": 1}, "safe depth differs"),
    ("s3", {"drift.bound.rate": 0.0}, "drift's rate"),
    ("s3", {"drift.mass": 0.0}, "mass"),
    ("s3", {"stored": stored_bytes(lambda data: b"\xff" * 4 + data[4:])}, "not finite"),
    ("s3", {"monoid": {"order": "6"}}, "out of place"),
    ("s3", {"operators.0.images": [1, 0]}, "op1 is malformed"),
    ("s3", {"operators.1.name": "op1"}, "shapes"),
    ("s3", {"drift.run.state": [1.0, 0.0, 0.0], "drift.run.broken_at": 1}, "does not break"),
    (
        "s3",
        {
            "group.order": "7",
            "claims.order.evidence.order": "7",
            "claims.order.theorem.order": "7",
        },
        "order differs",
    ),
    ("s3", {"group.name": "M3"}, "not that group"),
    ("abelian", {"group.name": "Q2 x Q4"}, "not that group"),
    ("order 4 twice", {"group.name": "Z2 x Z8"}, "not that group"),
    ("cyclic", {"group.name": "Z2 x Z2"}, "not that group"),
    ("exact", {"safe_depth": 10**16, "drift.safe_depth": 10**16}, "safe depth differs"),
    ("s3", {STEPS: []}, "no steps"),
    ("s8", {f"{STEPS}.1.subgroup.0": "op7"}, "leaves its subgroup"),
    ("standard", {"specification.standard.0": [0, 0, 2]}, "standard action is malformed"),
    ("quotient", {f"{QUOTIENT}.images.op1": lambda row: [-1, *row[1:]]}, "quotient is malformed"),
    ("function", {"group": {"order": "4", "name": None, "orbits": []}}, "group is out of place"),
    ("function", {"drift.bound.step": 0.0}, "drift's step"),
    ("function", {"operators.0.images": [1, -2]}, "op1 is malformed"),
    ("function", {"operators.0.images": [1]}, "op1 is malformed"),
    ("exact function", {"operators.0.images": [0, 0, 0]}, "images differ"),
    ("no reset", {"claims.reset.evidence.slots": [0, -1]}, "slots are malformed"),
    (
        "longer monoid",
        {"claims.presents.evidence.equation": "op1^-1 = op1"},
        "has no inverse",
    ),
    ("signed", {"drift.mass": 0.0}, "keep no mass"),
    ("signed", {"operators.0.images": [3, 0, 1, 2]}, "signs differ"),
    ("signed", {"operators.0.images": [5, 0, 3, 2]}, "signs differ"),
    ("mixers", {"mixing.mass": 0.0}, "products' mass"),
    ("mixers", {"mixing.count": 3}, "shapes"),
    ("mixers", {"group": {"order": "6"}}, "exact operators for mixers"),
    ("losing", {"claims.drift.evidence.commands": 3}, "too long"),
    ("losing", {"claims.drift.evidence.slot": 2}, "slot is malformed"),
    ("s3", {"drift.run.broken_at": 2}, "does not break"),
    ("s3", {"drift.run.broken_at": 99}, "sooner"),
    ("s3", {"claims.commutation.theorem.apart": None}, "pairs differ"),
    ("s3", {"group.order": None}, "not the claim's"),
    ("s3", dict.fromkeys(ORDERS, "6.9"), "order is malformed"),
    ("s3", {"claims.snap.kind": "order"}, "mislabelled"),
    ("s3", {"claims.relation.statement": "op1^3 = 1"}, "misquotes"),
    ("s3", {"claims.snap.theorem.tolerance": 0.5}, "no such claim"),
    ("s3", {"claims.conservation.theorem.type": "Law"}, "no such claim"),
    ("s3", {"mixing": {"count": 2}}, "another kind"),
    ("s3", {"tracking": {"safe_depth": 9}}, "another kind"),
    ("s3", {"settings.relations_only": "false"}, "relations_only is malformed"),
    ("s3", {"settings.tolerance": float("nan")}, "tolerance is malformed"),
    ("s3", {"settings.depth": -1}, "depth is malformed"),
    ("s3", {"claims.commutation.evidence.not_commuting.0.2": -1}, "slot is no witness"),
    ("s3", {"stored": lambda s: stored_bytes(bytes)(s | {"dtype": "bfloat16"})}, "no bfloat16"),
    ("function", {"drift.bound.potentials": [1.0]}, "no potentials"),
    ("mixers", {"mixing.max_norm_gain": 0.0}, "max norm"),
    ("mixers", {"specification.claims": ["op1 = 1"]}, "mixers have none"),
    ("recurrent", {"safe_depth": 10**9}, "not the machine's"),
    ("recurrent", {"stored_ends": {}}, "ends are missing"),
    ("recurrent", {"stored_ends.start.sha256": "0"}, "digest"),
    ("recurrent", {"operators": []}, "machine is out of place"),
]


@pytest.mark.parametrize(("name", "changes", "words"), FORGERIES, ids=[row[2] for row in FORGERIES])
def test_forgeries(name, changes, words):
    report = forged(name, changes)
    if report["operators"] and report["operators"][0]["leak"] is None:
        error = np.abs(matrices(S3, 0.2)[0] - np.eye(3))
        report["operators"][0]["leak"] = max(error.sum(0).max(), error.sum(1).max())
    assert words in " ".join(recheck(report).wrong)

"""Honest reports of many kinds, and ways to alter them."""

import base64
import copy
import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support import S3, S4, matrices

from symverify import (
    Presentation,
    prove_embedding_laws,
    prove_equivariance,
    prove_interval_system,
    verify,
)
from symverify.algebra.words.action import Action
from symverify.api.approval import held_to, read_approved
from symverify.operators.stored import Stored

SIGNED = matrices([[1, 0], [0, 1]], 1e-4) * np.array([[1, 1], [1, -1]], "f")[:, None]
STANDARD = Presentation(("a", "b"), (), standard=Action(("a", "b"), np.array(S3)), complete=False)
CONTESTED = np.array([[0.6, 0.5, 0.1], [0.1, 0.4, 0.2], [0.3, 0.1, 0.7]])
S8 = [[*range(i), i + 1, i, *range(i + 2, 8)] for i in range(7)]
NETWORK = {"transitions": matrices(S3, 0.02), "start": np.eye(3)[0], "readout": np.eye(3)}
QUATERNIONS = np.array([[[1j, 0], [0, -1j]], [[0, 1], [-1, 0]]])
Q8 = "<i,j | i^4, i^2 = j^2, j^-1*i*j = i^-1>"
BRAIDS = [[[1, 1], [0, 1]], [[1, 0], [-1, 1]]]
S3_MACHINE = {"start": 0, "next": np.transpose(S3).tolist(), "output": [0, 1, 2]}


def folded():
    """A controller for "stay" and "swap" whose lead has a kink, so that one box does not prove it."""
    pattern = np.array([1, -1, -1, 1], "f")
    return {
        "0.weight": np.array([[1, -1], [-1, 1], [1, 1], [-1, -1], [1, 1]], "f"),
        "0.bias": np.array([0.01, 0.01, -0.99, 1.01, -1.01], "f"),
        "1.weight": np.outer(pattern, np.array([3.1, -3.1, 12.7, -1.3, -12.7], "f")),
        "1.bias": np.zeros(4, "f"),
    }


def turn(fraction):
    cos, sin = np.cos(2 * np.pi * fraction), np.sin(2 * np.pi * fraction)
    return np.array([[cos, -sin], [sin, cos]])


def learned(exact, presentation=None, *, noise=2e-4, seed=0, **settings):
    """The report on `exact` matrices in a skewed basis, with noise."""
    exact, random = np.array(exact), np.random.default_rng(seed)
    basis = np.eye(exact.shape[-1]) + 0.1 * random.standard_normal(exact.shape[1:])
    stored = basis @ exact @ np.linalg.inv(basis) + noise * random.standard_normal(exact.shape)
    stored = stored.astype("F" if np.iscomplexobj(exact) else "f")
    return verify(stored, presentation, kind="matrix", **settings)


def held(name, approved):
    """The report of one job, held to that of another."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "approved.json")).write_text(honest(approved))
        return held_to(read_approved(path), JOBS[name]())


def clock(interval, points=4, operation=lambda i, j: (i + j) % 4):
    return prove_interval_system(
        range(points), range(4), operation, lambda s, t: interval(s, t) % 4
    )


JOBS = {
    "map": lambda: prove_equivariance(np.ones((2, 3)), matrices(S3, 1e-3), ["(1,2)", "(1,2)"]),
    "skew map": lambda: prove_equivariance(np.diag([1.0, 1, 2.1]), S3),
    "signed map": lambda: prove_equivariance(2 * np.eye(2), SIGNED, kind="signed"),
    "intervals": lambda: clock(lambda s, t: t - s),
    "no intervals": lambda: clock(lambda s, t: t + s, points=3, operation=max),
    "laws": lambda: prove_embedding_laws(8, 0.1),
    "contested": lambda: verify(CONTESTED, snap_tolerance=2),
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
    "merging machine": lambda: verify(
        NETWORK | {"transitions": matrices([[0, 0, 1], [1, 2, 0]])}, kind="recurrent"
    ),
    "machine as monoid": lambda: verify(
        NETWORK, "<a,b | aaa = a, bbb = b, ab = ba>", kind="recurrent"
    ),
    "no machine": lambda: verify(NETWORK, "S3", kind="recurrent", max_seconds=1e-9),
    "short machine": lambda: verify(
        NETWORK | {"transitions": matrices(S3, 0.1)}, kind="recurrent", depth=4
    ),
    "given machine": lambda: verify(
        NETWORK | {"transitions": matrices(S3, 0.1)}, kind="recurrent", machine=S3_MACHINE, depth=4
    ),
    "given machine and group": lambda: verify(NETWORK, "S3", kind="recurrent", machine=S3_MACHINE),
    "other machine": lambda: verify(
        NETWORK, kind="recurrent", machine=S3_MACHINE | {"output": [0, 2, 1]}
    ),
    "robust": lambda: verify(folded(), controller="mlp", command_noise=0.24),
    "fragile": lambda: verify(folded(), controller="mlp", command_noise=0.7),
    "one sign": lambda: verify(np.diag([-1.0, 1]), kind="signed"),
    "coarse": lambda: verify(matrices(S3, 0.1), dtype="bfloat16", snap_tolerance=0.3, tolerance=1),
    "cyclic": lambda: verify(["(1,2,3,4)"]),
    "shrinking": lambda: verify(0.9999 * matrices(S3), depth=3),
    "cut": lambda: verify(S3, dtype="tf32", tolerance=1e-4, depth=1),
    "zeros": lambda: verify(matrices(S3), kind="stochastic"),
    "losing": lambda: verify(np.array([[0.5, 0.5], [0.5, 0.4]]), kind="stochastic", depth=2),
    "growing": lambda: verify(np.array([[1.0, -0.1], [0, 1.1]]), kind="stochastic", depth=1),
    "at the safe depth": lambda: verify(matrices(S3, 0.3), kind="stochastic", depth=0, tolerance=0),
    "blurred claims": lambda: verify(matrices(S3, 0.2), define="x = op1", claims="x = 1", depth=1),
    "blurred function": lambda: verify(np.array([[0.7, 0.8], [0.3, 0.2]]), kind="function"),
    "exact function": lambda: verify({"a": [0, 0, 1]}, kind="function"),
    "only relations": lambda: verify([S4[0], S4[1], S4[0]], "S4", relations_only=True),
    "odd names": lambda: verify({"a b": "(1,2)", "c": "(2,3)"}, claims='"a b" @ c = (1,2,3)'),
    "four apart": lambda: verify(["(1,2)", "(2,3)", "(3,4)", "(4,5)", "(5,6)"]),
    "128 operators": lambda: verify(np.tile([1, 0, 2], (128, 1))),
    "loosely snapped": lambda: verify(matrices(S3, 1e-3), snap_tolerance=0.9),
    "signed leak": lambda: verify(SIGNED - np.float32(1e-3), kind="signed"),
    "two orbits": lambda: verify(["(1,2)(4,5)", "(2,3)(5,6)"]),
    "s4 and its sign": lambda: verify(["(1,2,3,4)(5,6)", "(1,2)(5,6)"]),
    "odd giant": lambda: verify([[*range(1, 41), 0], [1, 0, *range(2, 41)]]),
    "order 4 twice": lambda: verify(["(1,2,3,4)", "(5,6,7,8)"]),
    "large group as monoid": lambda: verify(S8, "S8", kind="function"),
    "group by its relations": lambda: verify(["(1,2)"], "<a | a^3 = a>"),
    "untidy relators": lambda: verify(
        S3, "<a,b | b*a^2*b^-1, b^2, a*a^-1, a^0, a^-1*b*b^-1*a, (a*b^-1)^3, (a*b)^-3000000000*a^2>"
    ),
    "power of a period": lambda: verify(["(1,2)", "()"], "<a,b | a*b*a, b, a^2>"),
    "a5": lambda: verify(["(2,4)(3,5)", "(1,2,3)"], "A5"),
    "a4 x z2": lambda: verify(["(1,2,3)", "(2,3,4)", "(5,6)"]),
    "approved": lambda: held("exact", "exact"),
    "unapproved mixers": lambda: held("mixers", "zeros"),
    "approved machine": lambda: held("short machine", "short machine"),
    "left out": lambda: verify(S3, "Z2", names=["a", "b"], bind={"r": "b"}),
    "plane": lambda: learned(matrices(S3), "S3", depth=2),
    "other basis": lambda: learned(matrices(S3), "S3", seed=1),
    "approved plane": lambda: held("plane", "plane"),
    "unapproved basis": lambda: held("other basis", "plane"),
    "fifth": lambda: learned([turn(1 / 5)], "Z5", depth=10_000),
    "two fifths": lambda: learned([turn(2 / 5)], "Z5"),
    "unapproved frequency": lambda: held("two fifths", "fifth"),
    "half of the turns": lambda: learned([turn(1 / 3)], "Z6"),
    "no sixth": lambda: learned([turn(0.175)], "Z6", depth=3, claims="r = 1"),
    "square": lambda: learned([turn(1 / 4), np.diag([1, -1])], dtype="bfloat16", tolerance=0.2),
    "quaternions": lambda: learned(QUATERNIONS, Q8, depth=10_000),
    "real quaternions": lambda: learned(
        [np.block([[q.real, -q.imag], [q.imag, q.real]]) for q in QUATERNIONS], Q8
    ),
    "residuals": lambda: learned(BRAIDS, "<a,b | aba = bab, [a,b]>", relations_only=True),
    "listed matrices": lambda: verify(S3, "S3", kind="matrix"),
    "unit matrices": lambda: verify(np.eye(2), kind="matrix"),
    "abelian": lambda: verify(["(1,2,3,4)", "(5,6)"]),
    "dihedral": lambda: verify(["(1,2,3,4)", "(1,3)"]),
    "giant": lambda: verify([[*range(1, 41), 0], [1, 2, 0, *range(3, 41)]]),
}
NOT_WHOLLY_CHECKED = {
    "tied",
}


@cache
def honest(name):
    return json.dumps(JOBS[name]().model_dump())


def forged(name, changes):
    return changed(json.loads(honest(name)), changes)


def changed(report, changes):
    """A path's step is a key, an index, or a kind, which stands for the first claim of that kind."""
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


def restated(text):
    return {
        "specification.claims.0": text,
        "claims.equation.statement": text,
        "claims.equation.theorem.text": text,
    }


def altered(stored, change):
    """Change a stored array's values in place, and give it the digest that fits."""
    values = Stored(**stored).values.astype(float)
    stored |= asdict(Stored.of(change(values), stored["dtype"]))
    return stored


def stored_bytes(change):
    """Alter the stored operators' bytes, and give them the digest that fits."""

    def rewritten(stored):
        data = change(base64.b64decode(stored["base64"]))
        digest = hashlib.sha256(f"{stored['dtype']} {stored['shape']} ".encode() + data).hexdigest()
        return stored | {"base64": base64.b64encode(data).decode(), "sha256": digest}

    return rewritten


def passed_off(report, kind, **evidence):
    """`report` with its claim of that `kind` said to be proved, on the given evidence."""
    for claim in report["claims"]:
        if claim["kind"] == kind:
            claim |= {"verdict": "proved", "evidence": evidence}
    verdicts = [claim["verdict"] for claim in report["claims"]]
    return report | {"verdict": max(verdicts, key=["proved", "unknown", "refuted"].index)}


def document(report):
    return json.loads(json.dumps(report.model_dump()))

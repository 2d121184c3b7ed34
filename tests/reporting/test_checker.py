import ast
import copy
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from forging import document
from hypothesis import given, settings
from support import DATA, ROOT, S4, generator_sets, matrices

from symverify import present, read_presentation, verify
from symverify.checker.recheck import describe, recheck

ARTICLE = {"controller": "mlp", "names": ["AB", "BC", "CD"]}
PSL27 = read_presentation("PSL(2,7)").standard
REPORTS = {
    "proved": lambda: verify(
        DATA / "s4.pt",
        "S4",
        depth=100,
        define="X = AB @ BC",
        claims=["X = (1,2,3)", "X != [AB,CD]"],
        **ARTICLE,
    ),
    "drifts": lambda: verify(matrices(S4, 1e-3), depth=100, dtype="tf32"),
    "quotient": lambda: verify(PSL27, "<a,b | a^2, b^3, (ab)^7, [a,b]^8>"),
    "infinite": lambda: verify(S4, "<a,b,c | aba = bab, bcb = cbc, ac = ca>"),
    "blurred": lambda: verify(matrices(S4, 0.2), "S4", depth=3),
}
# Prose, provenance, and measurements from which nothing follows.
INERT = {
    "title",
    "notes",
    "detail",
    "versions",
    "times",
    "conventions",
    "inputs",
    "margin",
    "curve",
    "residual",
}


def alterations(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 30)):
            if key not in INERT:
                yield from alterations(value[key], (*path, key))
    elif value in ("proved", "refuted", "unknown"):
        yield from ((path, other) for other in ("proved", "refuted") if other != value)
    elif isinstance(value, bool):
        yield path, not value
    elif isinstance(value, str):
        yield path, str(int(value) + 1) if value.isdigit() else value[:-1] + "7"
    elif value is not None:
        yield path, value + 1 if isinstance(value, int) else value * 1.5 + 1e-3


def matters(path):
    reading = {"orientation", "controller", "constraint", "logits", "max_seconds", "max_megabytes"}
    # Another witness may serve as well, and a verdict may hold under a quotient's other values.
    another = (
        {"state", "cycle", "images", "values", "modulus"}
        if {"run", "quotient"} & set(path)
        else set()
    )
    shown = {"leak", "change", "slot", "row", "column", "value", "operator", "commands", "error"}
    last = "evidence" in path and (path[-1] in shown or "not_commuting" in path)
    return not (last or (reading | another) & set(path))


@pytest.mark.parametrize("name", REPORTS)
def test_every_field_that_matters_is_checked(name):
    report = document(REPORTS[name]())
    assert describe(report, recheck(report))[0].startswith("confirmed")
    missed = []
    for path, value in filter(lambda change: matters(change[0]), alterations(report)):
        altered = holder = copy.deepcopy(report)
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = value
        if recheck(altered, seconds=2).status == 0:
            missed.append(path)
    # No claim of some reports depends on these.
    assert set(missed) <= {("settings", key) for key in ("mass_tolerance", "relations_only")}
    for index, claim in enumerate(report["claims"]):
        fewer = report | {"claims": report["claims"][:index] + report["claims"][index + 1 :]}
        assert recheck(fewer).status == 1 or claim["kind"] == "derivation"


def test_a_consistent_forgery_of_a_quotient_is_caught():
    honest, forged = document(verify(S4, "S4")), document(verify([S4[0], S4[1], S4[0]], "S4"))
    for steps, last in (
        (honest["claims"][-1]["evidence"]["steps"], "1"),
        ([{"subgroup": ["op1*op2"], "index": 2}], "3"),
    ):
        forged["claims"][-1] |= {
            "verdict": "proved",
            "evidence": {"steps": steps, "last_order": last},
        }
        assert recheck(forged | {"verdict": "proved"}).status == 1


@pytest.mark.parametrize(
    "name", ["Z1", "Z500", "D101", "S40", "A9", "B6", "Q8", "V4", "M11", "PLR", "Rubik"]
)
def test_library_reports_are_confirmed(name):
    report = verify(read_presentation(name).standard, name, interval_system=True)
    assert recheck(document(report)).status == 0


@settings(max_examples=25)
@given(generator_sets())
def test_random_reports_are_confirmed(rows):
    for dtype in ("float32", "bfloat16"):
        check = recheck(document(verify(matrices(rows, 1e-4), present(rows), dtype=dtype)))
        assert check.status == 0, check.wrong + check.skipped


def test_what_cannot_be_rechecked_is_listed():
    check = recheck(document(verify(DATA / "s4.pt", command_noise=0.1, **ARTICLE)))
    assert (check.status, len(check.skipped)) == (3, 1)
    assert recheck(document(verify(S4, "S4")), seconds=0).status == 3


def test_the_operators_file(cli):
    np.save("good.npy", matrices(S4, 1e-5))
    np.save("bad.npy", matrices(S4, 0.3))
    for name in ("good", "bad"):
        cli("verify", f"{name}.npy", "--report", f"{name}.json")
    assert cli("check", "good.json", "--operators", "good.npy").status == 0
    assert cli("check", "good.json", "--operators", "bad.npy").status == 1
    good, bad = (json.loads(Path(f"{name}.json").read_text()) for name in ("good", "bad"))
    assert "not in them" in recheck(good | {"inputs": bad["inputs"]}, [Path("bad.npy")]).wrong[0]
    assert cli("check", "good.npy").status == 2


def test_the_copy_runs_on_bare_python(cli):
    assert cli("check", "--copy-checker", "recheck.py").status == 0
    tree = ast.parse(Path("recheck.py").read_text())
    imported = {
        alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    imported |= {
        node.module.split(".")[0] for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
    }
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    defined += [node.targets[0].id for node in tree.body if isinstance(node, ast.Assign)]
    assert len(set(defined)) == len(defined)
    assert imported <= sys.stdlib_module_names
    line = [
        sys.executable,
        "-I",
        "-S",
        "recheck.py",
        ROOT / "reports" / "s3.json",
        "--operators",
        DATA / "s3.pt",
    ]
    assert subprocess.run(line, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "path", sorted((ROOT / "reports").glob("*.json")), ids=lambda path: path.stem
)
def test_the_example_reports(path):
    assert recheck(json.loads(path.read_text())).status == (3 if path.stem == "flow" else 0)

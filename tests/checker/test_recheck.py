import ast
import json
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from forging import document, forged
from hypothesis import given, settings
from support import DATA, ROOT, S3, S4, generator_sets, matrices

from symverify import OutOfBudget, present, read_presentation, verify
from symverify.budget import Meter
from symverify.checker import exact_claims
from symverify.checker.recheck import recheck

RELEASED = DATA / "released"
ARTICLE = {"controller": "mlp", "names": ["AB", "BC", "CD"]}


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
    check = recheck(document(verify(DATA / "s4.pt", **ARTICLE)), [DATA / "s4.pt"])
    assert (check.status, len(check.skipped)) == (3, 1)
    assert recheck(document(verify(S4, "S4")), seconds=0).status == 3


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
    line = [sys.executable, "-I", "-S", "recheck.py", RELEASED / "model-report.json"]
    line += ["--operators", RELEASED / "model.safetensors"]
    assert subprocess.run(line, capture_output=True).returncode == 0


@pytest.fixture(params=["command", "script"])
def check(request, cli):
    """Run `symverify check` or its copy, for the status and all that is printed."""
    cli("check", "--copy-checker", "recheck.py")

    def call(*arguments):
        if request.param == "command":
            result = cli("check", *arguments)
            return result.status, result.out + result.err
        line = [sys.executable, "-I", "-S", "recheck.py", *arguments]
        done = subprocess.run(line, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return call


VERDICTS = {
    "proved": ("s3", {}, 0),
    "refuted": ("quotient", {}, 1),
    "unknown": ("s3", {"claims.presents.verdict": "unknown", "verdict": "unknown"}, 3),
}


def test_a_confirmed_report_gives_its_own_status(check):
    for verdict, (name, changes, status) in VERDICTS.items():
        Path("report.json").write_text(json.dumps(forged(name, changes)))
        found, text = check("report.json")
        assert found == status
        assert text.endswith(f"claims; the verdict is {verdict}\n")


def test_the_json_gives_a_verdict_only_if_it_is_confirmed(cli):
    unconfirmed = [("s3", {"group.name": "Z6"}, 1), ("s3", {"certified": True}, 3)]
    for verdict, (name, changes, status) in [*VERDICTS.items(), *zip((None, None), unconfirmed)]:
        Path("report.json").write_text(json.dumps(forged(name, changes)))
        result = cli("check", "report.json", "--json", "-")
        assert (result.status, result.json["verdict"]) == (status, verdict)
        assert result.json["confirmed"] == bool(result.json["scope"]) == (verdict is not None)
        assert {"title", "claims[].detail"} <= set(result.json["fields_not_rechecked"])


def test_bad_input_gives_its_cause(check):
    good = json.dumps(forged("s3", {}))
    for content, options, cause in (
        (good[:-9], [], "not a JSON report"),
        ("[1]", [], "not a symverify report"),
        ('{"verdict": "refuted", ' + good[1:], [], "'verdict' appears twice"),
        (good, ["--operators", "absent.npy"], "absent.npy"),
        (good, ["--operators", "."], "not a file"),
        (good, ["--max-seconds", "nan"], "must be more than 0"),
    ):
        Path("report.json").write_text(content)
        status, text = check("report.json", *options)
        assert (status, cause in text) == (2, True), text


def test_a_step_that_never_looks_at_the_clock_does_not_hold_up_the_answer(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(exact_claims, "group_order", lambda *_: release.wait())
    ledger = recheck(forged("s3", {}), seconds=0.05)
    release.set()
    assert (ledger.status, ledger.skipped) == (3, ["the report: time ran out; raise --max-seconds"])


def test_a_fault_in_the_checker_confirms_nothing(monkeypatch):
    def fail(*_):
        raise NotImplementedError

    monkeypatch.setattr(exact_claims, "group_order", fail)
    with pytest.raises(NotImplementedError):
        recheck(forged("s3", {}))


@pytest.mark.parametrize(
    ("name", "file", "alone", "with_file"),
    [
        ("model", "model.safetensors", 0, 0),
        ("mixers", "mixers.npy", 0, 0),
        ("bound", "swaps.npz", 0, 3),  # it does not record that an operator was left out
        ("recurrent", "recurrent.npz", 3, 3),
        ("module", "mixers.npy", 3, 1),
    ],
)
def test_released_reports(name, file, alone, with_file):
    report = json.loads((RELEASED / f"{name}-report.json").read_text())
    assert (recheck(report).status, recheck(report, [RELEASED / file]).status) == (alone, with_file)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "reports").glob("*.json")), ids=lambda path: path.stem
)
def test_the_example_reports(path):
    assert recheck(json.loads(path.read_text())).status == 0


@pytest.mark.parametrize("change", [{"schema_version": 3}, {"subject": "tomorrow"}])
def test_other_reports_are_not_confirmed(change):
    assert recheck(forged("s3", change)).status == 3


def test_wording_is_not_what_is_checked():
    report = forged("s3", {"claims.snap.statement": lambda text: text.replace("each", "every")})
    ledger = recheck(report)
    assert ledger.status == 0
    assert "every operator" not in " ".join(sentence for _, _, sentence in ledger.sentences)


def test_time_and_huge_powers():
    assert recheck(forged("s8", {}), seconds=-1).status == 3
    report = verify(
        ["(1,2,3)", "(1,2)"], "<a,b | a^3000000000 = a^3, a^3, b^2, abab, a^3000000000 = b^2>"
    )
    assert recheck(document(report)).status == 0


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
    assert recheck(document(job())).status == 0


@pytest.mark.parametrize(
    ("rows", "kind", "options"),
    [
        (S4, "permutation", {"relations_only": True}),
        (S4, "function", {}),
        ([[0, 0, 1]], "function", {}),
    ],
)
def test_honest_reports_whose_budget_ran_out(rows, kind, options, monkeypatch):
    for last in range(0, 30, 2):
        ticks = count()

        def tick(*_, ticks=ticks, last=last):
            if next(ticks) >= last:
                raise OutOfBudget("cut short")

        monkeypatch.setattr(Meter, "tick", tick)
        report = verify(rows, "S4" if rows is S4 else None, kind=kind, **options)
        assert recheck(document(report)).status == 0

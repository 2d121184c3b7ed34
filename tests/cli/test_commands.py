import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DATA, S4, matrices

import symverify


@pytest.fixture
def s4(cli):
    np.savez("s4.npz", **dict(zip(["AB", "BC", "CD"], matrices(S4, 1e-5))))
    return "s4.npz"


def test_train_then_verify(cli):
    assert cli("train", "S4", "-o", "models/s4.safetensors").status == 0
    result = cli("verify", "models/s4.safetensors", "-p", "S4", "--report", "s4.json")
    assert (result.status, result.out.splitlines()[-1][:6]) == (0, "PROVED")
    assert json.loads(Path("s4.json").read_text())["group"]["order"] == "24"


def test_the_articles_weights(cli):
    result = cli("verify", DATA / "s4.pt", "--controller", "mlp", "-p", "S4", "--json", "-")
    assert [operator["images"] for operator in result.json["operators"]] == S4
    assert result.status == 0


def test_exit_statuses(cli, s4):
    assert cli("verify", s4, "--claim", "AB*BC = BC*AB").status == 1
    assert cli("verify", s4, "-p", "S4", "--max-seconds", "1e-9").status == 3
    assert cli("derive", s4, "(1,4)", "--json", "-").json["length"] == 5
    assert (
        cli("derive", s4, "(1,4)", "--snap-tolerance", "0", "--json", "-").json["verdict"]
        == "refuted"
    )
    assert cli("cayley", s4, "-o", "g.dot", "--json", "-").json["diameter"] == 6
    assert (
        cli("present", s4, "-o", "spec.txt").status
        == cli("verify", s4, "-p", "spec.txt").status
        == 0
    )
    assert "M11" in cli("list").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "S3"], "3 operators (AB, BC, CD), but S3 has 2 generators"),
        (["-p", "M111"], "Did you mean M11?"),
        (["-p", "S4", "--bind", "s1=XY"], "XY"),
        (["--claim", "AB*BD"], "BD is not a generator"),
        (["--snap-tolerance", "nan"], "--snap-tolerance"),
        (["--report", "r.docx"], ".json"),
        (["--json", "s4.npz"], "overwrite an input"),
        (["--names", "a,b"], "2 names for 3"),
        (["missing.npy"], "missing.npy: cannot read it"),
        (["--orientation", "up"], "up"),
    ],
)
def test_bad_usage(cli, s4, arguments, words):
    result = cli("verify", s4, *arguments)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_a_failed_training_says_so_and_keeps_the_old_model(cli):
    cli("train", "S3", "-o", "m.safetensors")
    before = Path("m.safetensors").read_bytes()
    result = cli("train", "S3", "-o", "m.safetensors", "--max-steps", 1)
    assert (result.status, result.err[:16]) == (3, "did not converge")
    assert Path("m.safetensors").read_bytes() == before


def test_names_cannot_steer_the_terminal(cli):
    Path("a.json").write_text(json.dumps({"\x1b[2J[red]x": [1, 0, 2], "\nPROVED": [0, 2, 1]}))
    out = cli("verify", "a.json", "-p", "V4").out
    assert "\x1b" not in out
    assert "[red]x" in out
    assert "\nPROVED" not in out


def test_a_full_disk_keeps_the_old_report(cli, s4, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("r.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    result = cli("verify", s4, "--report", "r.json")
    assert (result.status, Path("r.json").read_text()) == (2, "old")
    assert "No space" in result.err
    assert sorted(path.name for path in Path().iterdir()) == ["r.json", "s4.npz"]


def test_ctrl_c_stops_cleanly(cli, s4, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("symverify.budget.Meter.tick", interrupt)
    result = cli("verify", s4, "--report", "r.json")
    assert (result.status, result.err[:7], Path("r.json").exists()) == (130, "stopped", False)


def test_a_small_job_imports_nothing_heavy(s4):
    line = [sys.executable, "-X", "importtime", "-m", "symverify", "verify", s4, "-p", "S4"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "z3" in imported
    assert not imported & {"torch", "numba", "scipy", "sympy", "matplotlib", "networkx"}


def test_demo(cli):
    result = cli("demo")
    assert result.status == 0
    assert "s1*s2*s3*s2*s1 = (1,4)" in result.out or "s3*s2*s1*s2*s3 = (1,4)" in result.out
    assert json.loads(Path("symverify-demo/faulty.json").read_text())["verdict"] == "refuted"


def test_every_public_name_loads():
    assert all(getattr(symverify, name) for name in symverify.__all__)


def test_a_closed_pipe_changes_no_file_and_no_status(s4):
    for claim, status in (("AB^2 = 1", 0), ("AB = 1", 1)):
        read, write = os.pipe()
        os.close(read)
        line = [sys.executable, "-m", "symverify", "verify", s4, "--claim", claim]
        done = subprocess.run([*line, "--json", "out.json"], stdout=write, stderr=subprocess.PIPE)
        os.close(write)
        assert (done.returncode, done.stderr) == (status, b"")
        assert json.loads(Path("out.json").read_text())["verdict"] == ["proved", "refuted"][status]


def test_two_outputs_cannot_share_a_file(cli, s4):
    result = cli("cayley", s4, "-o", "g.dot", "--json", "g.dot")
    assert (result.status, "two outputs" in result.err) == (2, True)
    assert cli("verify", s4, "--report", "r.json", "--json", "r.json").status == 0

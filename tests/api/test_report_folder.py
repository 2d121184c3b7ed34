"""An audit loses no file, and leaves none that contradicts it."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from support import S3, matrices

import symverify

POLICY = 'checkpoints = "runs/*"\nformats = ["json", "md", "xml"]\n'
SUMMARIES = ("--json", "out.json", "--report", "out.md", "--report", "out.xml")
APPROVED = POLICY + 'approved = "approved.json"\n'


@pytest.fixture
def folder(cli):
    Path("runs").mkdir()
    Path("runs/a.json").write_text(json.dumps({"s1": S3[0], "s2": S3[1]}))
    Path("symverify.toml").write_text(POLICY)


def reports():
    return sorted(path.name for path in Path("symverify-reports").rglob("[!.]*") if path.is_file())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "target", ["runs/a.json", "approved.json", "spec.txt", "symverify-reports/runs/a.json.json"]
)
def test_no_summary_replaces_an_input_or_a_report(cli, folder, target):
    symverify.verify("runs/a.json").save("approved.json")
    Path("spec.txt").write_text("<a, b | a^2, b^2, (a*b)^3>")
    Path("symverify.toml").write_text(APPROVED + 'presentation = "spec.txt"')
    assert cli("audit").status == 0
    before = contents()
    assert cli("audit", "--json", target).status == 2
    Path("symverify.toml").write_text("broken [")
    assert cli("audit", "--json", target).status == 2
    assert contents() | {Path("symverify.toml"): b""} == before | {Path("symverify.toml"): b""}


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Path("runs/a.json").write_text('{"s1": [1, 0'),
        lambda: Path("runs/a.json").unlink(),
        lambda: Path("runs/a.json").rename("a.json"),
    ],
)
def test_nothing_says_proved_after_a_checkpoint_is_lost(cli, folder, damage):
    assert cli("audit", *SUMMARIES).status == 0
    Path("symverify-reports/notes.md").write_text("mine")
    damage()
    assert cli("audit", *SUMMARIES).status == 2
    assert reports() == ["notes.md"]
    assert json.loads(Path("out.json").read_text())["verdict"] == "error"
    assert Path("out.md").read_text().startswith("## Audit failed")
    assert 'errors="1"' in Path("out.xml").read_text()


def test_a_format_that_is_dropped_leaves_no_old_report(cli, folder):
    cli("audit")
    Path("symverify.toml").write_text('checkpoints = "runs/*"')
    cli("audit")
    assert reports() == ["a.json.json"]


def test_reports_that_are_approved_or_still_true_are_kept(cli, folder):
    cli("audit")
    Path("runs/b.json").write_bytes(Path("runs/a.json").read_bytes())
    approving = 'checkpoints = "runs/b*"\napproved = "symverify-reports/runs/a.json.json"'
    Path("symverify.toml").write_text(approving)
    assert cli("audit").status == 0
    assert reports() == ["a.json.json", "a.json.md", "a.json.xml", "b.json.json"]
    Path("runs/a.json").unlink()
    assert cli("audit").status == 0
    assert reports() == ["a.json.json", "b.json.json"]


def test_an_edited_list_of_reports_deletes_nothing_else(cli, folder):
    cli("audit")
    Path("thesis.md").write_text("mine")
    Path("symverify-reports/.symverify.toml.written").write_text('{"../thesis.md": "gone"}')
    assert (cli("audit").status, Path("thesis.md").exists()) == (0, True)


@pytest.mark.parametrize(
    ("operators", "words"),
    [
        ({"s1": S3[1], "s2": S3[0]}, "s1 was (1,2), now (2,3)"),
        ({"s2": S3[1], "s1": S3[0]}, "renumbers"),
        ({"s1": S3[0]}, "s2 was (2,3), now absent"),
    ],
)
def test_every_report_says_that_it_is_not_the_approved_one(cli, folder, operators, words):
    symverify.verify("runs/a.json").save("approved.json")
    Path("symverify.toml").write_text(APPROVED)
    Path("runs/a.json").write_text(json.dumps(operators))
    result = cli("audit")
    assert (result.status, words in result.out) == (1, True)
    written = "symverify-reports/runs/a.json"
    assert symverify.load_report(f"{written}.json").verdict == "refuted"
    assert Path(f"{written}.md").read_text().startswith("## Refuted")
    assert 'failures="1"' in Path(f"{written}.xml").read_text()


def test_approval_compares_mixers_and_machines(cli, folder):
    def verdicts(lines, save, *variants):
        Path("symverify.toml").write_text(f'checkpoints = "x.npz"\n{lines}')
        save(variants[0])
        cli("audit")
        Path("symverify-reports/x.npz.json").replace("approved.json")
        with Path("symverify.toml").open("a") as policy:
            policy.write('\napproved = "approved.json"')
        return [save(variant) or symverify.audit().verdict for variant in variants]

    def mixers(seed):
        np.savez("x.npz", m=matrices(S3, 0.3, seed))

    def network(labels):
        ends = {"start": np.eye(3)[0], "readout": np.eye(3)[labels]}
        np.savez("x.npz", transitions=matrices(S3, 0.02), **ends)

    assert verdicts('as = "stochastic"', mixers, 0, 1) == ["proved", "refuted"]
    found = verdicts('as = "recurrent"\ndepth = 5', network, [0, 1, 2], [1, 0, 2])
    assert found == ["proved", "refuted"]


def test_a_report_without_exact_operators_cannot_be_approved(cli, folder):
    symverify.verify(matrices(S3, 0.3)).save("approved.json")
    Path("symverify.toml").write_text(APPROVED)
    result = cli("audit")
    assert (result.status, "proves no operators" in result.err) == (2, True)


def test_threads_read_checkpoints_and_keep_the_callers_safe_globals(cli):
    for number in range(40):
        torch.save({"ops": torch.tensor(matrices(S3)), "loss": np.float64(1)}, f"{number}.pt")
    Path("symverify.toml").write_text('checkpoints = "*.pt"')
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with torch.serialization.safe_globals([np.dtype]), ThreadPoolExecutor(8) as threads:
            before = set(torch.serialization.get_safe_globals())
            assert symverify.audit(executor=threads)
            assert set(torch.serialization.get_safe_globals()) == before
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_audit(cli, number):
    Path("slow.py").write_text(
        "import os, time\nopen(f'{os.getpid()}.started', 'w').close()\ntime.sleep(100)"
    )
    for index in range(16):
        torch.save({"weight": torch.ones(1, 1)}, f"{index}.pt")
    Path("symverify.toml").write_text('checkpoints = "*.pt"\nmodel = "slow.py:Net"')
    Path("out.md").write_text("## Audit passed: 16 proved")
    command = [sys.executable, "-m", "symverify", "audit", "--report", "out.md"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as audit:
        while audit.poll() is None and not list(Path().glob("*.started")):
            time.sleep(0.05)
        children = psutil.Process(audit.pid).children(recursive=True)
        os.kill(audit.pid, number)

    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(running, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children
    assert not any(map(running, children))
    assert Path("out.md").read_text().startswith("## Audit failed")

"""Faults of the machine, in real processes where it matters."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core import caching
from support import S3, S4

import symverify
from symverify.algebra import jit
from symverify.algebra.permutations import images as permutations


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_kernels_run_without_their_cache(fault, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if fault == "full":
        monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    else:
        monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", fail)
    monkeypatch.setattr(jit, "_compiled", jit._compiled.__wrapped__)
    monkeypatch.setattr(jit, "INTERPRETED_STEPS", 0)
    assert [orbit.tolist() for orbit in permutations.orbits(np.array([[1, 0, 2]]))] == [[0, 1], [2]]


def test_two_writers_leave_one_whole_report(tmp_path):
    reports, path = [symverify.verify(rows) for rows in (S3, S4)], tmp_path / "r.json"

    def write_then_read(index):
        reports[index % 2].save(path)
        return json.loads(path.read_text())["group"]["order"]

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(write_then_read, range(60))) <= {"6", "24"}
    assert list(tmp_path.iterdir()) == [path]


def test_a_report_that_cannot_be_written(cli, tmp_path):
    (tmp_path / "ops.json").write_text(json.dumps(S3))
    result = cli("verify", "ops.json", "--report", "ops.json/r.html")
    assert (result.status, "cannot write" in result.err) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_during_a_long_search(tmp_path):
    (tmp_path / "ops.json").write_text(json.dumps([[1, 0, *range(2, 16)], [*range(1, 16), 0]]))
    text = (
        "<a,b | a^2, b^16, (ab)^15, [a,b]^3, "
        + ", ".join(f"[a,b^{k}]^2" for k in range(3, 9))
        + ">"
    )
    line = [
        sys.executable,
        "-m",
        "symverify",
        "verify",
        "ops.json",
        "-p",
        text,
        "--report",
        "r.json",
    ]

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        line, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as job:
        assert job.stderr.readline()  # the first line of progress
        job.send_signal(signal.SIGINT)
        said = job.stderr.read()
    assert (job.returncode, "stopped" in said, "Traceback" in said) == (130, True, False)
    assert not (tmp_path / "r.json").exists()


def test_ctrl_c_while_a_report_is_written(cli, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "ops.json").write_text(json.dumps(S3))
    (tmp_path / "r.json").write_text("as it was")
    monkeypatch.setattr("os.fsync", interrupt)
    result = cli("verify", "ops.json", "--report", "r.json")
    assert (result.status, "stopped" in result.err) == (130, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ops.json", "r.json"]
    assert (tmp_path / "r.json").read_text() == "as it was"

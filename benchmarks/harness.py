"""Timing symverify and its peers."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

GAP = os.environ.get("GAP") or shutil.which("gap")
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
PEER_SECONDS = float(os.environ.get("PEER_SECONDS", "200"))
DATA = Path(__file__).parent.parent / "tests" / "data"


@dataclass(frozen=True)
class Peer:
    """A peer's time, which is a lower bound if it `gave_up`, and its answer."""

    name: str
    seconds: float
    answer: object = None
    gave_up: bool = False


@dataclass(frozen=True)
class Row:
    job: str
    seconds: float
    peer: Peer | None = None
    note: str = ""

    def __str__(self) -> str:
        peer = ratio = ""
        if self.peer:
            over = "over " * self.peer.gave_up
            peer = f"{self.peer.name} {over}{duration(self.peer.seconds)}"
            times = self.peer.seconds / self.seconds
            ratio = f"{over}{times:,.0f}x" if times >= 10 else f"{over}{times:.1f}x"
        return f"| {self.job} | {duration(self.seconds)} | {peer} | {ratio} | {self.note} |"


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1 or unit == "µs":
            return f"{seconds * scale:.3g} {unit}"
    raise AssertionError


def timed(job: Callable[[], object]) -> tuple[float, object]:
    """The best time of up to five runs or three seconds, after one to warm up, and the result."""
    result, times = job(), []
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times), result


def compared(job: str, ours: Callable[[], object], peer: Peer | None, note: str = "") -> Row:
    """Time `ours`, and insist that it agrees with the peer."""
    seconds, answer = timed(ours)
    if peer and peer.answer is not None and peer.answer != answer:
        raise AssertionError(f"{job}: {peer.name} says {peer.answer}, symverify says {answer}")
    return Row(job, seconds, peer, note)


def command(job: str, *arguments: object, peer: Peer | None = None, most_runs: int = 3) -> Row:
    """Time a whole `symverify` command, and note its peak memory."""
    # A small launcher measures the peak, since a child starts with its parent's.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode;"
        "print(status, time.perf_counter() - start,"
        " resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    runs: list[tuple[float, int]] = []
    while len(runs) < most_runs and sum(seconds for seconds, _ in runs) < 4:
        line = [sys.executable, "-c", launcher, sys.executable, "-m", "symverify"]
        done = subprocess.run([*line, *map(str, arguments)], capture_output=True, text=True)
        status, seconds, peak = done.stdout.split()
        if int(status):
            raise AssertionError(f"{job}: status {status}: {done.stderr}")
        runs.append((float(seconds), int(peak)))
    return Row(job, min(runs)[0], peer, f"{min(runs)[1] / 1024:,.0f} MB")


def gap(setup: str, expression: str) -> Peer | None:
    """Time an integer `expression` in a GAP that has already started and warmed up."""
    script = (
        "SizeScreen([4096, 24]);; Size(Group((1,2),(1,2,3)));; W := FreeGroup(2);;"
        "Size(W / [W.1^2, W.2^3, (W.1*W.2)^3]);;\n"
        f"{setup};;\nt := NanosecondsSinceEpoch();; answer := {expression};;"
        'Print("[", Float((NanosecondsSinceEpoch() - t) / 10^9), "e0, ", answer, "]\\n"); QUIT;'
    )
    return _peer("GAP", [GAP, "-q", "-o", "12g"], script) if GAP else None


def python_peer(name: str, setup: str, expression: str, repeats: int = 1) -> Peer | None:
    """Time `expression` in the peers' Python. None if `setup` cannot import the peer."""
    script = (
        f"import json, time\n{setup}\ntimes = []\nfor _ in range({repeats}):\n"
        f"    start = time.perf_counter(); answer = {expression}\n"
        "    times.append(time.perf_counter() - start)\nprint(json.dumps([min(times), answer]))"
    )
    return _peer(name, [PEER_PYTHON, "-"], script)


def _peer(name: str, line: list[str], script: str) -> Peer | None:
    try:
        done = subprocess.run(
            line, input=script, capture_output=True, text=True, timeout=PEER_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Peer(name, PEER_SECONDS, gave_up=True)
    if "ModuleNotFoundError" in done.stderr:
        return None
    try:
        lines = done.stdout.replace("\\\n", "").splitlines()
        last = [line for line in lines if line.startswith("[")][-1]
        return Peer(name, *json.loads(last.replace(".e0", "").replace("e0,", ",")))
    except (ValueError, IndexError):
        raise RuntimeError(f"{name} failed: {done.stdout[-300:]} {done.stderr[-600:]}") from None

"""Timing symverify and its peers. Memory is read from Linux's /proc."""

import ctypes
import gc
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

GAP = os.environ.get("GAP") or shutil.which("gap")
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
PEER_SECONDS = float(os.environ.get("PEER_SECONDS", "40"))
_START_SECONDS = 3
DATA = Path(__file__).parent.parent / "tests" / "data"


@dataclass(frozen=True)
class Peer:
    """A peer's time, which is a lower bound if it `gave_up`, and its answer."""

    name: str
    seconds: float
    answer: object = None
    gave_up: bool = False


@dataclass(frozen=True)
class Cost:
    """A time, and the peak memory of a command or what a function adds to its process's."""

    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        memory = "" if self.megabytes is None else f", {self.megabytes:,.0f} MB"
        return duration(self.seconds) + memory


@dataclass(frozen=True)
class Row:
    HEADER = ("job", "symverify", "peer", "ratio", "note")

    job: str
    cost: Cost
    peer: Peer | None = None
    note: str = ""

    def cells(self) -> list[str]:
        peer = ratio = ""
        if self.peer:
            over = "over " * self.peer.gave_up
            peer = f"{self.peer.name} {over}{duration(self.peer.seconds)}"
            times = self.peer.seconds / self.cost.seconds
            ratio = f"{over}{times:,.0f}x" if times >= 10 else f"{over}{times:.1f}x"
        return [self.job, str(self.cost), peer, ratio, self.note]


@dataclass(frozen=True)
class Scaling:
    HEADER = ("job", "sizes", "small", "usual", "ten times")

    job: str
    sizes: str
    costs: list[Cost]

    def cells(self) -> list[str]:
        return [self.job, self.sizes, *map(str, self.costs), *[""] * (3 - len(self.costs))]


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def _kilobytes(field: str) -> int:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def timed(job: Callable[[], object]) -> tuple[Cost, object]:
    """The best time of up to five runs or three seconds, after one to warm up, and the result."""
    result, times = job(), []
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # start the peak again from here
    before = _kilobytes("VmRSS")
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            added = max(0, _kilobytes("VmHWM") - before) / 1024
    return Cost(min(times), added), result


def each(job: Callable[[], object], calls: int) -> Cost:
    """The time of one call of a job that is too quick to time alone."""
    return Cost(timed(lambda: [job() for _ in range(calls)])[0].seconds / calls)


def compared(job: str, ours: Callable[[], object], *peers: Peer | None, note: str = "") -> Row:
    """Time `ours` beside the fastest of `peers`, and insist that it agrees with each."""
    cost, answer = timed(ours)
    for peer in filter(None, peers):
        if peer.answer is not None and peer.answer != answer:
            raise AssertionError(f"{job}: {peer.name} says {peer.answer}, symverify says {answer}")
    return Row(job, cost, fastest(peers), note)


def fastest(peers: Iterable[Peer | None]) -> Peer | None:
    return min(filter(None, peers), key=lambda peer: peer.seconds, default=None)


def launch(*arguments: object, folder: Path | None = None) -> tuple[int, Cost, str]:
    """Run a `symverify` command once, and return its status, its cost and its standard error."""
    # A small launcher measures the peak, since a child starts with its parent's.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode;"
        "print(status, time.perf_counter() - start,"
        " resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", launcher, sys.executable, "-m", "symverify", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, cwd=folder)
    if "Traceback" in done.stderr:
        raise AssertionError(f"{arguments}: {done.stderr}")
    status, seconds, peak = done.stdout.split()
    return int(status), Cost(float(seconds), int(peak) / 1024), done.stderr


def command(*arguments: object, most_runs: int = 3) -> Cost:
    """Time a whole `symverify` command."""
    runs: list[Cost] = []
    while len(runs) < most_runs and sum(run.seconds for run in runs) < 4:
        status, cost, errors = launch(*arguments)
        if status:
            raise AssertionError(f"{arguments}: status {status}: {errors}")
        runs.append(cost)
    return min(runs, key=lambda run: run.seconds)


def gap(setup: str, expression: str, seconds: float = PEER_SECONDS) -> Peer | None:
    """Time an integer `expression` in a GAP that has already started and warmed up."""
    script = (
        "SizeScreen([4096, 24]);; Size(Group((1,2),(1,2,3)));; W := FreeGroup(2);;"
        "Size(W / [W.1^2, W.2^3, (W.1*W.2)^3]);;\n"
        f"{setup};;\nt := NanosecondsSinceEpoch();; answer := {expression};;"
        'Print("[", Float((NanosecondsSinceEpoch() - t) / 10^9), "e0, ", answer, "]\\n"); QUIT;'
    )
    return _peer("GAP", [GAP, "-q", "-o", "12g"], script, seconds) if GAP else None


def python_peer(
    name: str, setup: str, expression: str, repeats: int = 1, seconds: float = PEER_SECONDS
) -> Peer | None:
    """Time `expression` in the peers' Python. None if `setup` cannot import the peer."""
    script = (
        f"import json, time\n{setup}\ntimes = []\nfor _ in range({repeats}):\n"
        f"    start = time.perf_counter(); answer = {expression}\n"
        "    times.append(time.perf_counter() - start)\nprint(json.dumps([min(times), answer]))"
    )
    return _peer(name, [PEER_PYTHON, "-"], script, seconds)


def _peer(name: str, line: list[str], script: str, seconds: float) -> Peer | None:
    try:
        done = subprocess.run(
            line, input=script, capture_output=True, text=True, timeout=seconds + _START_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Peer(name, seconds, gave_up=True)
    if "ModuleNotFoundError" in done.stderr:
        return None
    try:
        lines = done.stdout.replace("\\\n", "").splitlines()
        last = [line for line in lines if line.startswith("[")][-1]
        return Peer(name, *json.loads(last.replace(".e0", "").replace("e0,", ",")))
    except (ValueError, IndexError):
        raise RuntimeError(f"{name} failed: {done.stdout[-300:]} {done.stderr[-600:]}") from None

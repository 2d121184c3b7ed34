"""Hard inputs under small budgets: each command's time and peak memory against what it may take."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import Cost, duration, launch

SECONDS = float(os.environ.get("BUDGET_SECONDS", "3"))
MEGABYTES = int(os.environ.get("BUDGET_MEGABYTES", "256"))
ONLY = os.environ.get(
    "BUDGET_ONLY", ""
)  # run only the jobs whose names hold one of these, by commas
REPORTS = [part for kind in ("html", "md", "xml", "json") for part in ("--report", f"out.{kind}")]
_VERDICTS = {0: "proved", 1: "refuted", 2: "refused", 3: "unknown"}


@dataclass(frozen=True)
class Kept:
    """`start_up` is the peak of a small job that loads the same libraries."""

    HEADER = ("job", "result", "time", "of budget", "memory past start-up", "page", "kept")

    job: str
    status: int
    cost: Cost
    start_up: float
    page_bytes: int

    def cells(self) -> list[str]:
        added = max(0, self.cost.megabytes - self.start_up)
        kept = self.cost.seconds <= 2 * SECONDS and added <= MEGABYTES and self.status in _VERDICTS
        return [
            self.job,
            _VERDICTS.get(self.status, f"status {self.status}"),
            duration(self.cost.seconds),
            f"{self.cost.seconds / SECONDS:.1f}x",
            f"{added:,.0f} of {MEGABYTES:,} MB",
            f"{self.page_bytes / 1024:,.0f} kB" if self.page_bytes else "",
            "yes" if kept else "**no**",
        ]


def _leaky(rows: np.ndarray, leak: float, random: np.random.Generator) -> np.ndarray:
    count, slots = rows.shape
    noise = random.random((count, slots, slots), np.float32)
    noise *= leak / noise.sum(axis=1, keepdims=True)
    noise[np.arange(count)[:, None], rows, np.arange(slots)] += 1 - leak
    return noise


def _write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)

    def shuffled(count: int, slots: int) -> np.ndarray:
        return np.argsort(random.random((count, slots)), axis=1)

    def dihedral(slots: int) -> np.ndarray:
        return np.array([np.roll(np.arange(slots), 1), -np.arange(slots) % slots])

    def swaps(slots: int) -> np.ndarray:
        return np.array([np.r_[:i, i + 1, i, i + 2 : slots] for i in range(slots - 1)])

    lists = {
        "functions": random.integers(10_000, size=(2, 10_000)),
        "countdown": np.maximum(np.arange(10_000) - 1, 0)[None],
        "d10000": dihedral(10_000),
        "d1000": dihedral(1_000),
        "d5": dihedral(5),
        "many": np.array([np.roll(np.arange(40), i) for i in range(10_000)]),
        "wide": shuffled(128, 5_000),
        "widest": shuffled(2, 65_535),
        "random": shuffled(2, 300),
        "affine": np.array([np.roll(np.arange(30_011), 1), np.arange(30_011) * 2 % 30_011]),
        "s9": swaps(9),
        "s12": swaps(12),
        "s300": swaps(300),
    }
    for name, rows in lists.items():
        (folder / f"{name}.json").write_text(json.dumps(rows.tolist()))
    arrays = {
        "small": _leaky(swaps(9), 1e-3, random),
        "shift": _leaky(dihedral(1_024)[:1], 2e-4, random),
        "leaky": _leaky(shuffled(40, 256), 1e-3, random),
        "blurred": np.outer(np.arange(2_000), np.arange(2_000)).astype(np.float32)[None] / 4e6,
        "ties": random.integers(2, size=(200, 64, 64)).astype(np.float32),
        "mixers": random.dirichlet(np.ones(4), (200_000, 4)).mT.astype(np.float32),
        "map": random.normal(size=(1_000, 1_000)),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    np.savez(
        folder / "network.npz",
        transitions=_leaky(dihedral(200), 1e-6, random),
        start=np.eye(200, dtype=np.float32)[0],
        readout=np.eye(200, dtype=np.float32),
    )
    powers = ", ".join(f"a^{50_000 + 5 * i}*b*a^5*b" for i in range(1_000))
    (folder / "powers.txt").write_text(f"<a, b | {powers}>")
    words = random.choice(["a", "b"], (2, 200_000))
    (folder / "long.txt").write_text(f"<a, b | {', '.join(map('*'.join, words))}>")
    words = random.choice(["a", "b"], (120_000, 15))
    (folder / "largest.txt").write_text(f"<a, b | {', '.join(map('*'.join, words))}>")


_VERIFIED = {
    "a leaky shift on 1,024 slots": "shift.npy",
    "that shift at depth 100,000": "shift.npy --depth 100000",
    "40 leaky operators on 256 slots": "leaky.npy --depth 1000 --dtype tf32",
    "a blurred matrix on 2,000 slots": "blurred.npy",
    "200 tied matrices": "ties.npy",
    "2 functions on 10,000 slots": "functions.json --as function",
    "a countdown on 10,000 slots": "countdown.json --as function",
    "functions as mixers": "functions.json --as doubly-stochastic --depth 1000",
    "200,000 mixers": "mixers.npy --as stochastic --depth 1000000",
    "a network of width 200": "network.npz --as recurrent",
    "D10000": "d10000.json -p D10000",
    "10,000 operators": "many.json",
    "128 operators on 5,000 slots": "wide.json",
    "65,535 slots": "widest.json",
    "an affine group on 30,011 slots": "affine.json",
    "S300's 44,850 relations": "s300.json -p S300",
    "1,000 relations with large powers": "d5.json -p powers.txt",
    "2 long relations": "d1000.json -p long.txt",
    "a presentation at the size limit": "d5.json -p largest.txt",
}
_OTHERS = {
    "`cayley`: S12": "cayley s12.json",
    "`cayley`: D10000": "cayley d10000.json",
    "`cayley`: S9 as GraphML": "cayley s9.json -o out.graphml",
    "`cayley`: D1000 drawn": "cayley d1000.json -o out.svg",
    "`cayley`: 10,000 commands drawn": "cayley many.json -o out.png",
    "`cayley`: a ball on 5,000 slots": "cayley wide.json --radius 2",
    "`derive`: 300 slots": "derive random.json (1,2,3)",
    "`derive`: 299 commands": "derive s300.json (1,300)",
    "`derive`: 65,535 slots": "derive widest.json (1,2,3)",
    "`present`: 300 slots": "present random.json",
    "`present`: 10,000 operators": "present many.json",
    "`equivariance`: a million entries": "equivariance map.npy d1000.json",
    "`export`: D1000": "export d1000.json -o out.safetensors",
}


def _start_up(folder: Path, *arguments: str) -> float:
    """The lesser peak of two runs, since the first may compile kernels."""
    return min(launch("verify", *arguments, *REPORTS, folder=folder)[1].megabytes for _ in range(2))


def budgets(folder: Path) -> Iterator[Kept]:
    _write_inputs(folder)
    jobs = {
        f"`verify`: {job}": ["verify", *line.split(), *REPORTS] for job, line in _VERIFIED.items()
    }
    jobs |= {job: line.split() for job, line in _OTHERS.items()}
    # Only a replay and an export load Torch. Everything else may load Numba, Z3 and Matplotlib.
    plain = _start_up(folder, "s9.json")
    with_torch = _start_up(folder, "small.npy", "--depth", "1000")
    for job, line in jobs.items():
        if any(part in job for part in ONLY.split(",")):
            (page := folder / "out.html").unlink(missing_ok=True)
            status, cost, _ = launch(
                *line, "--max-seconds", SECONDS, "--max-megabytes", MEGABYTES, folder=folder
            )
            start_up = with_torch if {"--depth", "export"} & set(line) else plain
            yield Kept(job, status, cost, start_up, page.stat().st_size if page.exists() else 0)

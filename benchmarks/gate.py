"""Every other command, on small, usual and large inputs, and the exact executor."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import puzzles
import torch
from harness import DATA, Peer, Row, command, timed

import symverify


def _leaky(rows: list[list[int]], seed: int = 0) -> np.ndarray:
    logits = np.random.default_rng(seed).random((len(rows), len(rows[0]), len(rows[0])))
    weights = np.exp(logits + 16 * np.array([np.eye(len(row))[:, row] for row in rows]))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def commands(folder: Path) -> Iterator[Row]:
    yield command("`--help`", "--help")
    yield command("`list`", "list")
    yield command("`laws`", "laws")
    torch_alone = Peer(
        "`import torch`", timed(lambda: subprocess.run([sys.executable, "-c", "import torch"]))[0]
    )
    for size in (4, 10, 100):
        path = folder / f"s{size}.npz"
        report = folder / "report.json"
        name = f"S{size}"
        np.savez(path, _leaky(puzzles.swaps(size)))
        peer = torch_alone if size == 4 else None
        yield command(
            f"`verify`: dense {name}", "verify", path, "-p", name, "--report", report, peer=peer
        )
        yield command(
            f"`verify --report .html`: {name}",
            "verify",
            path,
            "-p",
            name,
            "--report",
            folder / "r.html",
        )
        yield command(f"`check`: {name}", "check", report, "--operators", path)
        yield command(f"`derive`: {name}", "derive", path, f"(1,{size})")
        yield command(f"`present`: {name}", "present", path)
        yield command(f"`export`: {name}", "export", path, "-o", folder / "exact.safetensors")
        np.save(weights := folder / "map.npy", 1 + np.eye(size))
        yield command(f"`equivariance`: {name}", "equivariance", weights, path)
    yield command("`conserve`", "conserve", "--model", f"{DATA.parent / 'models.py'}:Emitter")
    for count in (10_000, 100_000):
        np.save(
            path := folder / "mixers.npy", symverify.Sinkhorn()(torch.rand(count, 4, 4)).numpy()
        )
        yield command(
            f"`verify`: {count:,} mixers",
            "verify",
            path,
            "--as",
            "doubly-stochastic",
            "--depth",
            60,
        )
    for name in ("s3", "s4", "a5"):
        tracking = symverify.verify(path := DATA / f"rnn-{name}.npz", kind="recurrent").tracking
        row = command(
            f"`verify`: recurrent {name.upper()}", "verify", path, "--as", "recurrent", "-p", name
        )
        yield Row(
            row.job,
            row.seconds,
            note=f"{row.note}; proved to {tracking.safe_depth}, fails at {len(tracking.failing_word):,}",
        )
    for name in ("S4", "M11", "M12"):
        path = folder / "exact.json"
        path.write_text(json.dumps(symverify.read_presentation(name).standard.images.tolist()))
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / name)):
            yield command(
                f"`verify`: {name}, nothing compiled yet", "verify", path, "-p", name, most_runs=1
            )


def deployment(folder: Path) -> Iterator[Row]:
    model = symverify.train("S4").model
    for count, extension in ((10, "npy"), (100, "npy"), (1_000, "npy"), (1_000, "safetensors")):
        for index in range(count):
            if extension == "npy":
                np.save(folder / f"{index}.npy", _leaky(puzzles.swaps(4), index))
            else:
                symverify.save_model(model, folder / f"{index}.safetensors")
        (policy := folder / "symverify.toml").write_text(
            f'checkpoints = "*.{extension}"\npresentation = "S4"\n'
        )
        yield command(f"`audit`: {count:,} .{extension} files", "audit", policy)

    random = np.random.default_rng(0)
    rows = [random.permutation(256).tolist() for _ in range(8)]
    exact = symverify.export(rows)
    dense = torch.tensor(_leaky(rows)).round()
    executor = symverify.Executor()
    state = torch.randn(64, 256)
    commands_ = torch.randint(8, (64,))
    word = torch.randint(8, (1_000,))
    for job, ours, theirs in (
        (
            "one state, one command",
            lambda: exact(state[0], word[0]),
            lambda: executor(dense[0], state[0]),
        ),
        (
            "64 states, a command each",
            lambda: exact(state, commands_),
            lambda: executor(dense[commands_], state),
        ),
        (
            "one state, 1,000 commands",
            lambda: exact.run(word, state[0]),
            lambda: executor.run(dense, word, state[0]),
        ),
    ):
        fast, slow = (
            timed(lambda run=run: [run() for _ in range(50)])[0] / 50 for run in (ours, theirs)
        )
        yield Row(f"exact executor, 256 slots: {job}", fast, Peer("dense", slow))

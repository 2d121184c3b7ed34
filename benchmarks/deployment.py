"""How long a small job waits, and the exact executor beside the dense one."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import puzzles
import torch
from harness import Peer, Row, command, each, timed

import symverify


def starting(folder: Path) -> Iterator[Row]:
    yield Row("`--help`", command("--help"))
    alone, _ = timed(lambda: subprocess.run([sys.executable, "-c", "import torch"]))
    np.savez(dense := folder / "s4.npz", puzzles.leaky(puzzles.swaps(4)))
    cost = command("verify", dense, "-p", "S4")
    yield Row("`verify`: dense S4", cost, Peer("`import torch`", alone.seconds))
    inputs = {"dense S4": (dense, "S4")}
    for name in ("S4", "M11", "M12"):
        rows = symverify.read_presentation(name).standard.images.tolist()
        (path := folder / f"{name}.json").write_text(json.dumps(rows))
        inputs[name] = path, name
    for label, (path, name) in inputs.items():
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / label)):
            cost = command("verify", path, "-p", name, most_runs=1)
        yield Row(f"`verify`: {label}, nothing compiled yet", cost)


def executor(_: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    rows = [random.permutation(256).tolist() for _ in range(8)]
    exact, dense = symverify.export(rows), symverify.Executor()
    matrices = torch.tensor(puzzles.leaky(rows)).round()
    states, word = torch.randn(64, 256), torch.randint(8, (1_000,))
    state, first, commands = states[0], word[0], word[:64]
    jobs = {
        "one state, one command": (
            partial(exact, state, first),
            lambda: dense(matrices[first], state),
        ),
        "64 states, a command each": (
            partial(exact, states, commands),
            lambda: dense(matrices[commands], states),
        ),
        "one state, 1,000 commands": (
            partial(exact.run, word, state),
            partial(dense.run, matrices, word, state),
        ),
    }
    for job, (ours, theirs) in jobs.items():
        yield Row(job, each(ours, 50), Peer("dense", each(theirs, 50).seconds))

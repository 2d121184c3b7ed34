"""Repairs of freshly trained networks that nothing was tuned to."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from harness import Cost, Row
from taggers import MACHINES, trained

import symverify

FIRST_SEED = 1_000
SIZES = {"parity": (4, 16), "Z3": (5, 24), "Z5": (12, 32), "S3": (10, 24), "no 000": (6, 16)}


def repairs(_: Path) -> Iterator[Row | str]:
    cases = product(("GRU", "LSTM", "RNN"), SIZES, range(2))
    outcomes: Counter[str] = Counter()
    for seed, (cell, task, size) in enumerate(cases, FIRST_SEED):
        width, layers = SIZES[task][size], 1 + (seed % 5 == 0)
        model, start = trained(cell, task, width, seed, layers), time.perf_counter()
        try:
            done = symverify.repair(model, kind="recurrent", machine=MACHINES[task])
            change = done.report.repair
            outcome = "encoded" if "directly" in change.way else "fine-tuned"
            outcome = note = "proved already" if done.before else outcome
            note += f"; was {done.before.verdict}; weights moved by {change.moved:.2g}" * (
                not done.before
            )
        except symverify.OutOfBudget:
            outcome = note = "not repaired"
        outcomes[outcome] += 1
        name = f"{cell} of {f'{layers} x ' * (layers > 1)}{width} on {task}"
        yield Row(name, Cost(time.perf_counter() - start), note=note)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    yield f"Of {outcomes.total()} networks: {counts}."

"""How often examples/learn_presentation.py reaches a proved, faithful action."""

import runpy
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Cost, Row

SEEDS = 20
GROUPS = {"S4": 4, "A5": 5, "S5": 5, "Q8": 8, "PSL(2,7)": 7, "A6": 6, "M11": 11}


def losses(_: Path) -> Iterator[Row]:
    recipe = Path(__file__).parents[1] / "examples" / "learn_presentation.py"
    learn = runpy.run_path(str(recipe))["learn"]
    for name, slots in GROUPS.items():
        proved, seconds = 0, []
        for seed in range(SEEDS):
            started = time.perf_counter()
            proved += learn(name, slots, seed) is not None
            seconds.append(time.perf_counter() - started)
        note = f"{proved} of {SEEDS} seeds are proved"
        yield Row(f"{name} on {slots} slots", Cost(median(seconds)), note=note)

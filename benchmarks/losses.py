"""How often examples/learn_presentation.py reaches a proved, faithful action."""

import runpy
import time
from pathlib import Path
from statistics import median

SEEDS = 20
GROUPS = {"S4": 4, "A5": 5, "S5": 5, "Q8": 8, "PSL(2,7)": 7, "A6": 6, "M11": 11}

if __name__ == "__main__":
    recipe = Path(__file__).parents[1] / "examples" / "learn_presentation.py"
    learn = runpy.run_path(str(recipe))["learn"]
    for name, slots in GROUPS.items():
        proved, seconds = 0, []
        for seed in range(SEEDS):
            started = time.process_time()
            proved += learn(name, slots, seed) is not None
            seconds.append(time.process_time() - started)
        print(f"| `{name}` | {slots} | {proved} of {SEEDS} | {median(seconds):.1f} s |", flush=True)

"""Try to get a false verdict.

    PYTHONPATH=tests python tests/soundness/campaign.py CASES [FIRST_SEED [FAMILY]]

Each seed plants a fault, or none, and works out the truth by brute force, in exact rationals, or
from orders that GAP computed. `unknown` is always allowed. The checker must accept every report, and
confirm every one of some families.
"""

import json
import sys
from collections import Counter

import numpy as np
from planted import algebra, cells, floats, networks, representations, symmetries
from support import verdict

from symverify.checker.recheck import recheck

FAMILIES = {
    algebra.presented: 0.255,
    algebra.equation: 0.06,
    algebra.monoid: 0.06,
    algebra.intervals: 0.02,
    algebra.wide: 0.005,
    floats.borderline: 0.2,
    floats.deep: 0.12,
    floats.narrow: 0.06,
    floats.mixers: 0.05,
    floats.products: 0.04,
    floats.equivariant: 0.03,
    networks.recurrent: 0.01,
    cells.small_cell: 0.005,
    networks.noisy_command: 0.005,
    networks.module: 0.01,
    symmetries.symmetric_module: 0.01,
    representations.representation: 0.025,
    representations.skewed_basis: 0.015,
    representations.near_miss: 0.02,
}
ALWAYS_CONFIRMED = {floats.equivariant}

WHOLLY_CHECKED = {networks.recurrent, networks.noisy_command}


def run_case(seed, family=None):
    """The fault, and what became of it. Raises `AssertionError` on a false verdict."""
    random = np.random.default_rng(seed)
    family = family or random.choice(list(FAMILIES), p=list(FAMILIES.values()))
    fault, report, truth, passes_mse = family(random)
    for kind, holds in truth.items():
        found = verdict(report, kind)
        assert found in ("unknown", "proved" if holds else "refuted"), (
            f"seed {seed}: {kind} is {found}"
        )
    check = recheck(json.loads(json.dumps(report.model_dump())))
    assert check.status != 1, f"seed {seed}: {check.wrong}"
    assert check.status == 0 or family not in ALWAYS_CONFIRMED, f"seed {seed}: {check.skipped}"
    unchecked = [reason for reason in check.skipped if "too many to try" not in reason]
    assert not unchecked or family not in WHOLLY_CHECKED, f"seed {seed}: {unchecked}"
    faulty = not all(truth.values())
    outcomes = {"cases": True, "faulty": faulty, "refuted": report.verdict == "refuted"}
    outcomes |= {"unknown": report.verdict == "unknown", "rechecked whole": check.status == 0}
    outcomes["faulty, yet MSE < 1e-4"] = faulty and passes_mse
    return Counter(
        {(str(fault), outcome): int(bool(happened)) for outcome, happened in outcomes.items()}
    )


if __name__ == "__main__":
    cases = int(sys.argv[1])
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    only = {family.__name__: family for family in FAMILIES}[sys.argv[3]] if sys.argv[3:] else None
    totals, failures = Counter(), 0
    for seed in range(first, first + cases):
        try:
            totals.update(run_case(seed, only))
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r}", flush=True)
    columns = list(dict.fromkeys(outcome for _, outcome in totals))
    print(f"| fault | {' | '.join(columns)} |")
    for fault in sorted({fault for fault, _ in totals}):
        print(f"| {fault} | {' | '.join(str(totals[fault, column]) for column in columns)} |")
    sys.exit(f"{failures} failures" if failures else 0)

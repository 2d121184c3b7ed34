"""Try to get a false verdict.

    PYTHONPATH=tests python tests/soundness/campaign.py CASES [FIRST_SEED [FAMILY]]

Each seed plants a fault, or none, and works out the truth by brute force, in exact rationals, or
from orders that GAP computed. `unknown` is always allowed. The checker must accept every report, and
confirm every one of some families.
"""

import json
import sys
from collections import Counter
from itertools import repeat

import numpy as np
from loky import get_reusable_executor
from planted import algebra, cells, floats, networks, representations, specifications, symmetries
from support import verdict

from symverify.checker.recheck import recheck

# Each family's cases in a thousand.
FAMILIES = {
    algebra.presented: 200,
    algebra.two_generators: 10,
    algebra.equation: 60,
    algebra.monoid: 60,
    algebra.intervals: 20,
    algebra.wide: 5,
    floats.borderline: 200,
    floats.deep: 120,
    floats.narrow: 60,
    floats.mixers: 50,
    floats.products: 40,
    floats.equivariant: 30,
    specifications.approval: 7,
    specifications.derivation: 15,
    specifications.machine_relations: 4,
    specifications.interval_tables: 15,
    specifications.repaired: 3,
    networks.recurrent: 5,
    cells.small_cell: 5,
    networks.noisy_command: 5,
    networks.module: 10,
    networks.negative_output: 4,
    symmetries.symmetric_module: 15,
    networks.rounded_constant: 3,
    representations.representation: 15,
    representations.skewed_basis: 10,
    representations.near_miss: 20,
    representations.residual: 3,
    representations.straying: 6,
}
COLUMNS = (
    "cases",
    "a claim is false",
    "refuted",
    "unknown",
    "checked whole",
    "false, yet MSE < 1e-4",
)
ALWAYS_CONFIRMED = {floats.equivariant}
WHOLLY_CHECKED = {networks.recurrent, networks.noisy_command}


def run_case(seed, family):
    """The fault, and what became of it. Raises `AssertionError` on a false verdict."""
    fault, report, truth, passes_mse = family(np.random.default_rng(seed))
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
    is_refuted, is_unknown = report.verdict == "refuted", report.verdict == "unknown"
    outcomes = True, faulty, is_refuted, is_unknown, check.status == 0, faulty and passes_mse
    return Counter({(str(fault), name): int(bool(own)) for name, own in zip(COLUMNS, outcomes)})


def attempt(seed, family):
    try:
        return run_case(seed, family)
    except Exception as error:
        print(f"{family.__name__}, seed {seed}: {error!r}", file=sys.stderr, flush=True)
        return Counter(failures=1)


def table(totals):
    faults = dict.fromkeys(fault for fault, _ in totals)
    rows = [[fault, *(f"{totals[fault, name]:,}" for name in COLUMNS)] for fault in faults]
    sums = (f"{sum(totals[fault, name] for fault in faults):,}" for name in COLUMNS)
    lines = [["planted", *COLUMNS], ["---"] * (1 + len(COLUMNS)), *rows, ["all", *sums]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    cases, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    chosen = {own: share for own, share in FAMILIES.items() if sys.argv[3:] in ([], [own.__name__])}
    whole, totals = sum(chosen.values()), Counter()
    workers = get_reusable_executor(env={"OMP_NUM_THREADS": "1"})
    for family, share in chosen.items():
        seeds = range(first, first + cases * share // whole)
        for counts in workers.map(attempt, seeds, repeat(family), chunksize=20):
            totals.update(counts)
    failures = totals.pop("failures", 0)
    print(table(totals))
    sys.exit(f"{failures} failures" if failures else 0)

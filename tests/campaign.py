"""Try to get a false verdict: python tests/campaign.py CASES [FIRST_SEED]

Each seed plants a fault, or none, and works out the truth by brute force, in exact rationals, or
from orders that GAP computed. `unknown` is always allowed. The checker must accept every report.
"""

import json
import sys
from collections import Counter
from fractions import Fraction
from functools import reduce
from itertools import count, product
from unittest.mock import patch

import numpy as np
import torch
from support import DATA, distances, matrices, verdict

import symverify
from symverify.checker.recheck import recheck

GROUPS = json.loads((DATA / "gap-presentations.json").read_text())
exactly = np.vectorize(Fraction, [object])


def evaluate(relator, steps, inverse):
    factors = [steps[x - 1] if x > 0 else inverse(steps[-x - 1]) for x in relator]
    return reduce(lambda done, step: step[done] if step.ndim == 1 else step @ done, factors)


def presented(random):
    """A swapped entry, a transpose, a quotient, a copied operator or a small leak; or a budget cut short."""
    group = GROUPS[random.integers(len(GROUPS))]
    fault = random.choice(
        ["none", "swapped entry", "transpose", "quotient", "copy", "leak", "budget"]
    )
    rows = np.array(group["actions"][-(fault in ("quotient", "budget") and random.random() < 0.7)])
    relabel = random.permutation(rows.shape[1])
    rows = np.argsort(relabel)[rows[:, relabel]]
    if fault == "swapped entry":
        rows[0, :2] = rows[0, 1::-1].copy()
    if fault == "copy":
        rows[-1] = rows[0] if random.random() < 0.5 else np.sort(rows[0])
    rows = np.argsort(rows) if fault == "transpose" else rows
    stored = matrices(rows, 1e-4, random.integers(2**31))
    stored *= 1 + 2e-4 * (fault == "leak")
    words = (
        "*".join(f"{'abc'[abs(x) - 1]}^{np.sign(x)}" for x in word) for word in group["relators"]
    )
    text = f"<{', '.join('abc'[: len(rows)])} | {', '.join(words)}>"
    ticks = count()
    last = random.integers(200) if fault == "budget" else np.inf

    def tick(*_):
        if next(ticks) >= last:
            raise symverify.OutOfBudget("cut short")

    with patch("symverify.budget.Meter.tick", tick):
        report = symverify.verify(stored, text, max_megabytes=64)
    holds = all(
        (np.diff(evaluate(word, rows, np.argsort)) == 1).all() for word in group["relators"]
    )
    order = len(distances(rows.tolist())) if holds or rows.shape[1] < 8 else None
    assert report.group is None or order in (None, int(report.group.order))
    truth = {"snap": True, "conservation": fault != "leak", "relation": holds}
    truth["presents"] = holds and order == group["order"]
    errors = (
        evaluate(word, stored, np.transpose) - np.eye(rows.shape[1]) for word in group["relators"]
    )
    return fault, report, truth, all((error**2).mean() < 1e-4 for error in errors)


def borderline(random):
    """A leak within a few units in the last place of the tolerance, for each kind that snaps."""
    kind = random.choice(["permutation", "signed", "function"])
    slots = random.integers(2, 5)
    rows = [
        random.integers(slots, size=slots) if random.random() < 0.3 else random.permutation(slots)
        for _ in "ab"
    ]
    exact = matrices(rows, dtype=float) * (
        random.choice([-1, 1], (2, 1, slots)) if kind == "signed" else 1
    )
    noise = random.normal(size=exact.shape) * (random.random(exact.shape) < 0.7)
    noise /= max(np.abs(noise).sum(axis).max() for axis in (1, 2)) or 1
    dtype = random.choice([np.float32, np.float64])
    stored = (exact + noise * (0.01 + random.integers(-2, 3) * np.finfo(dtype).eps / 2)).astype(
        dtype
    )
    excess = abs(exactly(stored.astype(float)).sum(axis=1) - 1).max()
    mass = float(f"{float(excess):.15g}")
    report = symverify.verify(stored, kind=str(kind), mass_tolerance=mass)
    error = abs(exactly(stored.astype(float)) - exactly(exact))
    fits = kind == "function" or all(len(set(row)) == slots for row in rows)
    truth = {"snap": fits and max(error.sum(axis).max() for axis in (1, 2)) <= Fraction(1, 100)}
    if kind != "signed":
        truth["conservation"] = excess <= Fraction(repr(mass))
    if report.monoid:
        elements = distances([row.tolist() for row in rows])
        assert int(report.monoid.order) == len(elements)
        assert bool(report.monoid.reset_word) == any(len(set(element)) == 1 for element in elements)
    return "leak at the tolerance", report, truth, ((stored - exact) ** 2).mean() < 1e-4


def deep(random):
    """A tolerance near the worst error of any word of some length."""
    slots = random.integers(2, 5)
    depth = int(random.integers(1, 9))
    kind = random.choice(["permutation", "function"])
    rows = [
        random.permutation(slots) if kind == "permutation" else random.integers(slots, size=slots)
        for _ in "ab"
    ]
    stored = matrices(rows, 2e-3, random.integers(2**31), float) + 1e-4 * random.normal(
        size=(2, slots, slots)
    )
    exact = matrices(rows, dtype=float)
    real = np.eye(slots)[None]
    ideal = np.eye(slots)[None]
    worst = 0
    for _ in range(depth):
        real, ideal = (
            (step[:, None] @ done).reshape(-1, slots, slots)
            for step, done in ((stored, real), (exact, ideal))
        )
        worst = max(worst, np.abs(real - ideal).sum(axis=2).max())
    factor = random.choice([0.5, 0.9, 0.999999, 1.000001, 1.1, 3])
    report = symverify.verify(
        stored,
        kind=str(kind),
        depth=depth,
        tolerance=worst * factor,
        snap_tolerance=0.1,
        mass_tolerance=1,
    )
    return "deep in a word", report, {"drift": factor > 1}, ((real - ideal) ** 2).mean() < 1e-4


def mixers(random):
    stored = (
        random.dirichlet(np.ones(3), (6, 3)).mT
        if random.random() < 0.3
        else np.full((6, 3, 3), 1 / 3)
    )
    stored[random.integers(6), 0, 0] += random.choice([0, 0.99e-5, 1.01e-5, -1.01e-5, -0.4])
    kind = random.choice(["stochastic", "doubly-stochastic"])
    entries = exactly(stored)
    axes = (1,) if kind == "stochastic" else (1, 2)
    truth = {
        "conservation": all(abs(entries.sum(axis) - 1).max() <= Fraction(1, 10**5) for axis in axes)
    }
    truth["non-negativity"] = entries.min() >= 0
    return (
        "one mixer",
        symverify.verify(stored, kind=str(kind)),
        truth,
        ((stored.sum(1) - 1) ** 2).mean() < 1e-4,
    )


def wide(random):
    """An involution on a thousand slots, or one with a 3-cycle in it."""
    relabel = random.permutation(1000)
    pairs = np.arange(1000) ^ 1
    broken = random.random() < 0.7
    pairs[:4] = [1, 2, 0, 3] if broken else pairs[:4]
    report = symverify.verify([np.argsort(relabel)[pairs[relabel]]], "<a | a^2>")
    error = 2 * (pairs[pairs] != np.arange(1000)).sum() / 1000**2
    return (
        "one slot in a thousand",
        report,
        {"relation": not broken, "presents": not broken},
        error < 1e-4,
    )


def recurrent(random):
    """A noisy machine in a random basis, run on every word as far as its depth is proved."""
    size = random.integers(2, 5)
    rows = [
        random.permutation(size) if random.random() < 0.8 else random.integers(size, size=size)
        for _ in "ab"
    ]
    basis = np.eye(size) + 0.2 * random.normal(size=(size, size))
    noisy = matrices(rows, dtype=float) + random.choice([0.01, 0.03]) * random.normal(
        size=(2, size, size)
    )
    network = {
        "transitions": basis @ noisy @ np.linalg.inv(basis),
        "start": basis[:, 0],
        "readout": np.linalg.inv(basis),
    }
    report = symverify.verify(network, kind="recurrent", max_seconds=0.3)
    if report.safe_depth:
        hidden, states = network["start"][None], np.zeros(1, int)
        for _ in range(min(report.safe_depth, 14)):
            hidden = (hidden @ network["transitions"].mT).reshape(-1, size)
            states = report.action.images[:, states].ravel()
            assert (
                (hidden @ network["readout"].T).argmax(1)
                == np.array(report.tracking.outputs)[states]
            ).all()
    assert "disagree" not in report.claims[0].detail
    return "recurrent", report, {}, None


def noisy_command(random):
    """A proved radius holds on a grid of command vectors."""
    model = symverify.train("S3", seed=int(random.integers(1000))).model
    noise = float(random.choice([0.1, 0.2, 0.3, 0.4]))
    report = symverify.verify(model, command_noise=noise)
    grid = torch.tensor(list(product(np.linspace(-noise, noise, 21), repeat=2))).float()
    found = model.controller(torch.eye(2)[:, None] + grid).argmax(-2)
    seen_to_fail = (found != model.operators().argmax(-2)[:, None]).any()
    return "noisy command", report, {"robustness": False} if seen_to_fail else {}, None


FAMILIES = {
    presented: 0.4,
    borderline: 0.3,
    deep: 0.18,
    mixers: 0.1,
    wide: 0.005,
    recurrent: 0.01,
    noisy_command: 0.005,
}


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
    totals, failures = Counter(), 0
    for seed in range(first, first + cases):
        try:
            totals.update(run_case(seed))
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r}", flush=True)
    columns = list(dict.fromkeys(outcome for _, outcome in totals))
    print(f"| fault | {' | '.join(columns)} |")
    for fault in sorted({fault for fault, _ in totals}):
        print(f"| {fault} | {' | '.join(str(totals[fault, column]) for column in columns)} |")
    sys.exit(f"{failures} failures" if failures else 0)

"""Faults in the stored floats, and in what running them does."""

from fractions import Fraction

import numpy as np
import torch
from support import distances, matrices

import symverify

exactly = np.vectorize(Fraction, [object])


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
    report = symverify.verify(
        stored, kind=str(kind), mass_tolerance=None if kind == "signed" else mass
    )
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


def narrow(random):
    """A tolerance just below an error that Torch makes in a narrow format."""
    slots, depth = random.integers(2, 7), int(random.integers(1, 40))
    dtype = str(random.choice(["float32", "bfloat16", "float16"]))
    rows = [random.permutation(slots) for _ in "ab"]
    stored = matrices(rows, 10 ** random.uniform(-9, -3), random.integers(2**31))
    operators = torch.tensor(stored).to(getattr(torch, dtype))
    start = random.choice([-1, 1], (64, slots)) * random.choice([1, 0.51, 1e-3], (64, slots))
    state = torch.tensor(start * (1 + 0.01 * random.random((64, slots)))).to(operators.dtype)
    state[:, 0] = 1.01
    truth, worst = state.double(), 0.0
    for command in random.integers(2, size=depth):
        state = symverify.Executor()(operators[command], state)
        truth = truth[:, np.argsort(rows[command])]
        worst = max(worst, ((state - truth).abs().amax(1) / truth.abs().amax(1)).max().item())
    report = symverify.verify(stored, dtype=dtype, depth=depth, tolerance=worst * 0.999999)
    return "rounding in a narrow format", report, {"drift": False} if worst else {}, worst < 0.01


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


def products(random):
    """Mixers that lose or gain mass, with a tolerance near what the worst product does."""
    depth, factor = int(random.integers(1, 7)), random.choice([0.5, 0.999999, 1.1, 3])
    stored = random.dirichlet(np.ones(3), (2, 3)).mT + 1e-4 * random.normal(size=(2, 3, 3))
    done, worst = np.eye(3)[None], 0.0
    for _ in range(depth):
        done = (stored[:, None] @ done).reshape(-1, 3, 3)
        worst = max(worst, np.abs(done.sum(1) - 1).max(), np.abs(done).sum(1).max() - 1)
    report = symverify.verify(
        stored, kind="stochastic", depth=depth, tolerance=worst * factor, mass_tolerance=1
    )
    return "a product of mixers", report, {"drift": factor > 1}, worst < 0.01


def equivariant(random):
    """An invariant map with noise, and a tolerance near its worst error over the whole group."""
    slots = random.integers(2, 5)
    rows = [random.permutation(slots).tolist() for _ in "ab"]
    group = matrices(list(distances(rows)), dtype=float)
    weights = (group @ random.normal(size=(slots, slots)) @ group.mT).mean(axis=0)
    weights += 1e-3 * random.normal(size=weights.shape)
    errors = [exactly(weights @ g) - exactly(g @ weights) for g in group]
    worst = max(abs(error).max() for error in errors)
    tolerance = float(worst) * float(random.choice([0.7, 1 - 1e-15, 1, 1 + 1e-15]))
    report = symverify.prove_equivariance(weights, dict(zip("ab", rows)), tolerance=tolerance)
    truth = {"equivariance": worst <= Fraction(repr(tolerance))}
    return "a map that is nearly equivariant", report, truth, worst < 0.01

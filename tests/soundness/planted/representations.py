"""Representations built from irreducible parts that are written out here, in any basis, with noise.

The truth comes from listing the exact matrices' group in float64, in its unitary basis.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

import symverify

NOISES = ("dense", "rank one", "scale", "one entry", "none")


def turn(n, k):
    cos, sin = np.cos(2 * np.pi * k / n), np.sin(2 * np.pi * k / n)
    return np.array([[cos, -sin], [sin, cos]])


def scalars(*values):
    return np.array(values)[:, None, None]


def permuting(*rows):
    return np.array([np.eye(len(row))[:, row] for row in rows])


def on_pairs(row):
    pairs = list(combinations(range(len(row)), 2))
    return [pairs.index(tuple(sorted((row[a], row[b])))) for a, b in pairs]


def without_mean(matrices):
    axes = np.linalg.svd(np.ones((1, len(matrices[0]))))[2][1:]
    return axes @ matrices @ axes.T


def as_real(matrices):
    return np.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]])


def direct_sum(parts):
    ends = np.cumsum([len(part[0]) for part in parts])
    found = np.zeros((len(parts[0]), ends[-1], ends[-1]), np.result_type(float, *parts))
    for part, end in zip(parts, ends):
        found[:, end - len(part[0]) : end, end - len(part[0]) : end] = part
    return found


def cyclic(random):
    n = int(random.integers(2, 40))
    return f"<a | a^{n}>", n, [scalars(np.exp(2j * np.pi * k / n)) for k in range(n)]


def torus(random):
    m, n = random.integers(2, 7, 2).tolist()
    roots = (np.exp(2j * np.pi * np.array(own) / (m, n)) for own in np.ndindex(m, n))
    return f"<a, b | a^{m}, b^{n}, [a, b]>", m * n, [scalars(*own) for own in roots]


def dihedral(random):
    n = int(random.integers(3, 25))
    planes = [np.array([turn(n, k), np.diag([1, -1])]) for k in range(1, (n + 1) // 2)]
    return f"<a, b | a^{n}, b^2, (a*b)^2>", 2 * n, [scalars(1, 1), scalars(1, -1), *planes]


def dicyclic(random):
    n = int(random.integers(2, 8))
    parts = [
        np.array([np.diag(np.exp(1j * np.pi * np.array([k, -k]) / n)), [[0, (-1) ** k], [1, 0]]])
        for k in range(1, n)
    ]
    return f"<a, b | a^{2 * n}, a^{n} = b^2, b^-1*a*b*a>", 4 * n, [scalars(1, -1), *parts]


def frobenius(_):
    three = np.array([np.diag(np.exp(2j * np.pi * np.array([1, 2, 4]) / 7)), *permuting([1, 2, 0])])
    lines = [scalars(1, np.exp(2j * np.pi * k / 3)) for k in range(3)]
    return "<a, b | a^7, b^3, b*a*b^-1 = a^2>", 21, [three, three.conj(), *lines]


def symmetric(random):
    n = int(random.integers(3, 6))
    swaps = [[*range(i), i + 1, i, *range(i + 2, n)] for i in range(n - 1)]
    standard, ones = without_mean(permuting(*swaps)), np.ones(n - 1)
    parts = [standard, -standard, scalars(*ones), scalars(*-ones)]
    return f"S{n}", int(np.prod(range(1, n + 1))), parts


def alternating(_):
    rows = [1, 0, 3, 2, 4], [2, 1, 4, 3, 0]
    return "<a, b | a^2, b^3, (a*b)^5>", 60, [without_mean(permuting(*rows)), scalars(1, 1)]


GROUPS = (cyclic, torus, dihedral, dicyclic, frobenius, symmetric, alternating)


def elements(generators):
    def key(matrix):
        return (np.round(matrix.astype(complex) + 0.123456789 * (1 + 1j), 5)).tobytes()

    found = [np.eye(len(generators[0]))]
    seen = {key(found[0])}
    for element in found:
        for product in generators @ element:
            if key(product) not in seen:
                seen.add(key(product))
                found.append(product)
    return np.array(found)


@dataclass(frozen=True)
class Planted:
    """`stored` is `noise` away from the `unitary` matrices in another basis."""

    presentation: str
    order: int
    unitary: np.ndarray
    degrees: list[int]
    stored: np.ndarray
    noise: float


def gaussian(random, shape, is_complex):
    drawn = random.standard_normal(shape)
    return drawn + 1j * random.standard_normal(shape) if is_complex else drawn


def plant(random, noise, skew=1.0):
    presentation, order, known = GROUPS[random.integers(len(GROUPS))](random)
    is_complex, parts, degrees = random.random() < 0.3, [], []
    for part in (known[n] for n in random.integers(len(known), size=random.integers(1, 5))):
        is_doubled = not is_complex and np.abs(part.imag).max() > 1e-9
        parts.append(as_real(part) if is_doubled else part + 0j if is_complex else part.real)
        degrees += [len(part[0])] * (1 + is_doubled)
    unitary = direct_sum(parts)
    count, size, _ = unitary.shape
    left, right = np.linalg.qr(gaussian(random, (2, size, size), is_complex))[0]
    basis = left * np.geomspace(1, skew, size) @ right
    exact = basis @ unitary @ np.linalg.inv(basis)
    kind, added = random.choice(NOISES), gaussian(random, unitary.shape, is_complex)
    if kind == "rank one":
        added = added[:, :, :1] @ gaussian(random, (count, 1, size), is_complex)
    elif kind == "scale":
        added = exact * random.choice([-1, 1])
    elif kind == "one entry":
        added = added * (np.arange(added.size) == random.integers(added.size)).reshape(added.shape)
    noise *= kind != "none"
    stored = exact + noise * added / np.linalg.norm(added, 2, axis=(1, 2)).max()
    return Planted(presentation, order, unitary, sorted(degrees), stored, noise)


def verified(stored, presentation, **options):
    named = {f"g{number}": matrix for number, matrix in enumerate(stored)}
    return symverify.verify(named, presentation, kind="matrix", **options)


def check_bounds(report, stored, random):
    """The distance, and the safe depth on random words, against plain products."""
    exact, drift = report.exact_matrices, report.straying
    assert np.linalg.norm(stored - exact, 2, axis=(1, 2)).max() <= report.representation.distance
    assert drift.run is None or drift.run.length > drift.safe_depth
    pairs = np.stack([stored, exact], axis=1)
    for period in (1, 2, 3, 300):
        ends = np.eye(len(stored[0]))
        for letter in np.resize(random.integers(len(stored), size=period), 300)[: drift.safe_depth]:
            ends = pairs[letter] @ ends
            assert np.linalg.norm(ends[0] - ends[1], 2) <= drift.tolerance


def check_description(report, case):
    """Characters give the multiplicities, and the numbers of forms that are kept."""
    found, listed = report.representation, elements(case.unitary)
    traces = np.einsum("gii->g", listed)
    assert int(report.group.order) == len(listed)
    assert found.degrees == case.degrees
    squares = round(np.mean(np.abs(traces) ** 2))
    assert sum(part.multiplicity**2 for part in found.parts) == squares
    symmetric_squares = round(
        (squares + np.einsum("gij,gji->", listed, listed).real / len(listed)) / 2
    )
    (kept,) = (c.theorem for c in report.claims if type(c.theorem).__name__ == "KeepsForms")
    assert kept.linear == round(traces.mean().real)
    assert kept.quadratic == (squares if np.iscomplexobj(case.stored) else symmetric_squares)
    assert found.faithful in (None, len(listed) == case.order)
    if found.kernel and found.kernel.order:
        assert int(found.kernel.order) * len(listed) == case.order


def _planted(fault, random, noise, skew):
    case, is_given = plant(random, noise, skew), random.random() < 0.6
    report = verified(case.stored, case.presentation if is_given else None)
    truth = {"snap": True}
    if report.representation:
        check_bounds(report, case.stored, random)
        is_doubted = any("may be as near" in note for note in report.notes)
        if not is_doubted or noise * skew**2 < 1e-3:
            check_description(report, case)
            truth |= {"presents": len(elements(case.unitary)) == case.order} if is_given else {}
    return fault + ", no presentation" * (not is_given), report, truth, True


def representation(random):
    return _planted("representation", random, 10 ** random.uniform(-5, -2.3), 1.0)


def skewed_basis(random):
    skew = 10 ** random.uniform(0.3, 3)
    return _planted("skewed basis", random, 10 ** random.uniform(-5, -2.3) / skew, skew)


def near_miss(random):
    """A normal matrix is as far from those of its order as its eigenvalues' moduli and angles allow.

    Nothing is nearer than the furthest eigenvalue is from a root of unity, by Bauer and Fike's theorem.
    """
    n, tolerance = int(random.integers(2, 13)), 10 ** random.uniform(-4, -1.5)
    miss = tolerance * random.choice([0.5, 0.99, 1.01, 1.3, 4])
    turns = [turn(n, k) for k in random.integers(n, size=random.integers(1, 4))]
    slip = (
        turn(2 * np.pi, 2 * np.arcsin(miss / 2))
        if random.random() < 0.5
        else (1 + miss) * np.eye(2)
    )
    stored = direct_sum([own[None] for own in (turns[0] @ slip, *turns[1:])])
    axes = np.linalg.qr(random.standard_normal(stored.shape[1:]))[0]
    report = verified(axes @ stored @ axes.T, f"<a | a^{n}>", snap_tolerance=tolerance)
    return "near miss", report, {"snap": miss < tolerance}, True


def residual(random):
    """Shears that nearly commute, against a tolerance near their commutator."""
    stored = np.array([[[1, shear], [0, 1]] for shear in random.uniform(0.5, 2, 2)])
    stored += 10 ** random.uniform(-6, -3) * random.standard_normal(stored.shape)
    gap = np.linalg.norm(stored[0] @ stored[1] - stored[1] @ stored[0], 2)
    factor = random.choice([0.5, 0.999, 1.001, 3])
    options = {"relations_only": True, "snap_tolerance": gap * factor}
    report = verified(stored, "<a, b | a*b = b*a>", **options)
    return "a relation's residual", report, {"relation": factor > 1}, True


def straying(random):
    """A tolerance near the worst error of any word of some length."""
    n, depth = int(random.integers(3, 9)), int(random.integers(1, 8))
    stored = np.array([turn(n, 1), np.diag([1, -1])]) + 5e-4 * random.standard_normal((2, 2, 2))
    presentation = f"<a, b | a^{n}, b^2, (a*b)^2>"
    pairs = np.stack([stored, verified(stored, presentation).exact_matrices], axis=1)
    ends, worst = np.array([[np.eye(2)] * 2]), 0
    for _ in range(depth):
        ends = (pairs[:, None] @ ends).reshape(-1, 2, 2, 2)
        worst = max(worst, np.linalg.norm(ends[:, 0] - ends[:, 1], 2, axis=(1, 2)).max())
    factor = random.choice([0.5, 0.999, 1.001, 1.5, 4])
    report = verified(stored, presentation, depth=depth, tolerance=worst * factor)
    (change,) = (c.theorem for c in report.claims if type(c.theorem).__name__ == "FormsChange")
    basis = report.representation.basis.values
    stretches = np.linalg.svd(np.linalg.inv(basis) @ stored @ basis, compute_uv=False)
    assert np.abs(stretches**2 - 1).max() <= change.quadratic
    return "matrices that stray", report, {"drift": factor > 1}, True

"""Faults in what the exact operators do."""

import json
from functools import reduce
from itertools import count
from unittest.mock import patch

import numpy as np
from support import DATA, distances, follow, matrices

import symverify
from symverify.algebra.cosets import comparison, word_subgroups

GROUPS = json.loads((DATA / "gap-presentations.json").read_text())


def evaluate(relator, steps, inverse):
    factors = [steps[x - 1] if x > 0 else inverse(steps[-x - 1]) for x in relator]
    return reduce(lambda done, step: step[done] if step.ndim == 1 else step @ done, factors)


def spelt(word):
    return "*".join(f"{'abc'[abs(x) - 1]}^{np.sign(x)}" for x in word)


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
    words = map(spelt, group["relators"])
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
    fault = f"against a presentation: {fault}"
    return fault, report, truth, all((error**2).mean() < 1e-4 for error in errors)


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


def equation(random):
    """Two words in signed or plain permutations that are equal, or differ in one letter far inside."""
    slots, signed = random.integers(2, 6), random.random() < 0.5
    exact = matrices([random.permutation(slots) for _ in "ab"], dtype=float)
    exact *= random.choice([-1, 1], (2, 1, slots)) if signed else 1
    left = random.choice([1, 2, -1, -2], random.integers(1, 60)).tolist()
    right, place = left.copy(), random.integers(len(left))
    right[place : place + 1] = [[-left[place]], [left[place], 2, 1, -1, -2]][random.integers(2)]
    a, b = (evaluate(word, exact, np.transpose) for word in (left, right))
    sign = random.choice(["=", "!="])
    report = symverify.verify(
        dict(zip("ab", exact)),
        kind="signed" if signed else "permutation",
        claims=f"{spelt(left)} {sign} {spelt(right)}",
    )
    points = np.hstack([np.eye(slots), -np.eye(slots)])
    rows = [(points.T @ step @ points).argmax(axis=0).tolist() for step in exact]
    assert slots > 4 or int(report.group.order) == len(distances(rows))
    truth = {"equation": np.array_equal(a, b) == (sign == "=")}
    return "one letter of an equation", report, truth, None


def monoid(random):
    """A monoid's own presentation, on its functions, on a quotient of it, or with a wrong entry."""
    sizes = random.integers(2, 4), random.integers(1, 3)
    parts = [random.integers(size, size=(2, size)) for size in sizes]
    whole = np.hstack([parts[0], parts[1] + sizes[0]])
    words, relations = {tuple(range(sum(sizes))): []}, []
    for element in (queue := list(words)):
        for name, row in zip("ab", whole):
            product, word = tuple(row[list(element)].tolist()), [*words[element], name]
            if product in words:
                relations.append((word, words[product]))
            else:
                words[product] = word
                queue.append(product)
    rows = (whole if random.random() < 0.4 else parts[0]).copy()
    if random.random() < 0.2:
        rows[0, 0] = random.integers(rows.shape[1])
    named = dict(zip("ab", rows.tolist()))
    text = ", ".join(" = ".join("*".join(side) or "1" for side in pair) for pair in relations)
    report = symverify.verify(named, f"<a, b | {text}>", kind="function", max_megabytes=8)
    holds = all(follow(left, named) == follow(right, named) for left, right in relations)
    presents = holds and len(distances(rows.tolist())) == len(words)
    return "a quotient of a monoid", report, {"relation": holds, "presents": presents}, holds


def intervals(random):
    """An action that is regular, or is not quite."""
    slots = random.integers(2, 7)
    shift = np.roll(np.arange(slots), random.integers(1, slots))
    rows = [
        shift.tolist(),
        random.permutation(slots).tolist() if random.random() < 0.4 else shift[shift].tolist(),
    ]
    ends = sorted(element[0] for element in distances(rows))
    report = symverify.verify(dict(zip("ab", rows)), interval_system=True)
    return "an action that is not regular", report, {"intervals": ends == list(range(slots))}, None


def two_generators(random):
    """A swap and a cycle, under relators that fit them or a larger group that maps onto theirs.

    Each relator's exponent is its root's order in a cover that also flips signs or turns a dial, so
    the relators present the symmetric group exactly when the cover is no larger.
    """
    n = int(random.integers(6, 9))
    rows = np.array([[1, 0, *range(2, n)], [*range(1, n), 0]])
    fault = random.choice(["none", "none", "signs", "dial"])
    flips = random.integers(2, size=(2, n)) * (fault == "signs")
    dial = random.integers(2, 5)
    turns = random.integers(dial, size=(2, 1)) * (fault == "dial")
    cover = np.hstack(
        [rows + n * flips, rows + n * (1 - flips), 2 * n + (np.arange(dial) + turns) % dial]
    )
    roots = [[1], [2], [1, 2], *([-1, *[-2] * j, 1, *[2] * j] for j in range(1, n // 2 + 1))]

    def exponents(steps):
        return [len(distances([evaluate(root, steps, np.argsort).tolist()])) for root in roots]

    holds = exponents(cover) == exponents(rows)
    relators = [f"({spelt(root)})^{power}" for root, power in zip(roots, exponents(cover))]
    text = f"<a, b | {', '.join(random.permutation(relators))}>"
    with (
        patch.multiple(comparison, _MANY_COSETS=0, _WORDS_AFTER_EFFORT=0),
        patch.object(word_subgroups, "_STEPS", (5_000,)),
    ):
        report = symverify.verify(rows.tolist(), text, max_megabytes=1)
    return f"{fault} over a swap and a cycle", report, {"relation": True, "presents": holds}, None

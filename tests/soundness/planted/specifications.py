"""Faults against what a user specifies besides a group: an approval, a target, axioms, a repair's intent."""

from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from support import distances, follow, matrices
from torch import nn

import symverify
from symverify.api.approval import held_to, read_approved

BRIEFLY = {"dtype": "float16", "max_seconds": 0.2}  # else the safe depth is pushed for seconds


def tracker(rows):
    """Three arrays whose state is the slot that the functions `rows` have taken slot 0 to."""
    identity = np.eye(len(rows[0]))
    return {"transitions": matrices(rows, dtype=float), "start": identity[0], "readout": identity}


def _reaching_all(random, slots):
    second = (
        random.permutation(slots) if random.random() < 0.6 else random.integers(0, slots, slots)
    )
    return np.array([np.roll(np.arange(slots), 1), second])


def approval(random):
    """The approved operators, mixers or machine again, or with two entries exchanged."""
    slots = int(random.integers(3, 6))
    kind = str(random.choice(["function", "doubly-stochastic", "recurrent"], p=[0.5, 0.4, 0.1]))
    first = _reaching_all(random, slots)
    if kind == "doubly-stochastic":
        first[1] = random.permutation(slots)
    second, places = first.copy(), random.integers(slots, size=2)
    second[1, places] = second[1, places[::-1]]

    def verified(rows, seed):
        if kind == "recurrent":
            return symverify.verify(tracker(rows), kind=kind, depth=8, **BRIEFLY)
        if kind == "function":
            return symverify.verify(matrices(rows, 1e-4, seed), kind=kind)
        return symverify.verify(0.5 * matrices(rows) + 0.5 / slots, kind=kind)

    with TemporaryDirectory() as folder:
        (approved := verified(first, 0)).save(path := Path(folder) / "approved.json")
        if not approved.operators and kind == "recurrent":
            return "not what was approved", approved, {}, None
        report = held_to(read_approved(path), verified(second, 1))
    return "not what was approved", report, {"approval": (first == second).all()}, None


def derivation(random):
    """A word for any target, and what is said of the operators in passing."""
    slots = int(random.integers(3, 7))
    named = {name: random.permutation(slots).tolist() for name in "abc"[: random.integers(1, 4)]}
    known, target = distances(list(named.values())), random.permutation(slots).tolist()
    assert symverify.is_member(named, target) == (tuple(target) in known)
    if tuple(target) in known:
        found = symverify.derive(named, target)
        assert follow(found.word, named) == target
        assert not found.shortest or found.length == known[tuple(target)]
    report = symverify.verify(named)
    (claim,) = report.claims_of("commutation") or [None]
    apart = {
        (a, b) for a, b in combinations(named, 2) if follow(a + b, named) != follow(b + a, named)
    }
    assert claim is None or set(map(tuple, claim.theorem.apart)) == apart
    assert int(report.group.order) == len(known)
    return "a target out of reach", report, {"orthogonality": True, "order": True}, None


def machine_relations(random):
    """What the tokens of an extracted machine do, against the functions that it was built from."""
    slots, power = int(random.integers(2, 5)), int(random.integers(1, 4))
    rows = _reaching_all(random, slots)
    rows[1] = np.roll(np.arange(slots), power) if random.random() < 0.4 else rows[1]
    named = dict(zip("ab", rows.tolist()))
    left, right = (random.choice(list("ab"), random.integers(1, 5)).tolist() for _ in "lr")
    text = f"<a, b | a^{slots} = 1, b = a^{power}>"
    options = {"names": ["a", "b"], "claims": f"{'*'.join(left)} = {'*'.join(right)}", "depth": 12}
    report = symverify.verify(tracker(rows), text, kind="recurrent", **options, **BRIEFLY)
    elements = distances(rows.tolist())
    if generated := report.group or report.monoid:
        assert int(generated.order) == len(elements)
    if report.monoid:
        assert bool(report.monoid.reset_word) == any(len(set(own)) == 1 for own in elements)
    holds = follow("a" * power, named) == named["b"]
    truth = {"equation": follow(left, named) == follow(right, named), "machine": True}
    return "a machine's relation", report, truth | {"relation": holds, "presents": holds}, None


def interval_tables(random):
    """A cyclic interval system, perhaps with one wrong product or interval."""
    size = int(random.integers(2, 6))
    points = np.arange(size)
    table, between = (points[:, None] + points) % size, (points - points[:, None]) % size
    for own in (table, between):
        if random.random() < 0.4:
            own[tuple(random.integers(size, size=2))] = random.integers(size)
    report = symverify.prove_interval_system(
        range(size), range(size), lambda i, j: table[i, j], lambda s, t: between[s, t]
    )
    triples = list(product(points, repeat=3))
    is_latin = all(len(set(line)) == size for line in (*table, *table.T))
    associates = all(table[table[a, b], c] == table[a, table[b, c]] for a, b, c in triples)
    composes = all(table[between[r, s], between[s, t]] == between[r, t] for r, s, t in triples)
    is_unique = all(len(set(row)) == size for row in between)
    truth = {"group": is_latin and associates, "intervals": composes and is_unique}
    return "a wrong interval", report, truth, None


def repaired(random):
    """A blurred controller comes back with the operators that it had, or those that were intended."""
    slots = int(random.integers(2, 6))
    rows = [random.permutation(slots).tolist() for _ in "ab"]
    layer = nn.Linear(2, slots**2, bias=False)
    logits = random.uniform(2, 5) * matrices(rows) + 0.2 * random.normal(size=(2, slots, slots))
    layer.weight.data = torch.tensor(logits.reshape(2, -1).T.copy()).float()
    controller = nn.Sequential(layer, nn.Unflatten(1, (slots, slots)), nn.Softmax(1))
    options = {}
    if random.random() < 0.5:
        rows[1] = random.permutation(slots).tolist()
        options["intended"] = {"b": rows[1]}
    done = symverify.repair(controller, names=["a", "b"], **options)
    emitted = done.repaired(torch.eye(2)).detach().numpy()
    assert np.abs(emitted - matrices(rows)).sum(1).max() <= 0.01
    return "a blurred controller, repaired", done.report, {"snap": True, "conservation": True}, None

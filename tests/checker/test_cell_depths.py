"""Invariants and depths proved word by word: true ones are confirmed, and forged ones never."""

import json
from dataclasses import asdict
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
import torch
from forging import NETWORK, S3_MACHINE, altered, changed, document, forged
from support import S3, matrices
from torch import nn

from symverify import verify
from symverify.checker.enclosures import Enclosure
from symverify.checker.recheck import recheck
from symverify.operators.stored import Stored
from symverify.subjects.sequences import depths

LAST_TOKEN = {"start": 0, "next": [[0, 1], [0, 1]], "output": [0, 1]}


class Remembers(nn.Module):
    """One of Torch's layers, whose first unit shows the last token."""

    def __init__(self, layer):
        super().__init__()
        torch.manual_seed(0)
        self.embed = nn.Embedding.from_pretrained(torch.tensor([[-1.0], [1.0]]))
        self.rnn, self.head = (
            getattr(nn, layer)(1, 3, batch_first=True),
            nn.Linear(3, 2, bias=False),
        )
        with torch.no_grad():
            self.rnn.weight_ih_l0[0 if layer == "RNN" else 6] = 4
            if layer != "RNN":
                self.rnn.bias_ih_l0[3:6] = -3
            self.head.weight.copy_(torch.tensor([[-1.0, 0, 0], [1, 0, 0]]))

    def forward(self, tokens):
        return self.head(self.rnn(self.embed(tokens))[0])


class Stepped(nn.Module):
    """Its state is two numbers, which it maps by `formula` and then pushes towards the token's sign."""

    def __init__(self, formula):
        super().__init__()
        self.formula = formula
        self.push = nn.Embedding.from_pretrained(torch.tensor([[1.0, -1.0], [-1.0, 1.0]]))

    def start(self, batch):
        return torch.zeros(batch, 2)

    def step(self, state, token):
        state = self.formula(state) + self.push(token)
        return state, state.log_softmax(-1)


MODULES = {
    "RNN": lambda: Remembers("RNN"),
    "GRU": lambda: Remembers("GRU"),
    "LSTM": lambda: Remembers("LSTM"),
    "cancels": lambda: Stepped(lambda h: 3 * h - 2.75 * h),
    "chooses": lambda: Stepped(
        lambda h: 0.1 * (h.softmax(-1) - torch.maximum(h, h.clamp(-0.5, 0.25).flip(-1)))
    ),
}


@cache
def honest(name):
    return json.dumps(verify(MODULES[name](), kind="recurrent", machine=LAST_TOKEN).model_dump())


@pytest.mark.parametrize("name", MODULES)
def test_true_invariants_are_confirmed(name):
    report = json.loads(honest(name))
    check = recheck(report)
    assert (report["verdict"], check.wrong, check.skipped) == ("proved", [], [])
    assert "constants that the prover folded" in " ".join(check.scope)


def test_affine_forms_settle_what_intervals_leave_open():
    with patch.object(Enclosure, "with_unknowns", lambda held: held):
        assert recheck(json.loads(honest("cancels"))).status == 1
        assert recheck(json.loads(honest("GRU"))).status == 0


def array(change):
    return lambda stored: altered(dict(stored), change)


def first(what, place, value):
    """Set one part of the first operation that has that kind or function."""

    def change(ops):
        op = next(op for op in ops if what in (op[0], op[3]))
        op[place] = value(op[place]) if callable(value) else value
        return ops

    return {"cell.ops": change}


def with_radius(radius):
    def change(constant):
        values = np.full(constant["centre"]["shape"], radius)
        return constant | {"radius": asdict(Stored.of(values, "float64"))}

    return change


DTYPES = "tracking.dtype", "claims.drift.theorem.dtype"
NO_INVARIANT = {"cell": None, "invariant": None}
FORGERIES = [
    ({"invariant.high": array(lambda x: np.vstack([x[:-1], x[-1] - [0, 1e-2, 0]]))}, "out of box"),
    ({"invariant.low": array(lambda x: np.vstack([x[:-1], x[-1] + [0, 1e-2, 0]]))}, "out of box"),
    ({"invariant.high": array(lambda x: x - 9)}, "a box is empty"),
    ({"invariant.high": array(lambda x: x * np.nan)}, "not finite"),
    ({"invariant.low": array(lambda x: x[1:])}, "invariant is malformed"),
    ({"invariant.after": lambda rows: rows[::-1]}, "another state"),
    ({"invariant.after": lambda rows: rows[:1]}, "invariant is malformed"),
    ({"invariant.after.0.0": -1}, "invariant is malformed"),
    ({"invariant.states.0": 1}, "lacks the start"),
    ({"invariant.states.-1": lambda state: 1 - state}, "another state"),
    ({"cell.start.centre": array(lambda x: x + 5)}, "lacks the start"),
    ({"cell.start": with_radius(np.nan)}, "lacks the start"),
    ({"tracking.outputs": [1, 0]}, "another output"),
    ({"tracking.outputs": [0, 2]}, "other tokens or labels"),
    ({"tracking.moves.1.1": 0}, "another state"),
    ({"tracking.moves": lambda rows: rows[:1]}, "other tokens or labels"),
    ({"cell.after": lambda numbers: numbers[::-1]}, "out of box"),
    ({"cell.logits": lambda numbers: numbers[::-1]}, "another output"),
    ({"cell.logits": lambda numbers: numbers[:1]}, "results are malformed"),
    *((first(kind, 2, 0), "fewer roundings") for kind in ("add", "mul")),
    *(
        (first(kind, 2, n), "fewer roundings")
        for kind, n in [("blend", 3), ("matmul", 2), ("tanh", 15)]
    ),
    (first("add", 1, [-1, -1]), "is malformed"),
    (first("gather", 3, lambda places: [-1, *places[1:]]), "is malformed"),
    (first("matmul", 3, [1, 1, 1, 9]), "is malformed"),
    (first("constant", 3, with_radius(-1.0)), "constant is malformed"),
    (first("constant", 3, with_radius(np.nan)), "may"),
    (
        first("constant", 3, lambda x: x | {"centre": array(lambda x: x * np.nan)(x["centre"])}),
        "may",
    ),
    ({"cell.dtype": "float64"}, "rounds less"),
    (dict.fromkeys(DTYPES, "bfloat16"), "rounds less"),
    (dict.fromkeys((*DTYPES, "cell.dtype"), "bfloat16"), "out of box"),
    (NO_INVARIANT, "is missing"),
    (NO_INVARIANT | {"tracking.method": "merging"}, "only an invariant"),
    (NO_INVARIANT | {"tracking.method": None}, "no method"),
    ({"tracking.failing_word": [0]}, "within the safe depth"),
    ({"tracking.is_given": False}, "another machine"),
    ({"claims.drift.theorem.step": None}, "no such claim"),
    ({"tracking": None, "safe_depth": None}, "unknown, not proved"),
]


@pytest.mark.parametrize(("changes", "why"), FORGERIES, ids=[why for _, why in FORGERIES])
def test_forged_invariants(changes, why):
    assert why in " ".join(recheck(changed(json.loads(honest("GRU")), changes)).wrong)


@pytest.mark.parametrize(
    "changes", [first("blend", 0, "fold"), first("tanh", 3, "gamma"), {"cell.exact": True}]
)
def test_what_the_checker_does_not_know_is_not_confirmed(changes):
    check = recheck(changed(json.loads(honest("GRU")), changes))
    assert (check.status, "does not know" in check.skipped[0]) == (3, True)


def test_a_cell_does_not_stand_for_three_arrays():
    module = json.loads(honest("GRU"))
    changes = {key: module[key] for key in ("cell", "invariant", "safe_depth", "cones")}
    changes |= {"tracking.safe_depth": 10**15, "tracking.method": "invariant"}
    assert "does not stand for" in " ".join(recheck(forged("given machine", changes)).wrong)


@pytest.mark.parametrize("method", ["words", "merging"])
def test_a_modules_other_proofs_and_its_failing_word_are_not_rechecked(method):
    changes = NO_INVARIANT | dict.fromkeys(("safe_depth", "tracking.safe_depth"), 3)
    changes |= dict.fromkeys(("settings.depth", "claims.drift.theorem.depth"), 3)
    changes |= {"tracking.method": method, "tracking.failing_word": [0] * 9}
    check = recheck(changed(json.loads(honest("GRU")), changes))
    depth, word = check.skipped
    assert (check.wrong, "not hold the module" in depth, "only Torch" in word) == ([], True, True)


def by_words(network, depth):
    with patch.object(depths, "_by_cones", lambda *_: depths.Depth()):
        report = document(verify(network, kind="recurrent", machine=S3_MACHINE, depth=depth))
    assert report["tracking"]["method"] == "words"
    return report


def test_three_arrays_are_confirmed_word_by_word_while_that_is_cheap():
    report = by_words(NETWORK, 7)
    assert (report["verdict"], recheck(report).status) == ("proved", 0)
    further = dict.fromkeys(("safe_depth", "tracking.safe_depth"), 30)
    assert "too many" in recheck(changed(report, further)).skipped[0]


def test_words_where_intervals_grow_too_fast():
    basis = np.array([[1.0, 5, 0], [0, 1, 5], [0, 0, 1]])
    inverse = np.linalg.inv(basis)
    skew = {"transitions": basis @ matrices(S3) @ inverse, "start": basis[:, 0], "readout": inverse}
    report = by_words({key: x.astype("f") for key, x in skew.items()}, 7)
    assert (report["verdict"], recheck(report).status) == ("proved", 0)
    with patch.object(Enclosure, "with_unknowns", lambda held: held):
        assert "do not settle" in recheck(report).skipped[0]


def test_a_word_that_fails_within_the_depth():
    report = by_words(NETWORK, 2)
    altered(report["stored_ends"]["readout"], lambda x: x[[0, 2, 1]])
    assert "] fails" in " ".join(recheck(report).wrong)

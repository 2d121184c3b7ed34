"""The checker confirms true reports on modules, and no forged one."""

import copy
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sample_modules
import torch
from graph.evaluation import evaluated
from graph.programs import EXAMPLE, SEEDS, program
from support import DATA

from symverify import Flow, prove_conservation
from symverify.checker.bundle import one_file
from symverify.checker.command import describe
from symverify.checker.recheck import recheck
from symverify.graph.witnesses import Runs

X = torch.tensor([[1.0, 2.0, 3.0]])


def gated(x, z):
    moved = x * z[:, 1].sigmoid()
    return x - moved + (z.softmax(1) @ moved[..., None])[..., 0].roll(1, -1)


def capped(x, z):
    moved = torch.minimum(x * 0.5, z[:, 0].relu())
    return torch.where(z[:, :1, 2] > 0, x - moved + moved.flip(-1), x)


def revived(x, z):
    total = (shares := z.relu()).sum(1, keepdim=True)
    return (torch.where(total > 0, shares / total, torch.eye(3)) @ x[..., None])[..., 0]


def document(module, inputs, **options):
    return json.loads(json.dumps(prove_conservation(module, inputs, **options).model_dump()))


@cache
def _proved(function):
    rounding = "float32" if function is gated else None
    return document(sample_modules.Formula(function), X, non_negative=True, rounding=rounding)


def proved(function=gated):
    return copy.deepcopy(_proved(function))


def first(graph, kind, **fields):
    return next(v for v in graph["values"] if v == v | {"kind": kind, **fields})


@pytest.mark.parametrize("function", [gated, capped, revived])
def test_true_reports_are_confirmed_for_their_graphs(function):
    report = proved(function)
    check = recheck(report)
    assert (report["verdict"], check.status) == ("proved", 0)
    assert all("in the graph that the report holds" in words for *_, words in check.sentences)
    assert any(line.startswith("trusted: the capture") for line in describe(report, check))


def test_stated_balances_weights_and_packed_tables():
    flows = "contents.sum(-1) + inflow.sum(-1) = outputs[0].sum(-1) + outputs[1].sum(-1)"
    cell = (torch.ones(1, 4), torch.ones(1, 1), torch.ones(1, 1))
    ring = 0.25 * torch.eye(80) + 0.75 * torch.eye(80).roll(1, 0)
    for report in (
        document(
            sample_modules.Cell(), cell, balance=flows, non_negative=[0, 1], rounding="float32"
        ),
        document(sample_modules.Formula(lambda x, _: x.flip(-1)), X, weights=[0.1, 7, 0.1]),
        document(sample_modules.Formula(lambda x, _: (x @ ring).flip(-1), 80), torch.ones(2, 80)),
        document(sample_modules.Emitter(), torch.eye(2), non_negative=True, rounding="float32"),
        document(Flow(), (X[:, :2], X[:, :1]), non_negative=True, rounding="float32"),
    ):
        assert (report["verdict"], recheck(report).status) == ("proved", 0)


def test_the_one_script_confirms_the_example_report(tmp_path):
    (tmp_path / "check.py").write_text(one_file(), "utf-8")
    report = Path(__file__).parents[2] / "reports" / "flow.json"
    done = subprocess.run([sys.executable, "-IS", tmp_path / "check.py", report], check=False)
    assert done.returncode == 0


def test_what_rests_on_no_graph_is_not_rechecked():
    old = recheck(json.loads((DATA / "released" / "module-report.json").read_text()))
    assert (old.status, "holds no graph" in old.skipped[0]) == (3, True)
    leak = recheck(document(sample_modules.Formula(lambda x, _: x * 0.5), X))
    assert (leak.status, "run of the real module" in leak.skipped[0]) == (3, True)


def test_a_sign_that_only_z3_shows_is_not_called_wrong():
    module = sample_modules.Formula(
        lambda x, _: x - (moved := (x * x).clamp(0, 1)) + moved.flip(-1)
    )
    report = document(module, X, non_negative=True)
    assert (report["verdict"], recheck(report).status) == ("proved", 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_checker_confirms_what_the_prover_proves(seed, monkeypatch):
    monkeypatch.setattr(Runs, "find", lambda *_, **__: None)
    # Each program becomes a flow between slots, and a gate, so that most balances hold.
    steps = program(seed).function
    module = sample_modules.Formula(
        lambda x, z: x - (moved := x * steps(x, z).sigmoid()) + moved.roll(1, -1)
    ).double()
    report = document(module, EXAMPLE, non_negative=True, rounding="float64")
    assert recheck(report).status == 0
    if report["verdict"] != "proved":
        assert any(words in str(report["claims"]) for words in ("NaN", "no rule"))


def test_a_flipped_verdict_is_not_confirmed():
    report = document(
        sample_modules.Formula(lambda x, z: x + z[:, 0] - z[:, 0].flip(-1)), X, non_negative=True
    )
    assert [claim["verdict"] for claim in report["claims"]] == ["proved", "refuted"]
    report["claims"][1].update(verdict="proved", evidence={})
    assert recheck(report | {"verdict": "proved"}).status == 3
    report = proved()
    report["claims"][2]["verdict"] = report["verdict"] = "refuted"
    assert recheck(report).status == 3


def lower_bound(report):
    claim = report["claims"][1]
    claim["evidence"]["bound"] = claim["theorem"]["bound"] = claim["theorem"]["bound"] * 0.9


def other_format(report):
    report["settings"]["dtype"] = report["claims"][1]["theorem"]["dtype"] = "float64"


def no_rounding_at_all(report):
    report["computed_graphs"][0]["boundary"] = 0
    lower_bound(report)


def other_input(report):
    report["settings"]["non_negative"] = report["claims"][2]["theorem"]["given"] = [1]


def trivial_sides(report):
    sides = report["computed_graphs"][0]["sides"]
    sides[1] = sides[0]
    lower_bound(report)


def copy_a_slot(report, key="graphs"):
    first(report[key][0], "move", detail=[2, 0, 1])["detail"] = [2, 0, 0]


FORGERIES = [
    lower_bound, other_format, no_rounding_at_all, other_input, trivial_sides, copy_a_slot,
    lambda r: copy_a_slot(r, "computed_graphs"),
    lambda r: r["claims"][1]["evidence"].update(bound=1e-20),
    lambda r: r["claims"].pop(),
    lambda r: r["settings"].update(slot_weights=[1, 2, 3]),
    lambda r: r.update(graphs=[]),
    lambda r: r.update(computed_graphs=[]),
    lambda r: r["graphs"].append(proved(capped)["graphs"][0] | {"outputs": [0]} | {"sides": [0, 1]}),
    lambda r: r["graphs"][0].update(assume="anything"),
    lambda r: first(r["graphs"][0], "constant", detail=[-1]).update(detail=[-1 + 2**-50]),
    lambda r: first(r["graphs"][0], "softmax").update(detail=[2]),
    lambda r: first(r["graphs"][0], "softmax").update(kind="gelu"),
    lambda r: first(r["graphs"][0], "function").update(detail="tanh"),
    lambda r: first(r["graphs"][0], "function").update(detail="log"),
    lambda r: first(r["graphs"][0], "function").update(detail="exp", dtype="bool"),
    lambda r: first(r["graphs"][0], "move", detail=[2, 0, 1]).update(detail=[-1, 0, 1]),
    lambda r: first(r["graphs"][0], "move", detail=[2, 0, 1]).update(detail="not packed"),
    lambda r: first(r["graphs"][0], "add").update(operands=[0, 10**6]),
    lambda r: first(r["graphs"][0], "matmul").update(shape=[7]),
]  # fmt: skip


@pytest.mark.parametrize("forge", FORGERIES)
def test_forgeries_are_not_confirmed(forge):
    forge(report := proved())
    assert recheck(report).status != 0


def mutate(graph, random):
    number = int(random.integers(1, len(graph["values"])))
    value = graph["values"][number]
    if value["operands"] and random.random() < 0.5:
        place = random.integers(len(value["operands"]))
        shape = graph["values"][value["operands"][place]]["shape"]
        alike = [n for n in range(number) if graph["values"][n]["shape"] == shape]
        value["operands"][place] = int(random.choice(alike))
    elif value["kind"] in ("add", "mul", "max", "div"):
        value["kind"] = str(random.choice(["add", "mul", "max", "div"]))
    elif value["kind"] in ("function", "compare"):
        names = ["exp", "tanh"] if value["kind"] == "function" else ["ge", "eq"]
        value["detail"] = str(random.choice(names))
    elif value["kind"] in ("constant", "move") and isinstance(value["detail"], list):
        value["detail"][random.integers(len(value["detail"]))] = int(random.integers(-1, 3))


@pytest.mark.parametrize("function", [gated, capped, revived])
def test_an_edited_graph_is_confirmed_only_where_it_still_holds(function):
    random, confirmed = np.random.default_rng(0), []
    for _ in range(60):
        report = proved(function)
        (graph,) = report["graphs"]
        mutate(graph, random)
        held = {name for _, name, _ in recheck(report).sentences}
        confirmed.append("KeepsBalance" in held)
        for _ in range(4 if "KeepsBalance" in held else 0):
            values = evaluated(graph, random)
            before, after = (values[side] for side in graph["sides"])
            np.testing.assert_allclose(before, after, 1e-6, 1e-6, equal_nan=False)
        for _ in range(4 if "NonNegativeOutputs" in held else 0):
            assert (evaluated(graph, random, signed=False)[graph["outputs"][0]] >= -1e-9).all()
    assert 5 < sum(confirmed) < 55

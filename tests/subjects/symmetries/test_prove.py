"""Equivariance of a module as users ask for it."""

import json
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from forging import document
from torch import nn

import symverify
from symverify import InputError, prove_equivariance
from symverify.checker.recheck import recheck

SET, VECTORS = (
    torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0)),
    "vector(2) -> vector(2)",
)
ITEMS = "items(1) -> items(1)"


class Net(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function, self.zero = function, nn.Parameter(torch.zeros(5, 1))
        self.kernel = nn.Parameter(torch.randn(1, 1, 3, 3))
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def proof(function, group="Sn", acts=ITEMS, inputs=SET, buffers=None, **options):
    module = Net(function, **buffers or {}).eval()
    return prove_equivariance(module, group, inputs=inputs, acts=acts, **options)


def shifted(net, x):
    return x + net.zero


def test_a_weight_that_starts_at_zero():
    report = proof(shifted)
    assert (report.verdict, report.culprit.line) == ("refuted", shifted.__code__.co_firstlineno + 1)
    assert (
        "zero differs between entries that the group exchanges. It is zero now"
        in report.claims[0].detail
    )
    assert "present weights" in report.notes[0]
    assert report.defect == 0
    stored = proof(shifted, stored_weights=True)
    assert stored and "for the present weights only" in stored.scope


def test_the_witness_replays():
    module = Net(lambda net, x: x.clamp(-100, 100) * (1 + net.zero))
    witness = prove_equivariance(module, "SO(3)", inputs=SET, acts=VECTORS).claims[0].certificate
    x, turn = (
        torch.tensor(v, dtype=torch.float64) for v in (*witness.inputs, witness.element["matrix"])
    )
    module.double().load_state_dict(
        {k: torch.tensor(v, dtype=torch.float64) for k, v in (witness.weights or {}).items()},
        strict=False,
    )
    assert (module(x @ turn.T) - module(x) @ turn.T).abs().max().item() == pytest.approx(
        witness.defect
    )


def volume(_, v):
    return (torch.cross(v[:, 0], v[:, 1], dim=-1) * v[:, 2]).sum(-1)


@pytest.mark.parametrize(
    ("function", "group", "acts", "verdict", "note"),
    [
        (volume, "O(3)", "vector(2) -> pseudoscalar", "proved", None),
        (volume, "O(3)", "vector(2) -> fixed", "refuted", "under SO(3)"),
        (
            lambda _, v: v.cross(v.roll(1, 1), -1),
            "O(3)",
            "vector(2) -> pseudovector(2)",
            "proved",
            None,
        ),
        (lambda _, v: v.mT @ v, "O(3)", "vector(2) -> vector(1,2)", "proved", None),
        (lambda _, v: v * v, "O(3)", VECTORS, "refuted", None),
        (lambda _, v: 2 * v, "E(3)", "point(2) -> point(2)", "refuted", "under O(3)"),
        (lambda _, v: v.flatten(1), "O(3)", "vector(2) -> irreps(1, 5x1o)", "proved", None),
        (
            lambda _, v: v.flatten(1),
            "O(3)",
            "vector(2) -> irreps(1, 5x1e)",
            "refuted",
            "under SO(3)",
        ),
        (
            lambda _, v: F.pad(v.flatten(1), (1, 2)),
            "O(3)",
            "vector(2) -> irreps(1, 6x1o)",
            "refuted",
            None,
        ),
        (lambda _, v: v[..., 0], "O(3)", "vector(2) -> irreps(1, 2e)", "refuted", None),
        (lambda _, x: x.roll(1, 1), "Sn", ITEMS, "refuted", "under Zn"),
        (lambda _, x: x + x.roll(1, 1) + x.roll(-1, 1), "D5", ITEMS, "unknown", None),
        (lambda _, x: x.roll(1, 1), "Z5", ITEMS, "proved", None),
        (lambda _, x: x.roll(1, 1), ["(1,2)", "(3,4,5)"], ITEMS, "refuted", None),
        (lambda _, x: x[:, :2].sum(1), ["(1,2)", "(3,4,5)"], "items(1) -> fixed", "proved", None),
        (
            lambda _, x: x - x.mean(1, True),
            "Sn x E(3)",
            "items(1) + point(2) -> items(1) + vector(2)",
            "proved",
            None,
        ),
        (
            lambda _, x: x - x[:, :1],
            "Sn x E(3)",
            "items(1) + point(2) -> items(1) + vector(2)",
            "refuted",
            None,
        ),
    ],
)
def test_groups_and_the_ways_to_move(function, group, acts, verdict, note):
    report = proof(function, group, acts)
    assert report.verdict == verdict, report.claims[0].detail
    assert note is None or note in report.notes[0]
    assert recheck(document(report)).status == (3 if verdict == "refuted" else 0)


def test_regular_fields_of_the_mirrors_too():
    def lifted(net, image):
        kernels = [net.kernel.flip(2) if m else net.kernel for m in (0, 1)]
        return F.conv2d(image, torch.cat([k.rot90(t, (2, 3)) for k in kernels for t in range(4)]))

    assert proof(lifted, "D4", "grid(2,3) -> grid(2,3) + regular(1)", torch.randn(1, 1, 6, 6))


def test_a_size_that_would_work_is_named():
    report = proof(lambda _, x: x[..., ::2, ::2], "C4", "grid(0,1) -> grid(0,1)", torch.randn(6, 6))
    assert report.verdict == "refuted"
    assert "7 by 7" in report.notes[0]


def counted(net, x):
    return x[x[:, 0] > 0].shape[0] * net.scale * x


@pytest.mark.parametrize(
    ("function", "change"),
    [
        (lambda net, x: counted(net, x) + net.zero, {"stored_weights": True}),
        (lambda net, x: counted(net, x).roll(1, 0), {"group": "Zn"}),
        (lambda net, x: (x - x[x[:, 0].argmax(0, keepdim=True)]).roll(1, 0), {"group": "Zn"}),
    ],
)
def test_a_note_is_the_theorem_that_would_be_proved_with_its_conditions(function, change):
    question = {
        "acts": "items(0) -> items(0)",
        "inputs": SET[0],
        "buffers": {"scale": torch.tensor(2.0)},
    }
    (note,), proved = proof(function, **question).notes, proof(function, **question, **change)
    assert proved and ", while " in note
    assert note.endswith(f"this would be proved: {proved.claims[0].statement}.")


def test_a_note_on_another_size_has_its_conditions():
    report = proof(
        lambda net, x: net.scale * x[::2, ::2],
        "C4",
        "grid(0,1) -> grid(0,1)",
        torch.randn(6, 6),
        {"scale": torch.tensor(2.0)},
        stored_weights=True,
    )
    assert "its present weights" in report.notes[0]
    assert "while scale keeps its present value" in report.notes[0]


def test_ties_are_assumed_away_only_if_the_examples_have_none():
    def best(_, x):
        return x.gather(1, x[..., :1].argmax(1, keepdim=True).expand(-1, 1, 3))

    report = proof(best, acts="items(1) -> fixed")
    assert report and "assuming no ties" in report.scope
    always = proof(
        lambda net, x: best(net, torch.cat([0 * x[..., :1], x[..., 1:]], -1)),
        acts="items(1) -> fixed",
    )
    assert always.verdict == "refuted"


def test_a_count_that_python_sees_must_not_move():
    def scaled(_, v):
        return v * len(v[0][v[0, :, 0] > 0])

    assert proof(scaled, "O(3)", VECTORS).verdict == "refuted"
    report = proof(
        lambda _, v: v[0][v[0].norm(dim=-1) > 1].sum(0), "O(3)", "vector(2) -> vector(0)"
    )
    assert report and "as many entries" in report.claims[0].statement


def test_constants_that_differ_by_rounding_are_snapped_and_say_so():
    def weighted(net, x):
        return x * net.scale

    rounded = torch.full((5, 1), 0.1)
    rounded[0] = rounded[0].nextafter(torch.ones(1))
    report = proof(weighted, buffers={"scale": rounded})
    assert [claim.kind for claim in report.claims] == ["snap", "equivariance"]
    assert report and "with its constants snapped" in report.scope
    forged = document(report)
    assert recheck(forged).status == 0
    forged["claims"][0]["theorem"]["distance"] /= 2
    assert recheck(forged).status == 1
    assert (
        proof(weighted, buffers={"scale": 0.1 + 1e-6 * torch.arange(5.0)[:, None]}).verdict
        == "refuted"
    )


def test_what_cannot_be_proved_says_why():
    (claim,) = proof(lambda _, x: x * torch.linalg.svdvals(x).sum()).claims
    assert (claim.verdict, claim.reason) == ("unknown", "unsupported")
    assert "no rule for linalg_svd" in claim.detail
    assert proof(lambda _, x: F.dropout(x, 0.5, True)).verdict == "unknown"
    assert proof(lambda _, x: x if x.sum() > 0 else -x).verdict == "unknown"
    assert proof(lambda _, x: x if x.sum() > 1e9 else x.cumsum(1)).verdict == "refuted"


def test_a_state_is_the_same_for_both_calls():
    def counting(net, x):
        net.calls += 1
        return x * net.calls * torch.linalg.svdvals(x).sum()

    assert proof(counting, buffers={"calls": torch.zeros(())}).verdict == "unknown"


@pytest.mark.parametrize(
    ("group", "acts", "words"),
    [
        ("Sn", "items(1)", "then ->"),
        ("Sn", "items(1), fixed -> fixed", "2 of the inputs"),
        ("Sn", "item(1) -> fixed", "not one of"),
        ("Sn", "items(3) -> fixed", "does not fit"),
        ("Sn", "items(1) -> items(2)", "3 and 5"),
        ("Sn", "items(1) + index -> fixed", "int32 or int64"),
        ("Sn", "items(1) + vector(2) -> fixed", "does not move vector"),
        ("Sn", "fixed -> items(1)", "nothing to prove"),
        ("Sn x O(3)", ITEMS, "nothing to prove"),
        ("Sn x Zn", ITEMS, "same tensors"),
        ("O(3)", "vector(1) -> fixed", "5 components"),
        ("C4", "grid(1,2) -> fixed", "square"),
        ("S4", ITEMS, "4 and 5"),
        ("U(1)", ITEMS, "is not Sn"),
    ],
)
def test_bad_questions(group, acts, words):
    with pytest.raises(InputError, match=words):
        proof(lambda _, x: x, group, acts)


def test_settings_for_a_matrix_are_refused():
    with pytest.raises(InputError, match="no effect"):
        proof(lambda _, x: x, tolerance=0.1)
    with pytest.raises(InputError, match="no effect"):
        prove_equivariance(torch.eye(2), ["(1,2)"], stored_weights=True)


@pytest.mark.parametrize(
    "forge",
    [
        lambda r: (
            r["claims"][0]["theorem"].update(stored_weights=False)
            or r["settings"].update(stored_weights=False)
        ),
        lambda r: r["claims"][0]["theorem"].update(group=["Zn"]),
        lambda r: [
            d.update(values=[0, 0, 0, 0, 1], shape=[5, 1])
            for op, _, d in r["graphs"][0]["steps"]
            if op == "given"
        ],
        lambda r: r["settings"].update(shapes=[[2, 9, 3]]),
        lambda r: r.update(graphs=[]),
        lambda r: r["graphs"][0].update(outputs=[-1]),
    ],
)
def test_forgeries_are_not_confirmed(forge):
    report = document(proof(shifted, stored_weights=True))
    assert recheck(report).status == 0
    forge(report)
    assert recheck(report).status == 1


MODEL = """
import torch
class Net(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Linear(3, 3, bias=False), torch.nn.Linear(3, 3))
"""


def test_the_command_a_policy_and_the_page(cli):
    Path("net.py").write_text(MODEL)
    weights = {"0.weight": torch.eye(3), "1.weight": torch.eye(3), "1.bias": torch.zeros(3)}
    torch.save(weights, "zero.pt")
    torch.save(weights | {"1.bias": torch.ones(3)}, "trained.pt")
    asked = [
        "--model",
        "net.py:Net",
        "--group",
        "O(2)",
        "--acts",
        "vector(0) -> vector(0)",
        "--input",
        "2,3",
    ]
    assert (
        cli("equivariance", "zero.pt", *asked, "--stored-weights", "--report", "r.json").status == 0
    )
    assert cli("check", "r.json").status == 0
    assert symverify.assert_proved(symverify.load_report("r.json"))
    result = cli("equivariance", "zero.pt", *asked, "--json", "-", "--report", "r.html")
    assert (result.status, json.loads(result.out)["culprit"]["module"]) == (1, "1")
    assert "<span>vector(0)</span>" in Path("r.html").read_text()
    assert "lost here" in Path("r.html").read_text()
    Path("symverify.toml").write_text(
        'checkpoints = "*.pt"\nmodel = "net.py:Net"\ngroup = "O(2)"\nacts = "vector(0) -> vector(0)"\n'
        "inputs = [[2, 3]]\nstored_weights = true"
    )
    assert [finding.verdict for finding in symverify.audit().findings] == ["refuted", "proved"]


def test_the_rounding_of_a_constant_refutes_nothing():
    turn = torch.linalg.qr(torch.randn(3, 3).double())[0].float()
    report = proof(
        lambda net, v: v @ net.turn @ net.turn.T, "O(3)", VECTORS, buffers={"turn": turn}
    )
    assert report.verdict == "unknown"


def last_of(net, x):
    return x[:, torch.cat([torch.tensor([-1]), net.kernel.flatten().argmax(0, True)])[:1]]


def narrowed(net, x):
    wide = torch.cat([torch.tensor([2**32] * 4), net.kernel.flatten().argmax(0, True)])[:4]
    return x * torch.cat([wide, wide[:1].int().long()])[:, None]


@pytest.mark.parametrize(
    ("function", "acts"),
    [
        (last_of, "items(1) -> fixed"),
        (narrowed, ITEMS),
        (
            lambda _, x: (
                torch.native_group_norm(x.mT.contiguous(), None, None, 10, 3, 1, 1, 1e-5)[0].mT
            ),
            ITEMS,
        ),
        (
            lambda _, x: x.scatter(1, torch.zeros(1, 1, 1).long(), x.sum(1, True)) * (2**63 + 5),
            ITEMS,
        ),
    ],
)
def test_whole_numbers_and_layouts_mean_what_torch_takes_them_to(function, acts):
    assert proof(function, acts=acts).verdict == "refuted"


def test_a_threshold_on_rounding_refutes_nothing():
    def neighbours(_, x):
        return (torch.cdist(x, x) > 0).to(x) @ x * torch.linalg.svdvals(x).sum()

    assert (
        proof(neighbours, "O(3)", "vector(1) -> vector(1)", torch.randn(30, 3)).verdict == "unknown"
    )


def test_the_measured_defect_is_the_largest_for_any_generator():
    assert proof(lambda _, x: x.cumsum(1), inputs=SET[:, :2]).defect > 0.1

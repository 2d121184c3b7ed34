import hashlib
import json
import random
import shlex
from collections import OrderedDict
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import S3, matrices
from torch import nn

import symverify
from symverify.operators import refitting

MODELS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=8, bias=True):
        super().__init__()
        self.first, self.last = nn.Linear(2, width, bias), nn.Linear(width, 9, bias)
        self.twin = self.last
        self.register_buffer("heat", torch.tensor(1.0))

    def forward(self, command):
        return (self.twin(self.first(command).relu()) / self.heat).view(-1, 3, 3).softmax(1)
"""
NAMES = {}
exec(MODELS, NAMES)
Net = NAMES["Net"]
BLURRED = matrices(S3, 0.3)
EXACT = matrices(S3)
WRONG = [[1, 0, 2], [1, 2, 0]]
MODEL = ("--model", "net.py:Net")


def fitted(first, last, operators):
    """Make two layers with a ReLU between them give the logarithms of `operators`."""
    rng = np.random.default_rng(0)
    with torch.no_grad():
        for weight in (*first.parameters(), *last.parameters()):
            weight.copy_(torch.tensor(rng.random(weight.shape)))
        hidden = first(torch.eye(2)).relu()
        logits = torch.tensor(operators).log().flatten(1)
        last.weight += (hidden.pinverse() @ (logits - last(hidden))).T


def network(operators=BLURRED, **options):
    model = Net(**options)
    fitted(model.first, model.last, operators)
    return model


def stack(operators=BLURRED, bias=True):
    model = nn.Sequential(nn.Linear(2, 8, bias), nn.ReLU(), nn.Linear(8, 9, bias))
    fitted(model[0], model[2], operators)
    return model.state_dict()


def emits(model, wanted=EXACT):
    commands = torch.eye(2, dtype=model.first.weight.dtype)
    return np.allclose(model(commands).detach().double(), wanted, atol=1e-6)


def loaded(state, **options):
    model = Net(**options)
    model.load_state_dict(state)
    return model


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def mend(cli):
    """Run the command that `verify` prints, check its report, and give the name that it wrote."""
    Path("net.py").write_text(MODELS)

    def call(*arguments):
        refuted = cli("verify", *arguments, "--report", "old.md")
        (line,) = [x for x in refuted.out.splitlines() if x.startswith("to mend")]
        assert "To mend it, run" in Path("old.md").read_text()
        inputs, command = files(), shlex.split(line)[3:]
        done = cli(*command, "--json", "new.json")
        assert done.status == 0, done.err
        assert "before" in done.out and "The weights moved by" in done.out
        assert inputs.items() <= files().items()
        for source in json.loads(Path("new.json").read_text())["inputs"][:1]:
            assert source["name"].startswith(command[-1]) and source["name"] in done.out
            assert source["sha256"] == hashlib.sha256(Path(source["name"]).read_bytes()).hexdigest()
        assert (checked := cli("check", "new.json")).status == 0, checked.out + checked.err
        return command[-1]

    return call


@pytest.mark.parametrize("prefix", ["", "module._orig_mod."])
def test_a_checkpoint_keeps_its_layout_its_ties_and_its_average(mend, prefix):
    own = network().state_dict()
    state = OrderedDict((prefix + name, x) for name, x in own.items())
    state._metadata = own._metadata
    moments = {"state": {0: {"exp_avg": torch.ones(3)}}, "param_groups": [{"lr": 0.1}]}
    torch.save({"epoch": 3, "model": state, "ema": state, "optimizer": moments}, "a.pt")
    new = torch.load(mend("a.pt", *MODEL, "--key", "model", "-p", "S3"))
    assert list(new) == ["epoch", "model", "ema", "optimizer"] and list(new["model"]) == list(state)
    assert new["model"]._metadata == own._metadata
    assert all(torch.equal(new["ema"][name], x) for name, x in state.items())
    assert torch.equal(new["optimizer"]["state"][0]["exp_avg"], torch.ones(3))
    weights = {name.removeprefix(prefix): x for name, x in new["model"].items()}
    assert weights["twin.weight"].data_ptr() == weights["last.weight"].data_ptr()
    assert emits(loaded(weights))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_safetensors_keep_their_format_and_metadata(mend, dtype):
    state = {name: x.to(dtype).clone() for name, x in network().state_dict().items()}
    save_file(state, "a.safetensors", {"format": "pt"})
    name = mend("a.safetensors", *MODEL)
    assert safe_open(name, "pt").metadata() == {"format": "pt"}
    assert {x.dtype for x in load_file(name).values()} == {dtype}
    assert emits(loaded(load_file(name)))


@pytest.mark.parametrize("given", ["run", "run/model.safetensors"])
def test_a_folder_keeps_its_config(mend, cli, given):
    Path("run").mkdir()
    Path("run/config.json").write_text('{"width": 5}')
    state = {name: x.clone() for name, x in network(width=5).state_dict().items()}
    save_file(state, "run/model.safetensors")
    folder = Path(mend(given, *MODEL))
    assert (folder / "config.json").read_text() == '{"width": 5}'
    assert emits(loaded(load_file(folder / "model.safetensors"), width=5))
    assert cli("repair", given, *MODEL, "-o", folder).status == 0
    assert "name a folder" in cli("repair", given, *MODEL, "-o", "b.safetensors").err
    assert cli("repair", given, *MODEL, "-o", "run").status == 2


@pytest.mark.parametrize(
    "options", [[], ["--constraint", "sinkhorn"], ["--orientation", "row", "--constraint", "row"]]
)
def test_a_stack_gains_no_biases(mend, options):
    torch.save(state := stack(bias=False), "a.pt")
    assert list(torch.load(mend("a.pt", "--controller", "mlp", "-p", "S3", *options))) == list(
        state
    )


@pytest.mark.parametrize("constraint", ["column", "hard", "sinkhorn"])
def test_an_operator_that_is_confidently_wrong_is_corrected(mend, constraint):
    torch.save({n: x * 8 for n, x in stack(matrices(WRONG, 1e-3)).items()}, "a.pt")
    options = "--controller", "mlp", "--constraint", constraint
    new = mend("a.pt", *options, "-p", "S3", "--intended", "op2 = (2,3)")
    assert [x.images for x in symverify.verify(new, controller="mlp").operators] == S3


def test_a_trained_model_loads_again(mend):
    model = symverify.train("S3").model
    with torch.no_grad():
        for weight in model.parameters():
            weight *= 0.3
    symverify.save_model(model, "a.safetensors")
    assert symverify.is_proved(symverify.load_model(mend("a.safetensors", "-p", "S3")), "S3")


TURNS = [[1, 2, 0], [0, 2, 1]]
SIGNS = matrices(TURNS) * np.float32([1, -1, 1])


@pytest.mark.parametrize(
    ("options", "old", "new"),
    [
        (["--axis", "2"], BLURRED.transpose(1, 2, 0), EXACT.transpose(1, 2, 0)),
        (["--orientation", "row"], matrices(TURNS, 0.3).mT, matrices(TURNS).mT),
        (["--names", "b,a", "-p", "<a,b|a^2,b^3,(a*b)^2>"], matrices(TURNS, 0.3), matrices(TURNS)),
        (["-p", "S3", "--bind", "s1=op2,s2=op1"], BLURRED.astype(float), EXACT.astype(float)),
        (["--as", "signed"], SIGNS * 0.7 + 0.05, SIGNS),
        (
            ["--as", "function"],
            matrices([[0, 0, 2], [1, 2, 0]], 0.3),
            matrices([[0, 0, 2], [1, 2, 0]]),
        ),
    ],
)
def test_arrays_keep_their_layout(mend, options, old, new):
    np.save("a.npy", old)
    found = np.load(mend("a.npy", *options))
    assert found.dtype == new.dtype and np.array_equal(found, new)


def test_logits_stay_logits(mend):
    np.savez("a.npz", logits=np.log(BLURRED), other=BLURRED)
    found = np.load(mend("a.npz", "--logits", "--key", "logits"))
    assert np.allclose(torch.tensor(found["logits"]).softmax(1), EXACT)
    assert np.array_equal(found["other"], BLURRED)


def test_several_files_go_to_a_folder(mend):
    np.save("b.npy", BLURRED[0])
    Path("a.json").write_text(json.dumps(BLURRED[1].tolist()))
    folder = Path(mend("b.npy", "a.json", "-p", "S3", "--bind", "s1=a,s2=b"))
    assert np.array_equal(np.load(folder / "b.npy"), EXACT[0])
    assert json.loads((folder / "a.json").read_text()) == EXACT[1].tolist()


@pytest.mark.parametrize("unit", [1, 1j])
def test_matrices_stay_in_their_basis(mend, unit):
    rng = np.random.default_rng(0)
    basis = np.eye(3) + 0.2 * unit * rng.random((3, 3))
    old = basis @ EXACT @ np.linalg.inv(basis) + 1e-3 * rng.random((2, 3, 3))
    np.savez("a.npz", s1=old[0], s2=old[1])
    a, b = np.load(mend("a.npz", "--as", "matrix", "-p", "S3", "--depth", "1000")).values()
    assert np.allclose(a @ b @ a, b @ a @ b, atol=1e-12) and np.allclose([a, b], old, atol=0.01)


class Holder(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.each = nn.ParameterList(torch.tensor(x) for x in BLURRED if how == "list")
        if how.endswith("buffer"):
            self.register_buffer("all", torch.tensor(BLURRED), persistent=how == "buffer")
        elif how == "parameter":
            self.all = nn.Parameter(torch.tensor(BLURRED))

    def forward(self):
        return torch.stack(list(self.each)) if self.each else self.all * 1


@pytest.mark.parametrize("how", ["list", "buffer", "parameter"])
def test_a_module_that_holds_its_matrices(how):
    assert np.array_equal(symverify.repair(Holder(how), None, "S3").repaired().detach(), EXACT)


def test_a_change_that_the_file_cannot_hold_is_no_repair(tmp_path):
    model = Holder("unsaved buffer")
    model.other = nn.Parameter(torch.zeros(1))
    with pytest.raises(symverify.OutOfBudget, match="nothing was written"):
        symverify.repair(model, tmp_path / "a.pt", "S3")
    assert not (tmp_path / "a.pt").exists()


def test_training_that_ends_at_other_operators_is_no_repair(monkeypatch):
    sharpen = refitting._sharpen

    def astray(emit, weights, target, *others):
        return sharpen(emit, weights, target.flip(0), *others)

    monkeypatch.setattr(refitting, "_sharpen", astray)
    with pytest.raises(symverify.OutOfBudget, match="no change that was tried"):
        symverify.repair(network(), None, "S3")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_module_and_the_generators_are_left_alone(cli, dtype):
    model = network().to(dtype)
    model(torch.eye(2, dtype=dtype))[0, 0, 0].backward()

    def state():
        weights = [(x.tolist(), x.grad.tolist()) for x in model.parameters()]
        generators = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]
        return weights, generators, model.training

    first = state()
    with torch.inference_mode():
        done = symverify.repair(model, "a.pt", "S3")
    symverify.repair(model, "b.pt", "S3")
    assert state() == first and done.repaired.training and not done.before
    assert emits(done.repaired) and emits(loaded(torch.load("a.pt")))
    assert Path("a.pt").read_bytes() == Path("b.pt").read_bytes()
    assert done.report.inputs[0].name == "a.pt"
    done.report.save("r.json")
    assert (checked := cli("check", "r.json")).status == 0, checked.out + checked.err


def test_values_come_back_as_they_were_given():
    state = stack()
    kept, new = deepcopy(state), symverify.repair(state, controller="mlp").repaired
    assert list(new) == list(state) and symverify.is_proved(new, "S3", controller="mlp")
    assert all(torch.equal(state[name], kept[name]) for name in kept)
    assert np.array_equal(symverify.repair(BLURRED.tolist()).repaired, EXACT)
    named = symverify.repair({"a": torch.tensor(BLURRED[0]), "b": BLURRED[1]}).repaired
    assert torch.equal(named["a"], torch.tensor(EXACT[0])) and np.array_equal(named["b"], EXACT[1])


def test_a_depth_needs_less_movement():
    moved = [symverify.repair(network(), depth=depth).report.repair.moved for depth in (10, None)]
    assert 0 < moved[0] < moved[1]


@pytest.mark.parametrize(
    ("operators", "cause"),
    [
        (np.stack([EXACT[0], (EXACT[1] + np.eye(3)) / 2]), "nearly tied"),
        (matrices(WRONG, 0.3), "would still be wrong"),
        (matrices([S3[0], S3[0]], 0.3), "would still be wrong"),
    ],
)
def test_nothing_is_guessed_offered_or_written(cli, operators, cause):
    np.save("a.npy", operators)
    assert cli("verify", "a.npy", "-p", "S3", "--report", "r.html").status == 1
    assert "symverify repair" not in Path("r.html").read_text()
    Path("b.npy").write_text("earlier")
    first, done = files(), cli("repair", "a.npy", "-p", "S3", "-o", "b.npy")
    assert done.status == 1 and cause in done.err and "--intended" in done.err
    assert files() == first


@pytest.mark.parametrize(
    ("commands", "status"), [([0, 1], 0), (["s1", "s2"], 0), (["up", "down"], 2), ([0, 2], 2)]
)
def test_examples_are_matched_only_for_sure(cli, commands, status):
    np.save("a.npy", matrices(WRONG, 0.3))
    states, which = np.random.default_rng(0).random((40, 3)), np.arange(40) % 2
    following = np.einsum("nij,nj->ni", EXACT[which], states)
    np.savez("d.npz", state=states, command=np.array(commands)[which], next_state=following)
    done = cli("repair", "a.npy", "-p", "S3", "--data", "d.npz", "-o", "b.npy")
    assert done.status == status, done.err
    assert "--names" in done.err if status else np.array_equal(np.load("b.npy"), EXACT)


def test_an_audit_gives_the_command(cli):
    np.save("a.npy", BLURRED)
    Path("symverify.toml").write_text('checkpoints = "a.npy"\npresentation = "S3"\ndepth = 100')
    command = cli("audit", "--json", "-").json["checkpoints"][0]["repair"]
    assert "To mend it" in cli("audit").out
    assert cli(*shlex.split(command)[1:]).status == 0


def test_is_proved_needs_the_depth_and_the_group():
    nearly = matrices(S3, 1e-5)
    assert symverify.is_proved(EXACT, "S3") and symverify.is_proved(nearly, "S3", depth=10)
    assert not symverify.is_proved(nearly, "S3") and not symverify.is_proved(BLURRED, "S3")
    assert not symverify.is_proved(matrices(WRONG), "S3")


def test_a_report_in_python_names_the_function_only_if_it_can_help():
    assert "symverify.repair" in str(symverify.verify(matrices(S3, 1e-3), "S3", depth=100))
    assert "symverify.repair" not in str(symverify.verify(matrices(WRONG, 1e-3), "S3", depth=100))

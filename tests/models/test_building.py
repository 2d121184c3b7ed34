import random
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_model
from torch import nn

from symverify import InputError, verify
from symverify.models.building import build_model
from symverify.models.references import parse_reference, python_file, resolve_reference

SWAPS = torch.eye(3)[torch.tensor([[1, 0, 2], [0, 2, 1]])].flatten(1)
WEIGHTS = {"table.weight": 3 * SWAPS}  # it snaps at a temperature of 0.25, and not at 1
HERE = __file__


class Net(nn.Module):
    def __init__(self, slots=3, temperature=0.25):
        super().__init__()
        self.table, self.slots, self.heat = nn.Embedding(2, slots**2), slots, temperature

    def forward(self, command):
        return (self.table(command).view(-1, self.slots, self.slots) / self.heat).softmax(1)


class Configured(Net):
    def __init__(self, config):
        super().__init__(config.slots, config["temperature"])


class Open(Net):
    def __init__(self, **settings):
        super().__init__(settings["slots"], settings.get("temperature", 0.25))


class Tied(nn.Module):
    def __init__(self, view=False):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
        self.second.weight = self.first.weight
        self.kept = [self.first.weight.data[0] if view else self.first.weight]


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.module, self.note = nn.LazyLinear(2), None
        self.register_buffer("step", torch.tensor(0))

    def get_extra_state(self):
        return {"note": self.note}

    def set_extra_state(self, state):
        self.note = state["note"]


def with_examples():
    return Net(), (torch.arange(2),)


def fixed_size():
    return Net()


def on_meta():
    with torch.device("meta"):
        return Tied()


def noisy():
    module = Net()
    module.drawn = random.random(), np.random.rand()
    return module


@pytest.mark.parametrize(
    ("text", "place", "positional", "keywords"),
    [
        ("a.py:Net", "a.py", (), {}),
        (r"C:\runs:1\a b.py:Net(-1, (2,))", r"C:\runs:1\a b.py", (-1, (2,)), {}),
        (
            "x(1).py/a.py:Net('b.py:X(2)', at='/a:b')",
            "x(1).py/a.py",
            ("b.py:X(2)",),
            {"at": "/a:b"},
        ),
        (
            "pkg.nets:Net('a.py:X', size={'a': None})",
            "pkg.nets",
            ("a.py:X",),
            {"size": {"a": None}},
        ),
    ],
)
def test_references(text, place, positional, keywords):
    found = parse_reference(text)
    assert (found.place, found.name) == (place, "Net")
    assert (found.positional, found.keywords) == (positional, keywords)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "FILE.py:NAME"),
        ("Net(open('sprung', 'w'))", "literal"),
        ("Net(3)(4)", "one call"),
        ("Net(3", "FILE.py:NAME"),
        ("Net(slots=3, slots=4)", "once"),
        ("Net(**{'slots': 3})", "once"),
        ("Net(width=3)", "width"),
        ("Nett", "Did you mean Net"),
        ("Configured", "needs config"),
        ("HERE", "not a Torch module"),
        ("random.random", "not a Torch module"),
    ],
)
def test_bad_references(name, cause, cli):
    with pytest.raises(InputError, match=cause):
        build_model(f"{HERE}:{name}")
    assert not Path("sprung").exists()


def test_modules_and_their_files(tmp_path):
    assert build_model("torch.nn:Linear(2, 5, bias=False)").module.weight.shape == (5, 2)
    assert python_file("torch.nn.modules.linear:Linear") == Path(nn.modules.linear.__file__)
    assert python_file("no_such_package.nets:Net") is None
    (tmp_path / "local.py").touch()
    assert resolve_reference("a.py:N('x//y/')", tmp_path) == f"{tmp_path}/a.py:N('x//y/')"
    assert resolve_reference("local:N", tmp_path) == f"{tmp_path}/local.py:N"
    assert resolve_reference("torch.nn:Linear", tmp_path) == "torch.nn:Linear"


def test_example_inputs():
    assert build_model(f"{HERE}:with_examples").examples[0].tolist() == [0, 1]
    (module := Net()).load_state_dict(WEIGHTS)
    assert verify((module, (torch.arange(2),)), "S3")


@pytest.mark.parametrize("key", [None, "state_dict", "model"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Net", lambda s: {"hyper_parameters": s | {"lr": 0.1}}),
        ("Net(3)", lambda s: {"hyper_parameters": s}),
        ("Net", lambda s: {"hyper_parameters": {"net": s, "optimizer": {"eps": 1e-8}}}),
        ("Net", lambda s: {"args": Namespace(**s)}),
        ("Net", lambda s: s),
        ("Open", lambda s: {"hyper_parameters": s, "hparams_name": "kwargs"}),
        ("Configured", lambda s: {"hyper_parameters": s, "hparams_name": "config"}),
        ("Configured", lambda s: {"hyper_parameters": {"config": s}, "hparams_name": "kwargs"}),
    ],
)
def test_the_checkpoints_own_temperature_decides(name, settings, key):
    for temperature, verdict in ((0.25, "proved"), (1.0, "refuted")):
        saved = settings({"slots": 3, "temperature": temperature})
        saved = saved | {"epoch": 1, "state_dict": {"model.table.weight": 3 * SWAPS}}
        report = verify({"run": saved} if name == "Net" else saved, model=f"{HERE}:{name}", key=key)
        assert report.verdict == verdict
        assert str(temperature) in str(report.settings["model_arguments"])


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("Net(3, 0.25)", {"temperature": 1.0}, "temperature is 1.0.*temperature=0.25.*differ"),
        ("Open(slots=3)", {"slots": 4}, "differ"),
        ("Net", {"tau": 1.0}, "does not take hyper_parameters.tau.*temperature"),
        ("fixed_size", {"temperature": 1.0}, "does not take"),
        ("fixed_size()", {"heat": 1.0}, "built with heat=0.25"),
        ("Net", {"a": {"slots": 3}, "b": {"slots": 4}}, "differ"),
    ],
)
def test_arguments_that_may_not_be_the_saved_ones(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        build_model(f"{HERE}:{name}", {"state_dict": WEIGHTS, "hyper_parameters": settings})


def test_a_hyperparameter_that_is_left_out_is_recorded():
    saved = {"state_dict": WEIGHTS, "hyper_parameters": {"tau": 1.0, "lr": 0.1}}
    assert build_model(f"{HERE}:Net()", saved).used == {
        "model": f"{HERE}:Net()",
        "unused_hyper_parameters": ["hyper_parameters.tau"],
        "weights": "state_dict",
    }


def test_building_is_seeded_and_leaves_the_callers_generators():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    first = build_model(f"{HERE}:noisy").module
    random.random(), np.random.rand(), torch.rand(1)
    before = states()
    second = build_model(f"{HERE}:noisy").module
    assert states() == before
    assert first.drawn == second.drawn
    assert torch.equal(first.table.weight, second.table.weight)


PROJECT = """
from torch import nn
from sizes import WIDTH
class Net(nn.Linear):
    def __init__(self):
        super().__init__(1, WIDTH)
    def later(self):
        import sizes
        return sizes.WIDTH
"""


def test_projects_with_the_same_names_stay_apart_under_threads(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sizes", own := type(sys)("sizes"))
    path = list(sys.path)
    for width in (1, 2, 3):
        (folder := tmp_path / str(width)).mkdir()
        (folder / "net.py").write_text(PROJECT)
        (folder / "sizes.py").write_text(f"WIDTH = {width}")
    widths = [1, 2, 3] * 3
    with ThreadPoolExecutor(3) as pool:
        built = list(pool.map(lambda w: build_model(f"{tmp_path}/{w}/net.py:Net").module, widths))
    assert [net.out_features for net in built] == [net.later() for net in built] == widths
    assert (sys.modules["sizes"], sys.path) == (own, path)


def test_a_package_is_imported_by_file_or_by_name(cli):
    Path("project").mkdir()
    Path("project/__init__.py").touch()
    Path("project/sizes.py").write_text("WIDTH = 4")
    Path("project/net.py").write_text(PROJECT.replace("from sizes", "from .sizes"))
    for place in ("project/net.py", "project.net"):
        assert build_model(f"{place}:Net").module.out_features == 4
    assert "project" not in sys.modules


@pytest.mark.parametrize("name", ["Tied", "on_meta"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_ties_formats_and_plain_references_survive(name, dtype):
    weight = torch.tensor([[1, 1e-30], [2, 3]], dtype=dtype)
    module = build_model(f"{HERE}:{name}", {"second.weight": weight}).module
    assert module.first.weight is module.second.weight is module.kept[0]
    assert module.kept[0].dtype == dtype
    assert torch.equal(module.kept[0], weight)


def test_tied_weights_that_safetensors_left_out(cli):
    from symverify.models.inputs import read_input

    save_model(saved := Tied(), "tied.safetensors")
    module = build_model(f"{HERE}:Tied", read_input(Path("tied.safetensors"))[0]).module
    assert torch.equal(module.second.weight, saved.first.weight)


def test_names_that_look_like_wrappers_or_bookkeeping():
    saved = Counting()
    saved.module(torch.ones(3))
    saved.step, saved.note = torch.tensor(7), "x"
    module = build_model(f"{HERE}:Counting", {"model": saved.state_dict(), "step": 9}).module
    assert (module.step, module.note) == (7, "x")
    assert torch.equal(module.module.weight, saved.module.weight)


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("Tied", {"first.weight": torch.eye(2), "second.weight": -torch.eye(2)}, "ties"),
        ("Tied(view=True)", {"first.weight": torch.eye(2).double()}, "format"),
        ("Net", {"table.weight": SWAPS.long()}, "format"),
        ("Net", {"table.weight": SWAPS[:1]}, "size mismatch"),
        ("Net", WEIGHTS | {"temperature": torch.tensor(2.0)}, "temperature"),
        ("Net", WEIGHTS | {"A_log": torch.tensor(2.0)}, "A_log"),
        ("Net", {"model.table.weight": SWAPS, "head.bias": SWAPS}, "head.bias.*key=.model"),
        ("Net", {"model": WEIGHTS, "scaler": {"heat": torch.tensor(2.0)}}, "scaler.heat"),
        ("Net", {"model": WEIGHTS, "extras": [SWAPS]}, "extras.0"),
        ("Net", {"model": WEIGHTS, "ema": {"module.table.weight": SWAPS}}, "several"),
        ("Net", WEIGHTS | {"module.table.weight": SWAPS}, "several"),
        ("Net", {"state_dict": WEIGHTS, "callbacks": {"SWA": {"average": WEIGHTS}}}, "several"),
        ("Net", {"other": SWAPS}, "other.*table.weight"),
        ("Counting", {"module.weight": torch.eye(2), "module.bias": torch.ones(2)}, "lacks step"),
    ],
)
def test_weights_that_do_not_fit(name, saved, cause):
    with pytest.raises(InputError, match=cause):
        build_model(f"{HERE}:{name}", saved)


def test_averaged_weights_beside_the_state_of_training(cli):
    (sharp := Net()).load_state_dict(WEIGHTS)
    (averaged := torch.optim.swa_utils.AveragedModel(sharp)).update_parameters(sharp)
    moments = {0: {"step": torch.tensor(1.0), "exp_avg": SWAPS}}
    training = {
        "optimizer_states": [{"state": moments, "param_groups": [{"lr": 0.1}]}],
        "lr_schedulers": [{"gamma": 0.5, "_last_lr": [0.1]}],
        "callbacks": {"ModelCheckpoint": {"best_k_models": {"a.ckpt": torch.tensor(0.1)}}},
        "rng_state": torch.get_rng_state(),
        "best_val_loss": torch.tensor(0.1),
    }
    torch.save(training | {"ema": averaged.state_dict()}, "one.pt")
    assert verify("one.pt", "S3", model=f"{HERE}:Net")
    torch.save({"model": {"table.weight": SWAPS}, "ema": averaged.state_dict()}, "both.pt")
    assert verify("both.pt", "S3", model=f"{HERE}:Net", key="ema")
    assert verify("both.pt", "S3", model=f"{HERE}:Net", key="model").verdict == "refuted"

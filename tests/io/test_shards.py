import hashlib
import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from symverify import InputError, audit, verify

SOURCE = """
from torch import nn
class Net(nn.Linear):
    def __init__(self, temperature=0.25):
        super().__init__(2, 9)
        self.temperature = temperature
    def forward(self, command):
        return (super().forward(command).view(-1, 3, 3) / self.temperature).softmax(1)
"""
WEIGHT = 3 * torch.eye(3)[torch.tensor([[1, 0, 2], [0, 2, 1]])].flatten(1).T.contiguous()
FIRST, SECOND = (f"model-0000{number}-of-00002.safetensors" for number in (1, 2))
INDEX = "model.safetensors.index.json"


def save(folder, temperature=0.25, homes=None):
    """A folder as Hugging Face's Trainer leaves it."""
    Path("net.py").write_text(SOURCE)
    (folder := Path(folder)).mkdir(parents=True)
    save_file({"weight": WEIGHT}, folder / FIRST)
    save_file({"bias": torch.zeros(9)}, folder / SECOND)
    homes = homes or {"weight": FIRST, "bias": SECOND}
    (folder / INDEX).write_text(json.dumps({"weight_map": homes}))
    (folder / "config.json").write_text(json.dumps({"temperature": temperature}))
    for name in ("optimizer.pt", "rng_state_0.pth", "training_args.bin", "trainer_state.json"):
        (folder / name).write_text("never read")
    return folder


@pytest.mark.parametrize("inside", ["", INDEX])
def test_every_file_that_decides_is_a_source(inside, cli):
    report = verify(save("good") / inside, "S3", model="net.py:Net")
    files = [Path("good", name) for name in (INDEX, FIRST, SECOND, "config.json")]
    assert report.verdict == "proved"
    assert [(source.name, source.sha256) for source in report.inputs] == [
        (str(file), hashlib.sha256(file.read_bytes()).hexdigest()) for file in files
    ]
    assert cli("verify", save("blurred", 1.0) / inside, "--model", "net.py:Net").status == 1


@pytest.mark.parametrize(
    ("homes", "cause"),
    [
        ({"weight": FIRST}, "one shard of 2"),
        ({"weight": FIRST, "bias": SECOND, "gain": SECOND}, "lacks gain"),
        ({"weight": SECOND, "bias": FIRST}, "lacks bias"),
        ({"weight": FIRST, "bias": "gone.safetensors"}, "gone.safetensors: cannot read"),
        ({"weight": FIRST, "bias": f"../run/{SECOND}"}, "own folder"),
        ({"weight": FIRST, "bias": f"..\\{SECOND}"}, "own folder"),
        ({"weight": FIRST, "bias": 2}, "own folder"),
    ],
)
def test_an_index_that_does_not_fit_its_shards(homes, cause, cli):
    with pytest.raises(InputError, match=cause):
        verify(save("run", homes=homes) / INDEX, model="net.py:Net")


def test_a_part_is_not_taken_for_the_whole(cli):
    folder = save("run")
    assert INDEX in cli("verify", folder / FIRST, "--controller", "mlp").err
    save_file({"bias": torch.zeros(9), "gain": torch.ones(1)}, folder / SECOND)
    assert "holds gain" in cli("verify", folder, "--model", "net.py:Net").err
    save_file({"weight": WEIGHT}, folder / "ema.safetensors")
    assert "several" in cli("verify", folder, "--model", "net.py:Net").err
    Path("empty").mkdir()
    assert "no weights" in cli("verify", "empty").err


@pytest.mark.parametrize("pattern", ["runs/*", "runs/**", "runs/*/*.safetensors"])
def test_a_policy_audits_each_checkpoint_once(pattern, cli):
    save("runs/1"), save("runs/2", 1.0)
    Path("symverify.toml").write_text(f'checkpoints = "{pattern}"\nmodel = "net.py:Net"')
    assert [finding.verdict for finding in audit().findings] == ["proved", "refuted"]


@pytest.mark.parametrize("target", ["net.py", f"run/{SECOND}", "run/config.json"])
@pytest.mark.parametrize(
    "command",
    [
        "verify run --model net.py:Net(temperature=0.25) --json",
        f"present run/{INDEX} --model net:Net -o",
        "conserve run --model net.py:Net --json",
        "audit --json",
    ],
)
def test_no_output_replaces_a_part_of_the_model(command, target, cli):
    save("run")
    Path("symverify.toml").write_text('checkpoints = "run"\nmodel = "net.py:Net(temperature=0.25)"')
    before, result = Path(target).read_bytes(), cli(*command.split(), target)
    assert (result.status, Path(target).read_bytes()) == (2, before)
    assert "overwrite" in result.err

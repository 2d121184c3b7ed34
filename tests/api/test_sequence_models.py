"""What users get from a sequence model's proof: the report's words, the tagger and the audit."""

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import symverify

PARITY = {"start": 0, "next": [[0, 1], [1, 0]], "output": [0, 1]}
MOVES = [[1, 0, 2], [1, 2, 0]]
MODULE = """
import torch

class Fading(torch.nn.Module):
    def __init__(self, decay=0.5):
        super().__init__()
        self.factors = torch.nn.Embedding.from_pretrained(torch.tensor([[decay], [-1.0]]))

    def start(self, batch):
        return torch.ones(batch, 1)

    def step(self, state, token):
        state = state * self.factors(token)
        return state, torch.cat([state, 0.01 - state], 1)
"""
# After k zeros the state is decay**k, and the output is wrong once that is below 0.005.
SHORTEST = {0.25: 4, 0.5: 8}


def fading(decay):
    exec(MODULE, names := {})
    return names["Fading"](decay)


@pytest.fixture(scope="module")
def failing():
    return symverify.verify(fading(0.5), kind="recurrent", machine=PARITY, names=["keep", "<b>$x$"])


def test_reports_show_the_word_and_the_machine(failing, tmp_path):
    assert str(failing).startswith("Fading: 2 tokens, and a machine of 2 states")
    for extension in ("txt", "md", "html"):
        failing.save(path := tmp_path / f"report.{extension}")
        assert "keep^8 gives 1 at token 8, and should give 0" in path.read_text()
    html = path.read_text()
    assert html.count("data:image/svg") == 2
    assert "<td>✗ 8</td><td>keep</td><td>q1</td><td>0</td><td>1</td>" in html
    assert "<b>$x$" not in html


@pytest.mark.parametrize("presentation", ["<a, b | a, b^2>", "<a, b | a, b^3>", "<a, b | a, b^4>"])
def test_reports_speak_of_tokens_and_states(presentation):
    report = symverify.verify(fading(0.5), presentation, kind="recurrent", machine=PARITY, depth=5)
    page = report.page()
    said = f"{report} {page.steps} {page.tables}"
    assert not re.findall("command|slot|operator|orientation|orbit|leak", said)
    assert bool(report) == presentation.endswith("b^2>")


def test_assert_proved_gives_the_word():
    with pytest.raises(AssertionError, match=r"\[0 0 0 0 0 0 0 0\] the output is 1"):
        symverify.assert_proved(fading(0.5), kind="recurrent", machine=PARITY)
    report = symverify.assert_proved(fading(0.5), kind="recurrent", machine=PARITY, depth=7)
    assert report.scope[0] == "for up to 7 tokens"


def test_export_needs_a_proof_of_every_transition(failing, tmp_path):
    with pytest.raises(symverify.Refuted):
        symverify.export(failing, tmp_path / "t.pt2")
    late = {"start": 0, "next": [[0, 1], [1, 2], [2, 3], [3, 3]], "output": [0, 1, 0, 0]}
    with pytest.raises(symverify.Incomplete, match="every transition"):
        symverify.export(fading(0.5), tmp_path / "t.pt2", kind="recurrent", machine=late, depth=2)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def leaky():
    """A linear network that follows `MOVES` for some tokens, until its fourth label wins."""
    transitions = np.zeros((2, 4, 4), "float32")
    transitions[:, :3, :3] = [0.5 * np.eye(3)[:, images] for images in MOVES]
    transitions[:, 3, 3] = 1
    start, readout = np.array([1, 0, 0, 0.01], "float32"), np.eye(4, dtype="float32")
    arrays = {"transitions": transitions, "start": start, "readout": readout}
    machine = {"start": 0, "next": np.transpose(MOVES), "output": [0, 1, 2]}
    return symverify.verify(arrays, kind="recurrent", machine=machine, depth=4)


@pytest.mark.parametrize("extension", ["safetensors", "pt2", "onnx"])
def test_the_tagger_is_right_at_any_length(leaky, tmp_path, extension):
    symverify.export(leaky, path := tmp_path / f"t.{extension}")
    if extension == "onnx":
        session = onnxruntime.InferenceSession(path)

        def tagger(tokens):
            return session.run(["logits"], {"tokens": tokens.numpy()})[0]

    else:
        load = symverify.load_tagger
        tagger = torch.export.load(path).module() if extension == "pt2" else load(path)
    for shape in ((1, 1), (3, 2), (2, 259)):
        tokens, expected = np.random.default_rng(0).integers(2, size=shape), []
        for word in tokens:
            state = 0
            expected.append([state := MOVES[token][state] for token in word])
        assert np.array_equal(tagger(torch.tensor(tokens)), np.eye(4)[expected])
    for token in (-1, 2):
        with pytest.raises(Exception, match=r"(?i)tokens go from|out of (range|data bounds)"):
            tagger(torch.tensor([[0, token]]))


def test_an_audit_ranks_seeds_and_spares_the_machine(tmp_path):
    (tmp_path / "net.py").write_text(MODULE)
    (tmp_path / "seed-machine.json").write_text(json.dumps(PARITY))
    for name, decay in {"a": 0.25, "b": 0.5, "c": 0.25}.items():
        torch.save(fading(decay).state_dict(), tmp_path / f"seed-{name}.pt")
    rules = 'checkpoints = ["seed-*"]\nas = "recurrent"\nmodel = "net.py:Fading"\ndepth = 5\n'
    (policy := tmp_path / "policy.toml").write_text(f'{rules}machine = "seed-machine.json"\n')
    ranking = symverify.audit(policy).ranking
    assert [(Path(f.checkpoint).stem, f.rank, f.safe_depth, f.failing_length) for f in ranking] == [
        ("seed-b", 1, SHORTEST[0.5] - 1, SHORTEST[0.5]),
        ("seed-a", 2, SHORTEST[0.25] - 1, SHORTEST[0.25]),
        ("seed-c", 2, SHORTEST[0.25] - 1, SHORTEST[0.25]),
    ]
    with pytest.raises(symverify.InputError, match="overwrite"):
        symverify.audit(policy, reserved=[tmp_path / "seed-machine.json"])

    symverify.verify(fading(0.5), kind="recurrent", machine=PARITY, depth=5).save(
        tmp_path / "ok.json"
    )
    approving = rules.replace("seed-*", "seed-b.pt") + 'approved = "ok.json"\n'
    policy.write_text(f'{approving}machine = "seed-machine.json"\n')
    assert symverify.audit(policy).scope[0] == "for up to 7 tokens"
    policy.write_text(f'{policy.read_text()}names = ["t1", "t0"]\n')
    [finding] = symverify.audit(policy).findings
    assert (finding.verdict, finding.rank) == ("refuted", None)
    assert finding.reason.startswith("Not true: the machine is the approved one. It differs: t0")

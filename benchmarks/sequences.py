"""Sequence models that nothing was tuned to, beside AALpy's random W-method."""

import json
from collections.abc import Iterator
from pathlib import Path

import torch
from harness import Row, launch, python_peer, timed
from taggers import MACHINES, trained

import symverify

NETWORKS = (
    ("GRU", "parity", 8, 1),
    ("LSTM", "Z3", 16, 1),
    ("RNN", "S3", 32, 1),
    ("GRU", "Z5", 32, 1),
    ("LSTM", "no 000", 16, 2),
    ("GRU", "S4", 96, 1),
    ("GRU", "S3", 256, 2),
)
_AALPY = """
import random, sys, torch
from aalpy.automata import MooreMachine
from aalpy.base import SUL
from aalpy.oracles import RandomWMethodEqOracle
sys.path.insert(0, {folder!r})
from taggers import Tagger
model, machine = Tagger{arguments}.eval().requires_grad_(False), {machine}
model.load_state_dict(torch.load({weights!r}))
tokens = list(range(len(machine["next"][0])))
inputs = [model.embed(torch.tensor([[token]])) for token in tokens]

class Network(SUL):
    def pre(self):
        self.state = None
    def post(self):
        pass
    def step(self, token):
        output, self.state = model.rnn(inputs[token], self.state)
        return int(model.head(output).argmax())

states = enumerate(zip(machine["output"], machine["next"]))
wanted = MooreMachine.from_state_setup({{q: (y, dict(enumerate(row))) for q, (y, row) in states}})
oracle = RandomWMethodEqOracle(tokens, Network(), walks_per_state=20_000, walk_len=64)
random.seed(0)
"""


def sequences(folder: Path) -> Iterator[Row]:
    for cell, task, width, layers in NETWORKS:
        model, machine = trained(cell, task, width, 0, layers), MACHINES[task]
        arguments = cell, model.embed.num_embeddings, width, model.head.out_features, layers
        name = f"{cell} of {f'{layers} x ' * (layers > 1)}{width} on {task}"
        yield from rows_for(name, model, arguments, machine, folder)


def rows_for(name, model, arguments, machine, folder: Path) -> Iterator[Row]:
    weights, wanted, here = folder / "weights.pt", folder / "machine.json", Path(__file__).parent
    torch.save(model.state_dict(), weights)
    wanted.write_text(json.dumps(machine))
    setup = _AALPY.format(
        folder=str(here), arguments=arguments, machine=machine, weights=str(weights)
    )
    peer = python_peer("AALpy", setup, "len(oracle.find_cex(wanted) or ())", seconds=20)
    cost, first = timed(lambda: symverify.failing_words(model, machine, count=1).words)
    theirs = f"; AALpy {peer.answer or 'none'}" if peer else ""
    note = f"a word of {len(first[0])}" if first else "none"
    yield Row(f"`failing_words`: {name}", cost, peer if first else None, note + theirs)

    line = "verify", weights, "--model", f"{here / 'taggers.py'}:Tagger{arguments}"
    line += "--as", "recurrent", "--machine", wanted, "--json", folder / "report.json"
    _, cost, _ = launch(*line)
    found = json.loads((folder / "report.json").read_text())["tracking"]
    depth = "every length" if found["method"] == "invariant" else f"to {found['safe_depth']:,}"
    broken = f", broken at {len(word):,}" if (word := found["failing_word"]) else ""
    yield Row(f"`symverify verify`: {name}", cost, note=f"proved {depth}{broken}")

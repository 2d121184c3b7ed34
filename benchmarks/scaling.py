"""Every command and public function, on a small, a usual and a ten times larger input."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import matrices
import numpy as np
import puzzles
import torch
from harness import DATA, Cost, Scaling, command, launch, timed
from taggers import MACHINES, counter, trained

import symverify

SLOTS = (4, 10, 100)
DIMENSIONS = (4, 24, 240)
WIDTHS = (8, 16, 160)
TOKENS = (8, 64, 640)
D12 = "<r, s | r^12, s^2, (r*s)^2>"
ENCODER = "torch.nn:TransformerEncoderLayer(64, 4, batch_first=True)"
EMITTER = """
import symverify
def Model():
    return symverify.OperatorModel("ab", {slots})
"""


def _sized(job: str, label: str, sizes: Sequence[object], measure: Callable[..., Cost]) -> Scaling:
    return Scaling(job, label.format(*sizes), list(map(measure, sizes)))


def _prepare(folder: Path) -> None:
    """For each size, the files `{size}.npz` of operators, its report, model and export, a map
    and a blurred controller."""
    for size in SLOTS:
        np.savez(operators := folder / f"{size}.npz", puzzles.leaky(puzzles.swaps(size)))
        (report := symverify.verify(operators, f"S{size}")).save(folder / f"{size}.json")
        symverify.export(report, folder / f"{size}-exact.safetensors")
        symverify.save_model(symverify.train(f"S{size}").model, folder / f"{size}.safetensors")
        np.save(folder / f"{size}-map.npy", 1 + np.eye(size))
        blurred = 2.5 * np.log(np.e * puzzles.leaky(puzzles.swaps(size)) + 1)
        weights = torch.tensor(blurred.reshape(size - 1, -1).T.copy(), dtype=torch.float32)
        torch.save(
            {"weight": weights + math.log(size) * weights / 3}, folder / f"{size}-blurred.pt"
        )
        (folder / f"{size}.py").write_text(EMITTER.format(slots=size))


def _policy(folder: Path, count: int) -> Path:
    for index in range(count):
        np.save(folder / f"run{index}.npy", puzzles.leaky(puzzles.swaps(4), index))
    (policy := folder / "symverify.toml").write_text('checkpoints = "run*"\npresentation = "S4"\n')
    return policy


@cache
def _gru(width: int) -> torch.nn.Module:
    return trained("GRU", "Z3", width, seed=2_000 + width)


def _gru_arguments(folder: Path, width: int) -> tuple[object, ...]:
    torch.save(_gru(width).state_dict(), weights := folder / "gru.pt")
    (machine := folder / "machine.json").write_text(json.dumps(MACHINES["Z3"]))
    model = f"{Path(__file__).with_name('taggers.py')}:Tagger('GRU', 2, {width}, 3)"
    return weights, "--model", model, "--as", "recurrent", "--machine", machine


def _sum(terms: int) -> str:
    return "+".join(f"{n}*1.5/7" for n in range(1, terms + 1))


def commands(folder: Path) -> Iterator[Scaling]:
    _prepare(folder)
    lines = {
        "`train`": "train S{n} -o {at}-new.safetensors",
        "`verify`": "verify {at}.npz -p S{n} --report {at}-new.json",
        "`verify`, a trained model": "verify {at}.safetensors -p S{n}",
        "`verify --report .html`": "verify {at}.npz -p S{n} --report {at}.html",
        "`check`": "check {at}.json --operators {at}.npz",
        "`derive`": "derive {at}.npz (1,{n})",
        "`present`": "present {at}.npz",
        "`cayley --schreier -o .svg`": "cayley {at}.npz --schreier -o {at}.svg",
        "`export`": "export {at}.npz -o {at}-new.safetensors",
        "`repair`, a controller": "repair {at}-blurred.pt --controller mlp -p S{n} -o {at}-new.pt",
        "`equivariance`": "equivariance {at}-map.npy {at}.npz",
        "`conserve`": "conserve --model {at}.py:Model --input 1,{n} --input 1,2",
    }
    for job, line in lines.items():
        words = ([w.format(n=n, at=folder / str(n)) for w in line.split()] for n in SLOTS)
        yield Scaling(job, "4, 10, 100 slots", [command(*arguments) for arguments in words])

    def mixers(count: int) -> Cost:
        np.save(
            path := folder / "mixers.npy", symverify.Sinkhorn()(torch.rand(count, 4, 4)).numpy()
        )
        return command("verify", path, "--as", "doubly-stochastic", "--depth", 60)

    def recurrent(name: str) -> Cost:
        file = DATA / f"rnn-{name.lower()}.npz"
        return command("verify", file, "--as", "recurrent", "-p", name, "--depth", 40)

    def pancakes(count: int) -> Cost:
        (path := folder / "pancakes.json").write_text(json.dumps(puzzles.pancakes(count)))
        return command("cayley", path)

    def dense(name: str, dimensions: int) -> Cost:
        np.save(path := folder / "dense.npy", matrices.dihedral(dimensions))
        output = ("-o", folder / "dense-new.npy") if name == "repair" else ()
        return command(name, path, "--as", "matrix", "-p", D12, *output)

    def tagger(width: int) -> Cost:
        return launch("verify", *_gru_arguments(folder, width))[1]

    def repaired_tagger(width: int) -> Cost:
        return command("repair", *_gru_arguments(folder, width), "-o", folder / "gru-new.pt")

    def encoder(tokens: int) -> Cost:
        asked = "--group", "Sn", "--acts", "items(1) -> items(1)", "--input", f"1,{tokens},64"
        return command("equivariance", "--model", ENCODER, *asked)

    three = "{:,}, {:,}, {:,} "
    yield _sized("`verify`, mixers", three + "matrices", (100, 10_000, 100_000), mixers)
    yield _sized("`verify`, recurrent to depth 40", "{}, {}, {}", ("S3", "S4", "A5"), recurrent)
    for name in ("verify", "repair"):
        yield _sized(
            f"`{name} --as matrix`", three + "dimensions", DIMENSIONS, partial(dense, name)
        )
    yield _sized("`verify`, a GRU on Z3", three + "units", WIDTHS, tagger)
    yield _sized("`repair`, that GRU", three + "units", WIDTHS, repaired_tagger)
    yield _sized("`equivariance`, an encoder layer", three + "tokens", TOKENS, encoder)
    yield _sized("`cayley`", three + "pancakes", (4, 11, 12), pancakes)
    yield _sized(
        "`audit`", three + "files", (10, 100, 1_000), lambda n: command("audit", _policy(folder, n))
    )
    yield _sized("`calc`", three + "terms", (1, 100, 1_000), lambda n: command("calc", _sum(n)))
    yield Scaling("`demo`", "", [command("demo", "-o", folder / "demo")])
    for name in ("laws", "list"):
        yield Scaling(f"`{name}`", "", [command(name)])


def _calls(folder: Path) -> dict[str, Callable[[int], Callable[[], object]]]:
    """For each job on the files of one size, what makes its call."""

    def file(n: int, ending: str = ".npz") -> Path:
        return folder / f"{n}{ending}"

    def conservation(n: int) -> Callable[[], object]:
        inputs = torch.ones(1, n), torch.ones(1, 2)
        return partial(symverify.prove_conservation, symverify.OperatorModel("ab", n), inputs)

    def saving(n: int) -> Callable[[], object]:
        model = symverify.load_model(file(n, ".safetensors"))
        return partial(symverify.save_model, model, file(n, "-new.safetensors"))

    def loss(n: int) -> Callable[[], object]:
        own = symverify.PresentationLoss(f"S{n}")
        operators = torch.rand(n - 1, n, n).softmax(1).requires_grad_()
        return lambda: own(operators).backward()

    return {
        "train": lambda n: partial(symverify.train, f"S{n}"),
        "save_model": saving,
        "load_model": lambda n: partial(symverify.load_model, file(n, ".safetensors")),
        "read_presentation": lambda n: partial(
            symverify.read_presentation, str(symverify.read_presentation(f"S{n}"))
        ),
        "verify": lambda n: partial(symverify.verify, file(n), f"S{n}"),
        "assert_proved": lambda n: partial(symverify.assert_proved, file(n), f"S{n}"),
        "is_proved": lambda n: partial(symverify.is_proved, file(n), f"S{n}"),
        "repair": lambda n: partial(
            symverify.repair, file(n, "-blurred.pt"), file(n, "-new.pt"), f"S{n}", controller="mlp"
        ),
        "PresentationLoss": loss,
        "load_report": lambda n: partial(symverify.load_report, file(n, ".json")),
        "Report.save": lambda n: partial(
            symverify.load_report(file(n, ".json")).save, file(n, ".html")
        ),
        "group_order": lambda n: partial(symverify.group_order, file(n)),
        "is_member": lambda n: partial(symverify.is_member, file(n), f"(1,{n})"),
        "derive": lambda n: partial(symverify.derive, file(n), f"(1,{n})"),
        "present": lambda n: partial(symverify.present, file(n)),
        "export": lambda n: partial(symverify.export, file(n), file(n, "-new.safetensors")),
        "load_executor": lambda n: partial(symverify.load_executor, file(n, "-exact.safetensors")),
        "prove_equivariance": lambda n: partial(
            symverify.prove_equivariance, file(n, "-map.npy"), file(n)
        ),
        "prove_conservation": conservation,
    }


def functions(folder: Path) -> Iterator[Scaling]:
    _prepare(folder)

    def intervals(n: int) -> Callable[[], object]:
        operations = (lambda i, j: (i + j) % n), (lambda s, t: (t - s) % n)
        return partial(symverify.prove_interval_system, range(n), range(n), *operations)

    def graph(n: int) -> Callable[[], object]:
        cycle = symverify.cayley(puzzles.dihedral(n // 2)).graph
        return partial(symverify.save_graph, cycle, folder / "graph.graphml")

    def tagger(states: int) -> Callable[[], object]:
        machine = counter(states)
        moves = np.eye(states)[:, np.array(machine["next"]).T].transpose(1, 0, 2)
        arrays = {"transitions": moves, "start": np.eye(states)[0], "readout": np.eye(states)}
        report = symverify.verify(arrays, kind="recurrent", machine=machine, depth=4, max_seconds=2)
        symverify.export(report, path := folder / "tagger.safetensors")
        return partial(symverify.load_tagger, path)

    def on_gru(call: Callable[..., object], **options: object) -> tuple[object, ...]:
        return "units", WIDTHS, lambda n: partial(call, _gru(n), machine=MACHINES["Z3"], **options)

    jobs = {name: ("slots", SLOTS, call) for name, call in _calls(folder).items()}
    jobs |= {
        'verify(kind="matrix")': (
            "dimensions",
            DIMENSIONS,
            lambda n: partial(symverify.verify, matrices.dihedral(n), D12, kind="matrix"),
        ),
        "failing_words": on_gru(symverify.failing_words),
        'is_proved(kind="recurrent")': on_gru(symverify.is_proved, kind="recurrent"),
        "load_tagger": ("states", (2, 6, 12), tagger),
        "cayley": (
            "pancakes",
            (4, 10, 11),
            lambda n: lambda: symverify.cayley(puzzles.pancakes(n)).growth,
        ),
        "save_graph": ("nodes", (6, 100, 1_000), graph),
        "audit": (
            "files",
            (10, 100, 1_000),
            lambda n: partial(symverify.audit, _policy(folder, n)),
        ),
        "train_flow": (
            "steps",
            (100, 1_000, 10_000),
            lambda n: partial(symverify.train_flow, steps=n),
        ),
        "create_unified_model": (
            "terms",
            (1, 100, 1_000),
            lambda n: partial(symverify.create_unified_model().compute, _sum(n)),
        ),
        "prove_embedding_laws": (
            "dimensions",
            (4, 256, 2_560),
            lambda n: partial(symverify.prove_embedding_laws, n),
        ),
        "prove_interval_system": ("points", (12, 100, 1_000), intervals),
    }
    public = {name for name in symverify.__all__ if name[0].islower()}
    assert public <= jobs.keys(), f"not timed: {public - jobs.keys()}"
    for name, (unit, sizes, call) in jobs.items():
        label = f"{', '.join(f'{size:,}' for size in sizes)} {unit}"
        yield Scaling(f"`{name}`", label, [timed(call(size))[0] for size in sizes])

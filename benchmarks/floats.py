"""Drift, noisy commands beside Marabou, and the flow model beside two others."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import puzzles
import torch
from harness import DATA, Row, compared, python_peer, timed

import symverify
from symverify.learned.controller import mlp
from symverify.learned.flow import flow_examples

sys.path.append(str(DATA.parent))
import sample_modules
from support import matrices

SCALES = (1e-3, 1, 10, 1e4, 1e9)

MARABOU = """
import numpy as np, torch
from maraboupy import Marabou, MarabouCore as core
stored = [value.double().numpy() for value in torch.load({path!r}).values()]
def query(command, noise, winner, rival):
    problem, count = core.InputQuery(), 3
    problem.setNumberOfVariables(3 + 4 * 128 + 1)
    values = [0, 1, 2]
    for index in values:
        problem.markInputVariable(index, index)
        problem.setLowerBound(index, (index == command) - noise)
        problem.setUpperBound(index, (index == command) + noise)
    last = [part[[winner]] - part[[rival]] for part in stored[4:]]
    for weight, bias in (stored[:2], stored[2:4], last):
        outputs = list(range(count, count + len(bias)))
        for row, offset, output in zip(weight, bias, outputs):
            equation = core.Equation()
            for coefficient, value in zip([*row, -1], [*values, output]):
                equation.addAddend(coefficient, value)
            equation.setScalar(-offset)
            problem.addEquation(equation)
        values = [output + len(bias) for output in outputs]
        count += 2 * len(bias)
        for output, value in zip(outputs, values) if len(bias) > 1 else ():
            core.addReluConstraint(problem, output, value)
            problem.setLowerBound(value, 0)
    problem.markOutputVariable(outputs[0], 0)
    problem.setUpperBound(outputs[0], 0)
    return problem
swaps = [[1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]]
queries = [query(c, {noise}, 4 * swaps[c][j] + j, 4 * i + j)
           for c in range(3) for j in range(4) for i in range(4) if i != swaps[c][j]]
options = Marabou.createOptions(verbosity=0)
"""


def drift(_: Path) -> Iterator[Row]:
    for name in ("s3", "s4"):
        path = DATA / f"{name}.pt"
        cost, report = timed(lambda path=path: symverify.verify(path, controller="mlp"))
        note = f"proved to {report.safe_depth}, broken at {report.drift.run.broken_at}"
        yield Row(f"`verify`: the article's {name.upper()}", cost, note=note)
    model = symverify.train("S4").model
    for depth in (10, 10**9):
        yield compared(
            f"`verify`, depth {depth:,}", lambda d=depth: symverify.verify(model, depth=d)
        )
    for slots, leak in ((30, 1e-5), (10, 1e-6), (30, 1e-6)):
        cost, report = timed(partial(symverify.verify, matrices(puzzles.swaps(slots), leak)))
        note = f"proved to {report.safe_depth:,}, broken at {report.drift.run.broken_at:,}"
        yield Row(f"`verify`: S{slots} with a leak of {leak:g}", cost, note=note)
    for name in ("S3", "S4", "A5"):
        cost, report = timed(
            partial(symverify.verify, DATA / f"rnn-{name.lower()}.npz", kind="recurrent")
        )
        note = f"proved to {report.safe_depth:,}, broken at {len(report.tracking.failing_word):,}"
        yield Row(f"`verify`: recurrent {name}", cost, note=note)


def noise(_: Path) -> Iterator[Row]:
    path = DATA / "s4.pt"
    solve = "all(core.solve(q, options, '')[0] == 'unsat' for q in queries)"
    for radius in (0.1, 0.32):
        peer = python_peer("Marabou", MARABOU.format(path=str(path), noise=radius), solve)

        def prove(radius: float = radius) -> symverify.Report:
            return symverify.verify(path, controller="mlp", command_noise=radius)

        radii = prove().claims_of("robustness")[0].evidence["radii"].values()
        note = ", ".join(f"{found['proved']:.3f} to {found['broken']:.3f}" for found in radii)
        yield compared(
            f"`verify`, noise {radius}", lambda: bool(prove()), peer, note=f"radii {note}"
        )


@dataclass(frozen=True)
class Errors:
    """MSE / scale^2 at each scale, then the largest change of the total / scale."""

    HEADER = ("model", *(f"{scale:g}" for scale in SCALES), "largest change of the total / scale")

    name: str
    model: Callable[..., torch.Tensor]

    def cells(self) -> list[str]:
        errors, change = [], 0.0
        for scale in SCALES:
            state, amount, wanted = flow_examples(10_000, scale, torch.Generator().manual_seed(1))
            result = self.model(state, amount).detach().double()
            errors.append(((result - wanted) / scale).square().mean())
            change = max(change, (result - state).sum(-1).abs().max().item() / scale)
        return [self.name, *(f"{value:.1e}" for value in (*errors, change))]


def flow(_: Path) -> Iterator[Errors]:
    (article := sample_modules.Hydraulic()).load_state_dict(torch.load(DATA / "flow.pt"))
    yield Errors("`Flow`", symverify.train_flow())
    yield Errors("the article's model", article)
    yield Errors("an MLP with a penalty", _penalised())


def _penalised() -> Callable[..., torch.Tensor]:
    random = torch.manual_seed(0)
    net = mlp(3, 64, 64, 2)
    optimiser = torch.optim.AdamW(net.parameters(), lr=1e-3)
    for _ in range(10_000):
        state, amount, wanted = flow_examples(64, 1, random)
        error = net(torch.cat([state, amount], -1)) - wanted
        optimiser.zero_grad()
        (error.square().mean() + error.sum(-1).square().mean()).backward()
        optimiser.step()
    return lambda state, amount: net(torch.cat([state, amount], -1))

"""Proofs about other people's modules, which need the `recipes` extra, and the checks of their reports."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from harness import Row, duration, timed

import symverify
from symverify.budget import Meter
from symverify.checker.recheck import recheck
from symverify.graph.capture.calls import capture

TOKENS = "items(1) -> items(1)"
OVER_TIME = "x_m.sum((0, 2)) == outputs[0].sum((0, 2)) + outputs[1][-1].sum(-1)"


def proved(job: str, prove: Callable[[], symverify.Report]) -> Row:
    cost, report = timed(prove)
    if not report:
        return Row(job, cost, note=report.verdict)
    check, ledger = timed(partial(recheck, report.model_dump()))
    if ledger.status:
        raise AssertionError(f"{job}: {ledger.wrong or ledger.skipped}")
    return Row(job, cost, note=f"proved; checked in {duration(check.seconds)}")


def balances(_: Path) -> Iterator[Row]:
    from hyper_connections.manifold_constrained_hyper_connections import mHC
    from neuralhydrology.modelzoo.mclstm import _MCLSTMCell

    torch.manual_seed(0)
    for cells, steps, mended in ((4, 3, True), (16, 30, True), (64, 50, True), (16, 30, False)):
        cell = _MCLSTMCell(1, 3, cells, SimpleNamespace(initial_forget_bias=-3))
        for gate in (cell.input_gate, cell.redistribution) if mended else ():
            gate.activation = torch.nn.Softmax(dim=-1)
        inputs = torch.rand(steps, 1, 1), torch.rand(steps, 1, 3)
        job = f"MC-LSTM{' with softmax gates' if mended else ''}, {cells} cells, {steps} steps"
        yield proved(job, partial(symverify.prove_conservation, cell, inputs, balance=OVER_TIME))

    def mixing(inputs, outputs):
        return inputs[0].sum(0), outputs[1](torch.zeros_like(outputs[0])).sum(0)

    for logarithmic in (True, False):
        layer, streams = mHC(4, dim=256, log_domain_sinkhorn=logarithmic), torch.randn(4, 16, 256)
        job = f"mHC{' in the log domain' if logarithmic else ''}, 4 streams of 16 by 256"
        yield proved(job, partial(symverify.prove_conservation, layer, streams, balance=mixing))


def symmetries(_: Path) -> Iterator[Row]:
    from egnn_pytorch import EGNN_Network
    from torch_geometric.nn import GATConv

    torch.manual_seed(0)

    def encoder(width: int, heads: int, layers: int) -> torch.nn.Module:
        layer = torch.nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True)
        return torch.nn.TransformerEncoder(layer, layers)

    convolutions = [
        torch.nn.Conv2d(32, 32, 3, padding=1, padding_mode="circular") for _ in range(8)
    ]
    graph = torch.randn(2_000, 64), torch.randint(2_000, (2, 10_000))
    jobs = {
        "encoder, 2 layers of 32 on 12 tokens": (
            encoder(32, 4, 2),
            "Sn",
            torch.randn(2, 12, 32),
            TOKENS,
        ),
        "encoder, 16 layers of 768 on 128 tokens (113M weights)": (
            encoder(768, 12, 16),
            "Sn",
            torch.randn(1, 128, 768),
            TOKENS,
        ),
        "EGNN, 6 layers on 64 points": (
            EGNN_Network(depth=6, dim=64),
            "E(3)",
            (torch.randn(1, 64, 64), torch.randn(1, 64, 3)),
            "fixed, point(2) -> fixed, point(2)",
        ),
        "GAT on 2,000 nodes": (
            GATConv(64, 16, heads=4),
            "Sn",
            graph,
            "items(0), index -> items(0)",
        ),
        "8 circular convolutions on 64 by 64": (
            torch.nn.Sequential(*convolutions),
            "Zn",
            torch.randn(1, 32, 64, 64),
            "items(3) -> items(3)",
        ),
    }
    for job, (module, group, inputs, acts) in jobs.items():
        prove = partial(
            symverify.prove_equivariance, module.eval(), group, inputs=inputs, acts=acts
        )
        row = proved(job, prove)
        examples = inputs if isinstance(inputs, tuple) else (inputs,)
        captured, _ = timed(lambda m=module, x=examples: len(capture(m, x, Meter(), counting=True)))
        yield replace(row, note=f"{row.note}; the capture takes {duration(captured.seconds)}")

"""Proofs about other people's modules, which need the `recipes` extra, and the checks of their reports."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from harness import Row, duration, timed

import symverify
from symverify.checker.recheck import recheck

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

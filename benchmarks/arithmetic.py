"""The embeddings' accuracy and speed, beside fluxem."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import torch
from harness import Row, each, python_peer, timed

import symverify

BATCH, SAMPLES, CALLS = 1_000_000, 10_000, 2_000
FLUXEM = f"""
import fluxem, numpy as np
model = fluxem.create_unified_model()
linear, log = model.linear_encoder, model.log_encoder
a, b = np.random.default_rng(0).uniform(10, 1000, (2, {BATCH}))
def sums():  # it has no batch encoder, so write its float32 vectors directly
    left, right = np.zeros((2, {BATCH}, model.dim), np.float32)
    left[:, 0], right[:, 0] = a / linear.scale, b / linear.scale
    linear.decode_batch(left + right)
def products():
    for x, y in zip(a.tolist(), b.tolist()):
        log.decode(log.multiply(log.encode_number(x), log.encode_number(y)))
"""


def arithmetic(_: Path) -> Iterator[Row]:
    model = symverify.create_unified_model()
    linear = symverify.LinearEmbedding()
    log = symverify.LogEmbedding()
    for text in ("1847*392", "123456+789", "2**16"):
        peer = python_peer(
            "fluxem", FLUXEM, f"[model.compute({text!r}) for _ in range({CALLS})] and None", 5
        )
        yield Row(
            f"`compute`: `{text}`",
            each(partial(model.compute, text), CALLS),
            peer and replace(peer, seconds=peer.seconds / CALLS),
        )

    # Each operation has its ranges, the embeddings' way, and mpmath's.
    wide, large = (-1e5, 1e5), (10, 1000)
    operations = {
        "addition": (
            wide,
            wide,
            lambda a, b: linear.decode(linear.add(linear(a), linear(b))),
            mpmath.fadd,
        ),
        "subtraction": (
            wide,
            wide,
            lambda a, b: linear.decode(linear.subtract(linear(a), linear(b))),
            mpmath.fsub,
        ),
        "multiplication": (
            large,
            large,
            lambda a, b: log.decode(log.multiply(log(a), log(b))),
            mpmath.fmul,
        ),
        "division": (
            (100, 10_000),
            (10, 100),
            lambda a, b: log.decode(log.divide(log(a), log(b))),
            mpmath.fdiv,
        ),
        "powers": ((1, 100), (-5, 5), lambda a, b: log.decode(log.power(log(a), b)), mpmath.power),
        "roots": (
            (1, 1e6),
            (2, 10),
            lambda a, b: log.decode(log.root(log(a), b)),
            lambda a, b: a ** (1 / b),
        ),
    }
    peers = {"addition": "sums()", "multiplication": "products()"}
    mpmath.mp.dps, random = 40, np.random.default_rng(0)
    for name, (first, second, ours, exact) in operations.items():
        peer = (
            python_peer("fluxem", FLUXEM, peers[name], 1 + (name == "addition"))
            if name in peers
            else None
        )
        a, b = (torch.tensor(random.uniform(*ends, BATCH)) for ends in (first, second))
        cost, found = timed(lambda ours=ours, a=a, b=b: ours(a, b))
        rows = zip(*(values[:SAMPLES].tolist() for values in (a, b, found)))
        worst = max(abs(z / exact(mpmath.mpf(x), mpmath.mpf(y)) - 1) for x, y, z in rows)
        yield Row(
            f"{name} of a million, {_range(first)} by {_range(second)}",
            cost,
            peer,
            f"worst relative error {float(worst):.1e}",
        )


def _range(ends: tuple[float, float]) -> str:
    return f"{ends[0]:,.0f} to {ends[1]:,.0f}"

"""Proving conservation on a user's own module."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from symverify.budget import Budget, Meter, Progress
from symverify.errors import InputError, OutOfBudget, listing
from symverify.floats.formats import FORMATS
from symverify.jobs.reports import build_report
from symverify.proofs import construction
from symverify.proofs.smt import Prover
from symverify.reporting.report import Report
from symverify.settings import Dtype, one_of
from symverify.tracing.balance import Applied, Balance, Balanced, call_once, replays, weighted_total
from symverify.tracing.trace import Trace, trace


def prove_conservation(
    module: nn.Module,
    example_inputs: Any,
    *,
    weights: Sequence[float] | None = None,
    balance: Balance | None = None,
    non_negative: bool | Sequence[int] = False,
    rounding: Dtype | None = None,
    max_seconds: float = Budget.seconds,
    progress: Progress | None = None,
) -> Report:
    """Prove that the output's last axis sums to what the first input's did.

    The proof is over the reals, for all weights and all tensors of the examples' shapes, with the
    module in its present mode. A module that maps commands to square operators gets the executor
    after it. `weights` weigh the slots; `balance(inputs, outputs)` may instead return any two
    tensors that should be equal. `non_negative` also proves that no output is negative while the
    first input, or the inputs at the given positions, are not. `rounding` bounds the total's error
    in that format.
    """
    started, title = time.perf_counter(), type(module).__name__
    inputs = (
        tuple(example_inputs) if isinstance(example_inputs, tuple | list) else (example_inputs,)
    )
    if not isinstance(module, nn.Module):
        raise InputError(f"expected a Torch module, not a {title}.")
    if sum(given is not None for given in (weights, balance, rounding)) > 1:
        raise InputError("give at most one of weights, balance and rounding.")
    if rounding is not None:
        one_of(Dtype).checked("--rounding", rounding)
    signed = list(non_negative) if isinstance(non_negative, Sequence) else [0] * non_negative
    if not set(signed) <= set(range(max(len(inputs), 1))):
        raise InputError(f"non_negative lists positions among the {len(inputs)} inputs, from 0.")
    mode = "training" if module.training else "evaluation"
    emitted = call_once(module, inputs)
    if balance is None and _emits_operators(inputs, emitted):
        module = Applied(module)
        inputs = (torch.ones_like(emitted[..., 0]), *inputs)
    balanced = Balanced(module, balance or weighted_total(weights))
    call_once(balanced, inputs)

    prover = Prover(Meter(Budget(max_seconds), progress))
    traced, runs = _observe(balanced, inputs, [], prover.meter)
    kept = "the stated balance" if balance else "the weighted total" if weights else "the total"
    statement = f"for all weights and inputs, {title} keeps {kept}"
    claims = [construction.prove_balance(statement, traced, runs, prover)]
    if rounding:
        claims.append(construction.prove_rounding(traced, claims[0], FORMATS[rounding]))
    if signed:
        observed = _observe(balanced, inputs, signed, prover.meter)
        claims.append(construction.prove_non_negative(*observed, prover))
    if fixed := [repr(leaf) for leaf in tree_leaves(inputs) if not torch.is_tensor(leaf)]:
        proviso = f", while the inputs that are not tensors stay {listing(fixed, len(fixed))}"
        claims = [replace(claim, statement=claim.statement + proviso) for claim in claims]
    shapes = [list(given.shape) if torch.is_tensor(given) else repr(given) for given in inputs]
    settings = {"shapes": shapes, "mode": mode, "non_negative": signed, "dtype": rounding}
    return build_report(prover, started, claims, title=title, subject="module", settings=settings)


def _emits_operators(inputs: tuple[Any, ...], output: Any) -> bool:
    if not torch.is_tensor(output) or output.ndim < 2 or output.shape[-1] != output.shape[-2]:
        return False
    first = inputs[0] if len(inputs) == 1 and torch.is_tensor(inputs[0]) else None
    return not inputs or (first is not None and first.ndim < output.ndim)


def _observe(
    balanced: Balanced, inputs: tuple[Any, ...], signed: list[int], meter: Meter
) -> tuple[Trace | str, list[Any]]:
    """Real runs, and the trace or the reason that there is none."""
    runs: list[Any] = []
    with suppress(OutOfBudget):
        runs.extend(replays(balanced, inputs, signed, meter))
    try:
        return trace(balanced, inputs, signed, meter), runs
    except OutOfBudget as reason:
        return str(reason), runs

"""Training a model on examples."""

import math
import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from symverify.budget import Progress
from symverify.errors import InputError, count, listing
from symverify.learned.estimation import estimate_operator
from symverify.learned.examples import Examples
from symverify.learned.model import OperatorModel
from symverify.learned.optimiser import Adam
from symverify.spelling import option

CONVERGED_LEAK = 1e-6
_STOPPING_LEAK = 1e-11  # so small that float32 absorbs it, and drift is bounded at any depth
_RATE = 0.01
_STEPS_TO_FIT_BLUR = 500


@dataclass(frozen=True)
class Training:
    """A trained model. If it has not converged, `problem` says why."""

    model: OperatorModel
    leak: float
    steps: int
    seconds: float
    problem: str | None

    @property
    def converged(self) -> bool:
        return self.problem is None


def fit(
    examples: Examples,
    *,
    seed: int,
    device: str,
    constraint: str,
    max_steps: int,
    progress: Progress | None,
) -> Training:
    """Estimate each command's operator from the examples, then train the controller to emit it.

    Training on the squared error of next states stalls as the softmax saturates, and locks large
    operators into wrong vertices. A cross-entropy against the estimate does neither.
    """
    started = time.perf_counter()
    names = examples.names
    slots = examples.states.shape[1]
    model = _new_model(examples, seed, device, constraint)
    chosen = (examples.commands == command for command in range(len(names)))
    estimates = [estimate_operator(examples.states[c], examples.next_states[c]) for c in chosen]
    doubts = [f"{name}: {found.doubt}" for name, found in zip(names, estimates) if found.doubt]
    target = torch.tensor(np.array([found.matrix for found in estimates]), dtype=torch.float32)
    target, axis = target.to(device), -1 if constraint == "row" else -2

    optimiser, steps = Adam(list(model.parameters())), 0
    commands = torch.eye(len(names), dtype=torch.float32, device=device)
    with torch.enable_grad():
        while steps < (min(max_steps, _STEPS_TO_FIT_BLUR) if doubts else max_steps) and slots > 1:
            logits = model.controller(commands)
            if doubts:
                loss = -(target * logits.log_softmax(axis)).sum(axis).mean()
            else:
                loss, leak_bound = _log_cross_entropy(logits, target, axis)
                if leak_bound < _STOPPING_LEAK:
                    break
            if progress:
                progress(
                    f"training: step {steps}, "
                    + ("fitting" if doubts else f"leak {leak_bound:.1e}")
                )
            optimiser.step(loss, _RATE / (1 + steps / 50) if doubts else _RATE)
            steps += 1

    with torch.no_grad():
        error = (model.operators() - target.round()).abs()
    leak = max(error.sum(-1).max().item(), error.sum(-2).max().item())
    problem = listing(doubts, 3) or None
    if not doubts and not leak < CONVERGED_LEAK:
        problem = f"the leak is still {leak:.2g} after {count(steps, 'step')}; raise {option('max_steps')}"
    model.about = {"seed": seed, "examples": len(examples.commands), "converged": problem is None}
    return Training(model.eval(), leak, steps, time.perf_counter() - started, problem)


def _new_model(examples: Examples, seed: int, device: str, constraint: str) -> OperatorModel:
    width = max(64, 2 * len(examples.names))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = OperatorModel(examples.names, examples.states.shape[1], (width, width), constraint)
        for name, parameter in model.controller.layers[:-1].named_parameters():
            # Distinct commands start with distinct features, however many there are.
            scale = 1.0 if name.startswith("0.") else math.sqrt(2 / width)
            torch.nn.init.normal_(parameter, std=scale if name.endswith("weight") else 1e-3)
    try:
        torch.zeros(1, device=device).item()
        return model.to(device, torch.float32)
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:160]
        raise InputError(f"cannot train on the device {device!r}: {cause}") from None


def _log_cross_entropy(logits: Tensor, target: Tensor, axis: int) -> tuple[Tensor, float]:
    """The log of each column's odds against its target, pooled, and a bound on the leak.

    Near the target this is the logarithm of the cross-entropy, whose gradient never vanishes.
    """
    gaps = logits - (logits * target).sum(axis, keepdim=True)
    odds = gaps.masked_fill(target > 0, -math.inf).logsumexp(axis)
    pooled = odds.logsumexp(-1)
    return pooled.logsumexp(0), math.exp(min(0.0, pooled.max().item() + math.log(2)))

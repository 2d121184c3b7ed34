"""Changing a network, or stored arrays, until their operators are some exact ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.io.arrays import Floats
from symverify.learned.constraints import constraint_named
from symverify.learned.model import OperatorModel
from symverify.learned.optimiser import Adam
from symverify.models.calling import calling_of
from symverify.operators.holding import Held, writer_of_matrices
from symverify.operators.operator_set import OperatorSet
from symverify.settings import Reading
from symverify.users_code import users_code

# A leak below exp(-28) is lost in float32's rounding of 1 even in a wide row, so it never adds up.
_LOG_ODDS = 28.0
_LOGIT_GAP = 40.0
_MOST_STEPS = 3_000
_FIRST_RATE, _FASTEST_RATE, _GROWTH = 1e-3, 0.3, 1.03
_SOFTENINGS = 40
_FITTING_ROUNDS = 20
_DOING = "sharpening the network"


@contextmanager
def trainable(module: nn.Module) -> Iterator[list[Tensor]]:
    """In evaluation mode and in at least float32, for a while. Gives the weights that may change."""
    modes = [(part, part.training) for part in module.modules()]
    narrow = [
        (x, x.dtype)
        for x in (*module.parameters(), *module.buffers())
        if x.dtype in (torch.float16, torch.bfloat16)
    ]
    weights = [x for x in module.parameters() if x.is_floating_point() or x.is_complex()]
    frozen = [] if any(x.requires_grad for x in weights) else weights
    try:
        for tensor, _ in narrow:
            tensor.data = tensor.data.float()
        for tensor in frozen:
            tensor.requires_grad_()
        module.eval()
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            users_code(f"training {type(module).__name__}"),
        ):
            yield [x for x in weights if x.requires_grad]
    finally:
        for tensor, dtype in narrow:
            tensor.data = tensor.data.to(dtype)
        for tensor in frozen:
            tensor.requires_grad_(False)
        for part, mode in modes:
            part.training = mode


def refit(held: Held, stored: OperatorSet, wanted: Floats, options: Reading, meter: Meter) -> str:
    """Make the operators that `stored` names the `wanted` ones. Says how that was done."""
    if held.module is None:
        names, entries, write = writer_of_matrices(held, options)
        rows = [names.index(name) for name in stored.names]
        if options.logits:
            wanted = entries[rows].real + wanted * (_LOGIT_GAP + np.ptp(entries[rows].real))
        entries[rows] = wanted
        write(entries)
        return "raised the winning logits" if options.logits else "wrote the exact matrices"
    with trainable(held.module) as weights:
        emit = _emitter(held.module, held.examples, stored, options)
        now = emit()
        if not (
            now.requires_grad and np.allclose(now.detach().cpu().numpy(), stored.values, atol=0.02)
        ):
            raise Unsupported("its operators cannot be followed back to its weights.")
        target = torch.tensor(wanted).to(now)
        if _overwrite(weights, now, target):
            return "wrote the exact matrices"
        steps = (_fit if options.in_any_basis else _sharpen)(emit, weights, target, meter)
    return f"trained the network towards the exact operators, in {steps:,} steps"


def _emitter(
    module: nn.Module, examples: tuple[Any, ...] | None, stored: OperatorSet, options: Reading
) -> Callable[[], Tensor]:
    """The operators as `stored` has them, with gradients."""
    rows = list(stored.commands) or slice(None)
    if isinstance(module, OperatorModel):
        return lambda: module.operators()[rows]
    calling, slots = calling_of(module, examples), stored.slots

    def applied() -> Tensor:
        commands = calling.inputs()[calling.command_position]
        inputs = list(calling.inputs(commands.repeat_interleave(slots, 0)))
        state = inputs[1 - calling.command_position]
        state.copy_(
            torch.eye(slots).repeat(len(commands), 1).view(-1, slots, *[1] * (state.ndim - 2))
        )
        found: Tensor = module(*inputs).reshape(len(commands), slots, slots, -1)
        return found[rows, ..., 0].mT

    def emitted() -> Tensor:
        found: Tensor = module(*calling.inputs())
        found = found.movedim(options.axis or 0, 0).reshape(-1, slots, slots)
        if options.logits or (found.min() < 0 and "constraint" in stored.used):
            found = constraint_named(stored.used["constraint"], options.orientation)(found)
        return (found.mT if options.orientation == "row" else found)[rows]

    return applied if calling.state else emitted


@torch.no_grad()
def _overwrite(weights: Sequence[Tensor], now: Tensor, target: Tensor) -> bool:
    """Where one weight is the operators themselves."""
    for weight in weights:
        for turn in (torch.positive, lambda x: x.mT):
            if weight.numel() == now.numel() and torch.equal(weight.flatten(), turn(now).flatten()):
                weight.copy_(turn(target).reshape(weight.shape))
                return True
    return False


def _sharpen(
    emit: Callable[[], Tensor], weights: list[Tensor], target: Tensor, meter: Meter
) -> int:
    """On the logarithm of the leak, whose gradient does not vanish as a softmax saturates."""
    tiny, optimiser = torch.finfo(target.dtype).tiny ** 0.9, Adam(weights)
    for _ in range(_SOFTENINGS):  # an entry that has underflowed has no gradient
        if _has_gradients(emit(), target, weights, tiny):
            break
        for weight in weights:
            weight.detach().mul_(0.8)
    for step in meter.each(range(_MOST_STEPS), _DOING):
        found = emit()
        main, rest = (found * target).sum(-2), (found * (target == 0)).abs()
        odds = (main.clamp(min=0) + tiny).log() - (rest.sum(-2) + tiny).log()
        if odds.min() > _LOG_ODDS and (main == 1).all():
            return step
        loss = (_LOG_ODDS + 1 - odds).relu().mean() + (main - 1).abs().mean()
        loss = (main - 1).abs().mean() if torch.equal(found, found.round()) else loss
        optimiser.step(loss, min(_FIRST_RATE * _GROWTH**step, _FASTEST_RATE) / (1 + step // 300), 1)
    return _MOST_STEPS


def _has_gradients(found: Tensor, target: Tensor, weights: list[Tensor], tiny: float) -> bool:
    """For each entry that should be 1 and is 0. A hard choice passes on the gradient of its softmax."""
    lost = (found * target)[(target != 0) & (found.abs() <= tiny)]
    slopes = (
        torch.autograd.grad(x, weights, retain_graph=True, materialize_grads=True) for x in lost
    )
    return all(any(own.abs().max() > tiny for own in slope) for slope in slopes)


def _fit(emit: Callable[[], Tensor], weights: list[Tensor], target: Tensor, meter: Meter) -> int:
    optimiser, steps = (
        torch.optim.LBFGS(
            weights,
            max_iter=50,
            tolerance_grad=0,
            tolerance_change=0,
            line_search_fn="strong_wolfe",
        ),
        0,
    )

    def loss() -> Tensor:
        nonlocal steps
        steps += 1
        optimiser.zero_grad()
        (found := (emit() - target).abs().square().sum() * 1e6).backward()
        return found

    least = np.inf
    for _ in meter.each(range(_FITTING_ROUNDS), _DOING):
        if not (found := float(optimiser.step(loss).detach())) < least * 0.9:
            break
        least = found
    return steps

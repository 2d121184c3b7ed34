"""Changing a network, or stored arrays, until their operators are some exact ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.budget import Meter
from symverify.errors import Unsupported, count
from symverify.io.arrays import Floats
from symverify.learned.constraints import constraint_named
from symverify.learned.model import OperatorModel
from symverify.learned.optimiser import Adam
from symverify.models.calling import calling_of
from symverify.operators.holding import Held, writer_of_matrices
from symverify.operators.operator_set import OperatorSet
from symverify.settings import Executed, Reading
from symverify.users_code import users_code

# Leaks to aim for in turn, as log odds. The first is lost in float32's rounding of 1, the second is
# even in a wide row, and the third is in float64's. A leak that is lost never adds up.
_LOG_ODDS = (19.0, 28.0, 42.0)
_SPARE_ODDS = 2.0
_SHORT_STEPS, _LONGEST_STEP = 600, 0.03  # of the weights' length
_LOGIT_GAP = 40.0
_HALFWAY = 0.5  # from an entry of one exact operator to that of another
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


def refit(
    held: Held, names: Sequence[str], wanted: Floats, options: Executed, meter: Meter
) -> Iterator[str]:
    """Make the operators of those `names` the `wanted` ones, as gently as may do and then more firmly.

    Says how that was done each time.
    """
    stored, options = held.operators(options), held.reading(options)
    if held.module is None:
        yield _rewrite(held, [stored.names.index(name) for name in names], wanted, options)
        return
    stored, steps = stored.only(list(names)), 0
    emitter = partial(_emitter, held.module, held.examples, stored, options)
    with trainable(held.module):
        now = (emit := emitter())()
        if not np.allclose(now.detach().cpu().numpy(), stored.values, atol=0.02, rtol=0.02):
            raise Unsupported("its operators cannot be followed back to its weights.")
        target = torch.tensor(wanted).to(now)
        is_written = _overwrite(held.arrays(), emit, target)
    if is_written:
        yield "wrote the exact matrices"
        return
    if not now.requires_grad:
        raise Unsupported("no gradient leads from its operators back to its weights.")
    for odds in [0.0] if options.in_any_basis else _odds_for(options, target.dtype):
        with trainable(held.module) as weights:
            if options.in_any_basis:
                steps += _fit(emitter(), weights, target, meter)
            else:
                steps += _sharpen(emit := emitter(), weights, target, odds, meter)
                if not (emit() - target).abs().max() < _HALFWAY:
                    continue  # other exact operators could be proved in place of these
        yield f"trained the network towards the exact operators, in {count(steps, 'step')}"


def _odds_for(options: Executed, dtype: torch.dtype) -> list[float]:
    """Each command may add twice its leak to the error."""
    lasting = _LOG_ODDS[-1:] if dtype == torch.float64 else _LOG_ODDS
    tolerance = getattr(options, "tolerance", 0)
    if not (options.depth and tolerance):
        return list(lasting)
    enough = math.log(2 * options.depth / tolerance) + _SPARE_ODDS
    return [enough, *lasting] if enough < lasting[0] else list(lasting)


def _rewrite(held: Held, rows: list[int], wanted: Floats, options: Reading) -> str:
    entries, write = writer_of_matrices(held, options)
    if options.logits:
        logits = entries[rows].real
        wanted = np.where(wanted != 0, logits[np.isfinite(logits)].max() + _LOGIT_GAP, logits)
    entries[rows] = wanted
    write(entries)
    return "raised the winning logits" if options.logits else "wrote the exact matrices"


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
def _overwrite(tensors: Sequence[Tensor], emit: Callable[[], Tensor], target: Tensor) -> bool:
    """Where the module holds each operator as it is, or transposed. Otherwise nothing changes."""
    now, size = emit().clone(), target[0].numel()
    holders = [x for x in tensors if x.numel() % size == 0 and x.is_contiguous()]
    kept = [x.clone() for x in holders]
    for is_turned in (False, True):
        free = [own for x in holders for own in x.view(-1, *target.shape[1:])]
        free = [own.mT for own in free] if is_turned else free
        for old, new in zip(now, target):
            place = next((n for n, own in enumerate(free) if torch.equal(own.to(old), old)), None)
            if place is None:
                break
            free.pop(place).copy_(new)
        if torch.equal(emit(), target):
            return True
        for tensor, values in zip(holders, kept):
            tensor.copy_(values)
    return False


def _shortfall(found: Tensor, target: Tensor, odds: float) -> Tensor | None:
    """A loss, unless every column has those log `odds`.

    It is on the logarithm of the leak, whose gradient does not vanish as a softmax saturates.
    """
    tiny = _tiny(target)
    main, rest = (found * target).sum(-2), (found * (target == 0)).abs().sum(-2)
    reached = (main.clamp(min=0) + tiny).log() - (rest + tiny).log()
    if reached.min() > odds and (main - 1).abs().max() <= math.exp(-odds) * 2:
        return None
    if torch.equal(found, found.round()):
        return (main - 1).abs().mean()
    return (odds + 1 - reached).relu().mean() + (main - 1).abs().mean()


def _tiny(like: Tensor) -> float:
    return float(torch.finfo(like.dtype).tiny ** 0.9)


def _sharpen(
    emit: Callable[[], Tensor], weights: list[Tensor], target: Tensor, odds: float, meter: Meter
) -> int:
    """Straight down the gradient, which moves the weights least, and with Adam if that stalls."""
    for _ in meter.each(
        range(_SOFTENINGS), _DOING
    ):  # an entry that has underflowed has no gradient
        if _has_gradients(emit(), target, weights, _tiny(target)):
            break
        for weight in weights:
            weight.detach().mul_(0.8)
    optimiser = Adam(weights)
    for step in meter.each(range(_MOST_STEPS), _DOING):
        if (loss := _shortfall(emit(), target, odds)) is None:
            return step
        if (late := step - _SHORT_STEPS) < 0:
            _descend(loss, weights)
        else:
            rate = min(_FIRST_RATE * _GROWTH**late, _FASTEST_RATE) / (1 + late // 300)
            optimiser.step(loss, rate, 1)
    return _MOST_STEPS


def _descend(loss: Tensor, weights: list[Tensor]) -> None:
    """Polyak's step: the shortest that would end the loss if it were linear, up to a limit."""
    slopes = [
        x.nan_to_num(0, 0, 0) for x in torch.autograd.grad(loss, weights, materialize_grads=True)
    ]
    with torch.no_grad():
        steepness, size = (
            math.hypot(*(float(x.double().norm()) for x in own)) for own in (slopes, weights)
        )
        for weight, slope in zip(weights, slopes) if steepness else ():
            length = min(float(loss) / steepness, _LONGEST_STEP * max(size, 1))
            weight.sub_(slope.double() / steepness * length)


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
    optimiser.zero_grad()
    return steps

"""A module with the balance that it should keep, and the search for inputs that upset it."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from symverify.budget import Meter
from symverify.errors import InputError
from symverify.learned.executor import Executor
from symverify.users_code import users_code

Balance = Callable[[tuple[Any, ...], Any], tuple[Tensor, Tensor]]

_TRIALS = 48
_SCALES = (1.0, 10.0, 1e-3, 1e3, 1e6, 1e9)


class Balanced(nn.Module):
    """Returns the two sides of the balance, then the module's floating outputs."""

    def __init__(self, module: nn.Module, balance: Balance) -> None:
        super().__init__()
        self.module, self.balance = module, balance

    def forward(self, *inputs: Any) -> tuple[Tensor, ...]:
        outputs = self.module(*_each_tensor(torch.clone, inputs))
        before, after = self.balance(inputs, outputs)
        if before.shape != after.shape or not before.numel():
            raise InputError(
                f"the balance has shape {tuple(before.shape)} before and {tuple(after.shape)} after. "
                "Put the state first among the inputs, or state your own balance."
            )
        return before, after, *(x for x in tree_leaves(outputs) if _floating(x))


class Applied(nn.Module):
    """A controller that emits operators, followed by the executor."""

    def __init__(self, controller: nn.Module) -> None:
        super().__init__()
        self.controller, self.executor = controller, Executor()

    def forward(self, state: Tensor, *command: Any) -> Tensor:
        return self.executor(self.controller(*command), state)


def weighted_total(weights: Sequence[float] | None) -> Balance:
    """The first input's total along its last axis, against the first output's."""

    def total(values: Any) -> Tensor:
        first = tree_leaves(values)[0]
        if weights is not None:  # in float64, so that the claim is about these very weights
            first = first.double() * torch.tensor(weights, dtype=torch.float64, device=first.device)
        return first.sum(-1)

    return lambda inputs, outputs: (total(inputs), total(outputs))


def _floating(value: Any) -> bool:
    return torch.is_tensor(value) and value.is_floating_point()


def _each_tensor(function: Callable[[Tensor], Tensor], values: Any) -> Any:
    return tree_map(lambda value: function(value) if _floating(value) else value, values)


@dataclass(frozen=True)
class Replay:
    """One run of the real module. `weights_seed` is None if it had its own weights."""

    inputs: list[Any]
    weights_seed: int | None
    before: float
    after: float
    imbalance: float
    least: float


def replays(
    balanced: Balanced, inputs: tuple[Any, ...], non_negative: Sequence[int], meter: Meter
) -> Iterator[Replay]:
    """Run a copy of the module, in float64 if it allows: as given, on zeros, then at random."""
    with users_code("copying the module"):
        module, widen = copy.deepcopy(balanced).double(), Tensor.double
    try:
        _call(module, _each_tensor(widen, inputs), 0)
    except InputError:
        module, widen = copy.deepcopy(balanced), Tensor.clone
    for trial in range(_TRIALS):
        meter.tick("replaying the module")
        random = torch.Generator().manual_seed(trial)
        seed = trial if trial >= _TRIALS // 2 else None
        if seed is not None:
            for weight in module.parameters():
                spread = 2 / math.sqrt(weight.shape[-1] if weight.ndim > 1 else 1)
                weight.data = (spread * torch.randn(weight.shape, generator=random)).to(weight)

        def drawn(like: Tensor, trial: int = trial, random: Any = random) -> Tensor:
            scale = _SCALES[trial // 2 % len(_SCALES)] * (trial != 1)
            values = scale * torch.randn(like.shape, generator=random)
            return like if trial == 0 else (values if trial % 2 else values.abs()).to(like)

        given = _each_tensor(drawn, _each_tensor(widen, inputs))
        given = [
            _each_tensor(torch.abs, x) if i in non_negative else x for i, x in enumerate(given)
        ]
        try:
            before, after, *outputs = _call(module, given, trial)
        except InputError:
            continue
        if trial > 1 and not all(x.isfinite().all() for x in (before, after, *outputs)):
            continue  # overflow, which a claim over the reals is not about
        size = sum(x.abs().sum().item() for x in (*outputs, before, after)) / before.numel() or 1.0
        noise = 1e-5 if before.dtype == torch.float64 else 1e3 * torch.finfo(before.dtype).eps
        gaps = (after - before).abs().nan_to_num(math.inf).flatten()
        place, least = gaps.argmax(), min(x.min().item() for x in outputs)
        yield Replay(
            [x.tolist() if torch.is_tensor(x) else repr(x) for x in tree_leaves(given)],
            seed,
            before.flatten()[place].item(),
            after.flatten()[place].item(),
            0.0 if gaps[place] <= noise * size else gaps[place].item(),
            least if least < -noise * size else 0.0,
        )


def _call(module: nn.Module, inputs: Any, seed: int) -> Any:
    with users_code("calling the module"), torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return module(*inputs)


def call_once(module: nn.Module, inputs: tuple[Any, ...]) -> Any:
    """The module's output, leaving it and its inputs untouched."""
    with users_code("copying the module"):
        return _call(copy.deepcopy(module), _each_tensor(torch.clone, inputs), 0)

"""Calling a module for real, and leaving no trace of it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from symverify.graph.capture.python_calls import following_globals
from symverify.graph.capture.snapshot import Snapshot, snapshot_of
from symverify.graph.capture.trees import map_tensors
from symverify.users_code import TURN, users_code


@contextmanager
def isolated() -> Iterator[None]:
    """One thread at a time, with Torch's generators put back afterwards, and nothing compiled.

    Autocast keeps no copies of the weights, which later calls would take for constants.
    """
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with TURN, ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=devices))
        stack.enter_context(torch.inference_mode(False))
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


@contextmanager
def preserved(module: nn.Module, inputs: tuple[Any, ...]) -> Iterator[Snapshot]:
    """Put `module` back afterwards, as far as it can be seen into.

    So are the globals of any code that is `running` with this snapshot.
    """
    snapshot = snapshot_of(module, inputs, tolerant=True)
    try:
        yield snapshot
    finally:
        snapshot.restore()


@contextmanager
def running(snapshot: Snapshot, doing: str) -> Iterator[None]:
    """Run a user's code, adding the globals that it names to `snapshot`."""
    with users_code(doing), following_globals(snapshot):
        yield


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put `module` in evaluation mode for a while. Then undo that, and all that its `train` did."""
    with TURN, preserved(module, ()) as snapshot:
        with running(snapshot, f"putting {type(module).__name__} in evaluation mode"):
            module.eval()
        yield


def mode_of(module: nn.Module) -> str:
    """Each part has a mode of its own, and a new wrapper is in training mode whatever it holds."""
    modes = {"training" if part.training else "evaluation" for part in module.modules()}
    return modes.pop() if len(modes) == 1 else "mixed training and evaluation"


def call(module: nn.Module, inputs: tuple[Any, ...]) -> Any:
    """One real call with no gradients, which changes neither the module nor the inputs."""
    with isolated(), torch.no_grad(), preserved(module, inputs) as snapshot:
        return call_within(snapshot, module, inputs)


def call_within(snapshot: Snapshot, module: nn.Module, inputs: tuple[Any, ...]) -> Any:
    """One real call of a module that is `preserved`."""
    given = fresh(inputs)
    with running(snapshot, f"calling {type(module).__name__}"):
        returned = module(*given)
    return map_tensors(_copy, returned)


def fresh(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """`inputs` with a copy of each tensor, so that a call changes none of the caller's."""
    copied: tuple[Any, ...] = map_tensors(_copy, inputs)
    return copied


def _copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone()

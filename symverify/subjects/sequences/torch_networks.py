"""A user's module as a network: what it takes, what it gives, and whether it is causal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify import limits
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import InputError, Unsupported, count
from symverify.graph.capture.origins import is_library, package_of
from symverify.graph.capture.real_calls import call, evaluating, isolated, preserved
from symverify.graph.nodes import dtype_name
from symverify.graph.sequences.step import capture_step
from symverify.graph.sequences.wrappers import Forward, Unrolled, has_forward, has_step
from symverify.io.arrays import Floats
from symverify.numerics.formats import FORMATS, Format
from symverify.spelling import option
from symverify.subjects.sequences.agreement import are_near
from symverify.subjects.sequences.cell import Cell, Constant, Op
from symverify.subjects.sequences.compiling import compile_step
from symverify.subjects.sequences.networks import Network
from symverify.users_code import users_code

_PROBES = (6, 8)  # words, and tokens in each
_CALL_TOKENS = 2**15  # at most, in one batch
_FLOAT_LENGTHS = 1e4  # from here on, a whole float is a mask or the base of a positional code


def format_of_module(module: nn.Module) -> str:
    held = (x.dtype for x in (*module.parameters(), *module.buffers()))
    inexact = (x.to_real() for x in held if x.is_floating_point or x.is_complex)
    name = dtype_name(next(inexact, torch.float32))
    if name not in FORMATS:
        raise InputError(f"its weights are in {name}, which is not supported.")
    return name


@contextmanager
def deployed(module: nn.Module, storage: str) -> Iterator[nn.Module]:
    """In evaluation mode and in that format, for a while."""
    if storage != format_of_module(module):
        if any(x.is_complex() for x in (*module.parameters(), *module.buffers())):
            raise InputError(f"{option('dtype')} cannot convert complex weights. Leave it out.")
        with users_code(f"converting {type(module).__name__} to {storage}"):
            module = deepcopy(module).to(getattr(torch, storage))
    with evaluating(module):
        yield module


@dataclass(frozen=True)
class Probed:
    """`vocabulary` is how many tokens it takes, if there is a limit."""

    module: nn.Module
    form: Format
    run: Callable[[Images], Floats]
    vocabulary: int | None

    @property
    def by_steps(self) -> bool:
        return has_step(self.module)

    def network(self, tokens: int | None) -> tuple[Network, float | None]:
        """Also, if it has only one output, the threshold above which that means the label 1."""
        if tokens is None:
            raise InputError(
                f"it takes any number as a token. Say which there are, with {option('machine')} or {option('names')}."
            )
        if tokens > (self.vocabulary or tokens):
            raise InputError(
                f"there are {count(tokens, 'token')}, and it takes only {self.vocabulary:,}."
            )
        limits.require(tokens, limits.TOKENS, "tokens")
        module, form, device = self.module, self.form, _device_of(self.module)
        words = np.random.default_rng(0).integers(tokens, size=_PROBES)
        seen, threshold = _causal_logits(self.run, words, tokens, form), None
        if seen.shape[-1] == 1:
            threshold = 0.5 if (seen >= 0).all() and (seen <= 1).all() else 0.0

        def cell(meter: Meter) -> Cell:
            step = capture_step(module, device, meter)
            if not are_near(_run(Unrolled(module, by_steps=self.by_steps), words), seen, form):
                raise Unsupported("its forward gives other logits than its step")
            return _with_threshold(compile_step(step, tokens, form, meter), threshold)

        def logits(words: Images) -> Floats:
            found = self.run(words)
            if threshold is None:
                return found
            return np.concatenate([np.full_like(found, threshold), found], -1)

        numbers = _numbers_named(module, torch.tensor(words, device=device))
        labels = max(2, seen.shape[-1])
        return Network(tokens, labels, form, logits, cell, numbers=numbers), threshold


def probe(module: nn.Module, form: Format) -> Probed:
    run = partial(_run, Forward(module, by_steps=not has_forward(module)))
    run(np.zeros((1, 1), np.intp))
    return Probed(module, form, run, _vocabulary(run, module))


def _device_of(module: nn.Module) -> torch.device:
    return next((x.device for x in module.parameters()), torch.device("cpu"))


def _run(forward: Forward, words: Images) -> Floats:
    parts = []
    for part in np.array_split(words, min(len(words), 1 + words.size // _CALL_TOKENS)):
        found: Tensor = call(forward, (torch.tensor(part, device=_device_of(forward)),))
        if found.ndim != 3 or found.shape[:2] != part.shape:
            raise InputError(
                f"on tokens of shape {list(part.shape)} it gives logits of shape {list(found.shape)}. "
                "A sequence model maps (batch, length) to (batch, length, labels)."
            )
        parts.append(found.cpu().double().numpy())
    return np.concatenate(parts)


def _vocabulary(run: Any, module: nn.Module) -> int | None:
    """By bisection, from the size of an embedding if there is one."""

    def takes(token: int) -> bool:
        with suppress(InputError):
            return run(np.array([[token]])) is not None
        return False

    sizes = (part.num_embeddings for part in module.modules() if isinstance(part, nn.Embedding))
    if _device_of(module).type != "cpu":
        return next(sizes, None)  # an index out of range would spoil the device for the process
    if (guess := next(sizes, None)) and takes(guess - 1) and not takes(guess):
        return guess
    low, high = 0, 2 * limits.TOKENS
    if takes(high):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if takes(middle) else (low, middle)
    return high


def _causal_logits(run: Any, words: Images, tokens: int, form: Format) -> Floats:
    seen: Floats = run(words)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(1)
        if not np.array_equal(run(words), seen, equal_nan=True):
            raise InputError("it gives other outputs in each call, even in evaluation mode.")
    half = words.shape[1] // 2
    changed = np.column_stack([words[:, :half], (words[:, half:] + 1) % tokens])
    if not are_near(run(changed)[:, :half], seen[:, :half], form):
        raise InputError(
            "an output depends on later tokens, so no machine can match it. Is a layer "
            "bidirectional, or attention not masked?"
        )
    if not are_near(run(words[1:]), seen[1:], form):
        raise InputError(
            "an output depends on the other words in the batch. Tokens come as (batch, length): "
            "does a layer need batch_first=True?"
        )
    return seen


def _with_threshold(cell: Cell, threshold: float | None) -> Cell:
    if threshold is None:
        return cell
    level = Op("constant", 1, detail=Constant(np.array([threshold])))
    return replace(cell, logits=[Op("gather", 2, (level, x), slice(0, 2)) for x in cell.logits])


def _numbers_named(module: nn.Module, words: Tensor) -> list[int]:
    """The whole numbers that the user's code names in a call: in its text, attributes and globals."""
    found: set[int] = set()

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and not is_library(package_of(frame)):
            names, given = frame.f_code.co_names, list(frame.f_locals.values())
            for _ in range(2):  # as in `self.config.max_length`
                holders = [getattr(x, "__dict__", x) for x in (*given, frame.f_globals)]
                keys = [*names, *frame.f_code.co_consts]
                given += [x.get(key) for x in holders if type(x) is dict for key in keys]
            found.update(_lengths_among([*frame.f_code.co_consts, *given]))

    forward, before = Forward(module, by_steps=not has_forward(module)), sys.getprofile()
    with isolated(), torch.no_grad(), preserved(module, ()), users_code("calling the model"):
        sys.setprofile(note)
        try:
            forward(words)
        finally:
            sys.setprofile(before if callable(before) else None)
    return sorted(number for number in found if number > _PROBES[1])


def _lengths_among(values: Iterable[Any]) -> Iterator[int]:
    for value in values:
        if (
            type(value) is int
            or issubclass(type(value), np.integer)
            or (type(value) is float and value.is_integer() and abs(value) < _FLOAT_LENGTHS)
        ):
            yield abs(int(value))

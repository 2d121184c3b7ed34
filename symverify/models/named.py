"""A model that a command or a policy names, with its weights and example inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from symverify import limits
from symverify.errors import InputError, blaming
from symverify.io.contents import narrowed
from symverify.io.files import Source
from symverify.models.building import build_model
from symverify.models.inputs import read_input
from symverify.spelling import option
from symverify.users_code import users_code


@dataclass(frozen=True)
class Named:
    """The module in evaluation mode. `used` are the settings that made it, and `sources` its files."""

    module: nn.Module
    examples: tuple[Any, ...] | None
    used: dict[str, Any]
    sources: list[Source]


def load_named(
    model: str | None, checkpoint: Path | None, key: str | None, shapes: Sequence[Sequence[int]]
) -> Named:
    """The examples are the model's own, or else seeded random tensors of the `shapes`."""
    if model is None:
        raise InputError("name the model, as FILE.py:NAME or package.module:NAME.")
    if key and not checkpoint:
        raise InputError(
            f"{option('key')} would have no effect without a checkpoint. Leave it out."
        )
    content, sources = None, []
    if checkpoint:
        with blaming(checkpoint):
            content, read = read_input(checkpoint, with_config=True)
            content, sources = narrowed(content, key) if key else content, list(read)
    built = build_model(model, content)
    module = built.module
    with users_code(f"putting {type(module).__name__} in evaluation mode"):
        module.eval()  # a `train` of the user's may return nothing
    if shapes and built.examples is not None:
        raise InputError(f"{model} gives example inputs, so leave out {option('inputs')}.")
    like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(())).detach()
    for shape in shapes:
        limits.require(math.prod(shape), limits.INPUT_ENTRIES, "entries in an input")
    random = torch.Generator().manual_seed(0)
    drawn = tuple(torch.rand(shape, generator=random).to(like) for shape in shapes)
    return Named(
        module, drawn or built.examples, built.used | ({"key": key} if key else {}), sources
    )

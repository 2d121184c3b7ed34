"""Building the model that a user names, and giving it its weights."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from symverify.errors import InputError, did_you_mean
from symverify.models.arguments import arguments_for, as_json, as_passed, left_out
from symverify.models.importing import imported
from symverify.models.references import Reference, parse_reference
from symverify.models.weights import layout_of, load_weights
from symverify.users_code import TURN, users_code

SEED = 0


@dataclass(frozen=True)
class Built:
    """A user's module, any example inputs that came with it, and the settings that made it."""

    module: nn.Module
    examples: tuple[Any, ...] | None
    used: dict[str, Any]


def build_model(reference: str, checkpoint: Any | None = None) -> Built:
    """Build what `reference` names, with the arguments and weights that `checkpoint` holds.

    To choose among a checkpoint's weights and keep its arguments, pass `narrowed(checkpoint, key)`.
    """
    parsed = parse_reference(reference)
    with TURN, _seeded(), imported(parsed) as source:
        target = _named(source, parsed)
        arguments = arguments_for(target, parsed, checkpoint)
        taken = as_json(arguments.taken)  # before the class can change them
        with users_code(f"calling {parsed.name}"):
            made = target
            if not isinstance(target, nn.Module):
                passed = as_passed(target, arguments.taken)
                made = target(*parsed.positional, **parsed.keywords, **passed)
            module, examples = module_and_examples(made, reference)
            if not parsed.is_file and any(module is value for value in vars(source).values()):
                module = copy.deepcopy(module)  # whoever else imports it keeps their weights
        used = {
            "model": reference,
            "model_arguments": taken,
            "unused_hyper_parameters": left_out(arguments, target, parsed, module),
        }
        if checkpoint is not None:
            with users_code(f"loading the weights into {parsed.name}"):
                load_weights(module, layout := layout_of(module, checkpoint))
            used["weights"] = layout.prefix
    return Built(module, examples, {name: value for name, value in used.items() if value})


def module_and_examples(value: Any, giver: str) -> tuple[nn.Module, tuple[Any, ...] | None]:
    """Take apart `value`, which is a module, or a module and its example inputs."""
    if isinstance(value, nn.Module):
        return value, None
    if isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[0], nn.Module):
        module, examples = value
        if isinstance(examples, torch.Tensor):
            return module, (examples,)
        if isinstance(examples, tuple | list):
            return module, tuple(examples)
        raise InputError(f"example inputs come as a tuple, not a {type(examples).__name__}.")
    raise InputError(
        f"{giver} gives a {type(value).__name__}, not a Torch module, or a module and a "
        "tuple of example inputs."
    )


def _named(source: Any, reference: Reference) -> Any:
    with users_code(f"looking up {reference.name}"):
        for name in reference.name.split("."):
            if not hasattr(source, name):
                hint = did_you_mean(name, dir(source))
                raise InputError(f"{reference.place} does not define {reference.name}.{hint}")
            source = getattr(source, name)
    return source


@contextmanager
def _seeded() -> Iterator[None]:
    """Seed Torch's, NumPy's and Python's generators, and put each back as it was."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            np.random.seed(SEED)
            random.seed(SEED)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)

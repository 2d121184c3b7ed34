"""A copy of the user's input that a repair may change, and what it takes to write that back."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.errors import InputError, blaming
from symverify.io.arrays import as_array
from symverify.io.formats import read_values
from symverify.io.rewriting import Opened, arrays_in, encoded, open_for_changes, with_arrays
from symverify.learned.model import model_from
from symverify.models.building import build_model, module_and_examples
from symverify.models.weights import layout_of, load_weights
from symverify.operators.networks import stack_module
from symverify.operators.read import paths_in, read_operators, under_key
from symverify.operators.stacks import stack_in
from symverify.settings import Reading
from symverify.spelling import option
from symverify.users_code import users_code


@dataclass(frozen=True)
class Held:
    """`content` is arrays in the input's layout. If those are a `module`'s weights, each of the `homes` pairs
    one of its tensors with the array that it is stored in."""

    content: Any
    module: nn.Module | None = None
    examples: tuple[Any, ...] | None = None
    homes: list[tuple[Tensor, Any]] = field(default_factory=list)
    metadata: Mapping[str, str] = field(default_factory=dict)

    @property
    def value(self) -> Any:
        """As `verify` takes it."""
        if self.module is None:
            return self.content
        return self.module if self.examples is None else (self.module, self.examples)

    def stored_in(self, path: Path) -> bytes:
        for tensor, home in self.homes:
            assign(home, tensor.detach().cpu())
        return encoded(self.content, path, self.metadata)

    def loaded_from(self, path: Path) -> Any:
        """A module that was given in Python, with the weights that a file holds."""
        module: Any = deepcopy(self.module)
        load_weights(module, layout_of(module, read_values(path, with_config=False)[0]))
        return replace(self, module=module).value

    def numbers(self) -> Tensor:
        """All that a repair may change, as one vector."""
        arrays = arrays_in(self.content) if self.module is None else self.module.parameters()
        flat = [
            torch.as_tensor(x).detach().cpu().flatten().to(torch.complex128)
            for x in arrays
            if _is_inexact(x)
        ]
        return torch.cat([torch.zeros(0), *flat])


def _is_inexact(array: Any) -> bool:
    if isinstance(array, Tensor):
        return array.is_floating_point() or array.is_complex()
    return array.dtype.kind in "fc"


def assign(home: Any, values: Tensor) -> None:
    if isinstance(home, Tensor):
        home.detach().copy_(values)
    else:
        home[...] = values.numpy()


def hold(source: Any, output: Path | None, options: Reading) -> Held:
    if not (paths := paths_in(source)):
        return _of_value(source, options)
    if paths[1:] or output is None:
        raise InputError("a repair takes one file, and the name of a new one to write.")
    opened = open_for_changes(
        paths[0], output, with_config=bool(options.model or options.controller)
    )
    with blaming(paths[0]):
        return _of_file(opened, options)


def _of_value(source: Any, options: Reading) -> Held:
    first = source[0] if isinstance(source, tuple | list) and source else source
    if not isinstance(first, nn.Module):
        copied = with_arrays(
            source, lambda x: x.detach().clone() if isinstance(x, Tensor) else x.copy()
        )
        return _of_file(Opened(copied, {}, {}), options)
    module, examples = module_and_examples(source, "the input")
    with users_code(f"copying {type(module).__name__}"):
        module = deepcopy(module)
    return Held(module.state_dict(), module, examples)


def _of_file(opened: Opened, options: Reading) -> Held:
    content, held = opened.content, Held(opened.content, metadata=opened.metadata)
    if '"format": "model"' in opened.metadata.get("symverify", ""):
        model = model_from({name: as_array(x) for name, x in content.items()}, opened.metadata)
        return replace(held, module=model, homes=_homes(model, content))
    if not (options.model or options.controller):
        return held
    tree = type(content)(content | opened.beside)
    tree = under_key(tree, options.key, options) if options.key else tree
    if options.model:
        built = build_model(options.model, tree)
        homes = _homes(built.module, layout_of(built.module, tree).values)
        return replace(held, module=built.module, examples=built.examples, homes=homes)
    module, tensors = stack_module(weights := stack_in(tree), options)
    for parameter in module.parameters():  # a bias that the file lacks must stay zero
        parameter.requires_grad_(any(parameter is own for own in tensors.values()))
    return replace(held, module=module, homes=[(tensors[name], weights[name]) for name in weights])


def _homes(module: nn.Module, stored: Mapping[str, Any]) -> list[tuple[Tensor, Any]]:
    own = dict(module.named_parameters(remove_duplicate=False))
    return [(own[name], home) for name, home in stored.items() if name in own]


def writer_of_matrices(
    held: Held, options: Reading
) -> tuple[tuple[str, ...], Any, Callable[[Any], None]]:
    """For arrays that hold the operators themselves: their names, their entries, and how to replace those.

    Each entry is replaced by its own number and read as the operators are, which shows where it goes.
    """
    arrays = [x for x in arrays_in(held.content) if _is_inexact(x)]
    starts = iter(np.cumsum([0, *(np.prod(x.shape, dtype=int) for x in arrays)]))

    def numbered(array: Any) -> Any:
        if not _is_inexact(array):
            return array
        return (
            next(starts)
            + 2
            + np.arange(np.prod(array.shape, dtype=int), dtype=float).reshape(array.shape)
        )

    plain = replace(options, logits=False, constraint=None)
    read = read_operators(with_arrays(held.content, numbered), plain)
    if read.matrices is None or read.dtype != "float64" or read.matrices.min() < 2:
        raise InputError(
            "only arrays of floating-point numbers can be changed in place. symverify export writes "
            f"exact operators, and {option('model')} reads a network."
        )
    places, numbers = torch.tensor(read.matrices.real.astype(np.int64) - 2), held.numbers()

    def write(matrices: Any) -> None:
        numbers[places] = torch.tensor(matrices, dtype=numbers.dtype)
        for array, part in zip(arrays, numbers.split([int(np.prod(x.shape)) for x in arrays])):
            is_complex = array.is_complex() if isinstance(array, Tensor) else np.iscomplexobj(array)
            assign(array, (part if is_complex else part.real).view(array.shape))

    return read.names, numbers[places].numpy(), write

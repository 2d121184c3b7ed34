"""A copy of the user's input that a repair may change, and what it takes to write that back."""

import math
from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from symverify.errors import InputError, blaming
from symverify.io.arrays import as_array
from symverify.io.formats import read_values
from symverify.io.rewriting import (
    Opened,
    Originals,
    arrays_in,
    open_for_changes,
    separated,
    with_arrays,
)
from symverify.learned.model import model_from
from symverify.models.building import build_model, module_and_examples
from symverify.models.weights import layout_of, load_weights
from symverify.operators.networks import stack_module
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators, under_key
from symverify.operators.stacks import stack_in
from symverify.settings import Reading
from symverify.spelling import option
from symverify.users_code import users_code

R = TypeVar("R", bound=Reading)
_FIRST_NUMBER = 2  # past any entry of a matrix that is made from integers or images


@dataclass(frozen=True)
class Held:
    """`contents` are arrays in the layout of each file, or of the one value, in `source`.

    If those are a `module`'s weights, each of the `homes` pairs one of its tensors with the array that
    it is stored in. A module that was given as such has no contents.
    """

    source: Any
    contents: list[Opened]
    module: nn.Module | None = None
    examples: tuple[Any, ...] | None = None
    homes: list[tuple[Tensor, Any]] = field(default_factory=list)

    @property
    def module_as_given(self) -> Any:
        return self.module if self.examples is None else (self.module, self.examples)

    def reading(self, options: R) -> R:
        """The `options` that still apply once the module has been built."""
        if self.module is None or not self.contents:
            return options
        if options.controller and not options.model:
            options = replace(options, controller=None, constraint=None)
        return replace(options, model=None, key=None)

    def operators(self, options: Reading) -> OperatorSet:
        """All of them, in the input's order, before any change."""
        source = self.source if self.module is None else self.module_as_given
        return read_operators(source, self.reading(options))

    def in_layout(self) -> list[Opened]:
        """The `contents` as they are now."""
        if self.module is not None and not self.contents:
            return [Opened(self.module.state_dict(), {}, {})]
        copies = {id(tensor): tensor.detach().clone() for tensor, _ in self.homes}
        for tensor, home in self.homes:
            assign(home, copies[id(tensor)])  # what the module ties stays tied
        return self.contents

    def loaded_from(self, path: Path) -> Any:
        """A module that was given in Python, with the weights that a file holds.

        It starts from the user's own, since a file lacks changes to a buffer that is not persistent.
        """
        module = deepcopy(module_and_examples(self.source, "the input")[0])
        load_weights(module, layout_of(module, read_values(path, with_config=False)[0]))
        return replace(self, module=module).module_as_given

    def arrays(self) -> list[Any]:
        """All that a repair may change."""
        if self.module is None:
            found = arrays_in([own.content for own in self.contents])
        else:
            found = chain(self.module.parameters(), self.module.buffers())
        return list(filter(_is_inexact, found))

    def numbers(self) -> list[Tensor]:
        """A flat copy of each of the `arrays`."""
        return [torch.as_tensor(x).detach().cpu().flatten().clone() for x in self.arrays()]

    def moved_from(self, first: list[Tensor]) -> float:
        """As a fraction of the length of all the weights, or else of the arrays that changed."""
        pairs = [
            (old.to(torch.complex128), new.to(torch.complex128))
            for old, new in zip(first, self.numbers())
            if old.isfinite().all() and (self.module is not None or not torch.equal(old, new))
        ]
        size = math.hypot(*(float(old.norm()) for old, _ in pairs))
        return math.hypot(*(float((new - old).norm()) for old, new in pairs)) / (size or 1)


def _is_inexact(array: Any) -> bool:
    if isinstance(array, Tensor):
        return array.is_floating_point() or array.is_complex()
    return array.dtype.kind in "fc"


def assign(home: Any, values: Tensor) -> None:
    """A tensor gets new memory, since another item, such as an average, may share the old."""
    if isinstance(home, Tensor):
        home.data = values.to(home.device, home.dtype)
    else:
        home[...] = values.cpu().numpy()


def hold(source: Any, originals: Originals | None, options: Reading) -> Held:
    """`originals` are the files that `source` names, if it does."""
    if originals is None:
        return _of_value(source, options)
    opened = []
    for file in originals.files:
        with blaming(file):
            opened.append(open_for_changes(file, originals.config))
    with blaming(originals.files[0]):
        return _with_module(Held(source, opened), options)


def _of_value(source: Any, options: Reading) -> Held:
    first = source[0] if isinstance(source, tuple | list) and source else source
    if not isinstance(first, nn.Module):
        return _with_module(Held(source, [Opened(separated(source), {}, {})]), options)
    module, examples = module_and_examples(source, "the input")
    with users_code(f"copying {type(module).__name__}"):
        return Held(source, [], deepcopy(module), examples)


def _with_module(held: Held, options: Reading) -> Held:
    opened = held.contents[0]
    content = opened.content
    if '"format": "model"' in opened.metadata.get("symverify", ""):
        model = model_from({name: as_array(x) for name, x in content.items()}, opened.metadata)
        return replace(held, module=model, homes=_homes(model, content))
    if not (options.model or options.controller):
        return held
    tree = copy(content)
    tree.update(opened.beside)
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
    own = module.state_dict(keep_vars=True)
    return [(own[name], home) for name, home in stored.items() if isinstance(own.get(name), Tensor)]


def writer_of_matrices(held: Held, options: Reading) -> tuple[Any, Callable[[Any], None]]:
    """For arrays that hold the operators themselves: their entries, and how to replace those.

    Each entry is replaced by its own number and read as the operators are, which shows where it goes.
    """
    arrays, flat = held.arrays(), held.numbers()
    sizes = list(map(len, flat))
    starts = iter(np.cumsum([_FIRST_NUMBER, *sizes]))

    def numbered(array: Any) -> Any:
        if not _is_inexact(array):
            return array
        return next(starts) + np.arange(math.prod(array.shape), dtype=float).reshape(array.shape)

    plain = replace(options, logits=False, constraint=None, names=())
    read = [read_operators(with_arrays(own.content, numbered), plain) for own in held.contents]
    found = [own.matrices for own in read if own.matrices is not None]
    if len(found) < len(read) or any(own.real.min() < _FIRST_NUMBER for own in found):
        raise InputError(
            "only arrays of floating-point numbers can be changed. symverify export writes exact "
            f"operators, and {option('model')} reads a network."
        )
    places = torch.tensor(np.concatenate(found).real.astype(np.int64) - _FIRST_NUMBER)
    numbers = torch.cat([own.to(torch.complex128) for own in flat])

    def write(matrices: Any) -> None:
        numbers[places] = torch.tensor(matrices, dtype=numbers.dtype)
        for array, old, new in zip(arrays, flat, numbers.split(sizes)):
            if not torch.equal(
                values := (new if old.is_complex() else new.real).to(old.dtype), old
            ):
                assign(array, values.contiguous().clone().view(array.shape))

    return numbers[places].numpy(), write

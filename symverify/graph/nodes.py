"""A module's computation as a graph of whole tensors. Nothing in it is changed in place."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor

from symverify.errors import listing
from symverify.graph.capture.trees import leaves

# Nodes that no operation computes. `state` is whatever earlier calls may have left behind.
SOURCES = ("input", "weight", "state", "constant")


@dataclass(frozen=True)
class Line:
    """The innermost line of the user's own code, if there is one, and the submodule's path."""

    file: str = ""
    number: int = 0
    module: str = ""

    def __str__(self) -> str:
        if not self.file:
            return self.module or "the module"
        return f"{self.file}:{self.number}" + (f" in {self.module}" if self.module else "")


@dataclass(frozen=True)
class Ref:
    node: int


@dataclass(frozen=True, eq=False)
class Node:
    """A source with its `value` when captured, or result number `item` of an ATen operation.

    An operation such as `add_.Tensor` stands for the new value of the tensor that it writes.
    The items after an operation's results are the new values of what else it writes.
    `arguments` has every argument by its name in the schema, with a `Ref` for each tensor.
    """

    op: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    arguments: dict[str, Any] = field(default_factory=dict)
    item: int = 0
    random: bool = False
    name: str = ""
    value: Tensor | None = None
    line: Line = Line()

    @property
    def operands(self) -> list[int]:
        return [ref.node for ref in _refs(list(self.arguments.values()))]


@dataclass(frozen=True)
class Provisos:
    """What must also be so for a module's graphs to stand for a call, and what they leave out."""

    held: tuple[str, ...] = ()  # tensors that are no weights, and are taken at their present values
    settings: tuple[str, ...] = ()  # what it asks Torch, whose answers are taken as they are now
    apart: bool = False  # no input may share memory with another, or with what the module keeps
    reuses_output: bool = False  # so that an output may not even be passed back in
    opaque: tuple[str, ...] = ()  # the types of any outputs that are not in the graphs

    def in_words(self, examples: tuple[Any, ...]) -> list[str]:
        found = []
        if fixed := [repr(leaf) for leaf in leaves(examples) if not torch.is_tensor(leaf)]:
            found.append(f"while the inputs that are not tensors stay {listing(fixed, len(fixed))}")
        if self.held:
            values = "keep their present values" if self.held[1:] else "keeps its present value"
            found.append(f"while {listing(self.held)} {values}")
        if self.apart:
            found.append("while no input shares memory with another, or with what the module keeps")
        if self.settings:
            found.append(f"while Torch answers {listing(self.settings)} as it does now")
        return found


@dataclass(frozen=True, eq=False)
class Graph:
    """Each node follows its operands.

    The module computes the nodes before `boundary`. Those after it are a question about the call,
    such as the two sides of a balance, and end in `answers`. `carried` are the values that the
    call leaves for the next, which reads them as `state`. Python saw how many entries each
    of the `masks` selects. `with_gradients` marks a graph that
    only calls with autograd on, or calls after those, compute.
    """

    nodes: tuple[Node, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    answers: tuple[int, ...]
    boundary: int
    carried: tuple[int, ...] = ()
    masks: tuple[int, ...] = ()
    with_gradients: bool = False
    provisos: Provisos = Provisos()

    def beneath(self, roots: tuple[int, ...]) -> list[int]:
        """`roots` and the nodes that they are computed from, in order."""
        needed = set(roots)
        for index in reversed(range(len(self.nodes))):
            if index in needed:
                needed.update(self.nodes[index].operands)
        return sorted(needed)

    def giving(self, outputs: tuple[int, ...]) -> Self:
        """The part that computes `outputs`."""
        return replace(self, outputs=outputs, answers=(), carried=(), masks=()).pruned()

    def pruned(self) -> Self:
        kept = self.beneath(
            (*self.inputs, *self.outputs, *self.answers, *self.carried, *self.masks)
        )
        number = {old: new for new, old in enumerate(kept)}
        nodes = (self.nodes[index] for index in kept)
        return replace(
            self,
            nodes=tuple(
                replace(node, arguments=substituted(node.arguments, lambda n: Ref(number[n])))
                for node in nodes
            ),
            inputs=tuple(number[index] for index in self.inputs),
            outputs=tuple(number[index] for index in self.outputs),
            answers=tuple(number[index] for index in self.answers),
            boundary=sum(index < self.boundary for index in kept),
            carried=tuple(number[index] for index in self.carried),
            masks=tuple(number[index] for index in self.masks),
        )

    def fingerprint(self) -> Hashable:
        """Equal for graphs that compute alike. Only constants keep their values."""
        nodes = (
            (
                repr(replace(node, value=None)),
                raw_bytes(node.value) if node.op == "constant" and node.value is not None else None,
            )
            for node in self.nodes
        )
        ends = self.inputs, self.outputs, self.answers, self.carried, self.masks
        return *ends, self.boundary, *nodes


def substituted(arguments: Any, value_of: Callable[[int], Any]) -> Any:
    """`arguments` with each `Ref` replaced."""
    if isinstance(arguments, Ref):
        return value_of(arguments.node)
    if isinstance(arguments, dict):
        return {name: substituted(value, value_of) for name, value in arguments.items()}
    if isinstance(arguments, list):
        return [substituted(value, value_of) for value in arguments]
    return arguments


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def raw_bytes(tensor: Tensor) -> bytes:
    flat = tensor.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
    return flat.as_strided([len(flat)], [1]).view(torch.uint8).numpy().tobytes()


def _refs(value: Any) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _refs(item)

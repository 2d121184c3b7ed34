"""One node of a graph, with the steps of its arguments."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from symverify.graph.nodes import SOURCES, Node, Ref, substituted
from symverify.graph.run import operation
from symverify.graph.stepping import windows
from symverify.graph.stepping.builder import Builder, NoRule
from symverify.graph.stepping.windows import FILLED, Window

INDEX_FORMATS = (torch.int32, torch.int64)
_SAME_AS = {"square": "pow", "true_divide": "div", "_unsafe_index": "index"}
_ALSO_POINTWISE = frozenset(
    "masked_fill hardtanh hardswish hardsigmoid leaky_relu elu celu softplus mish threshold "
    "softshrink hardshrink _prelu_kernel log_sigmoid_forward floor_divide rsub gelu silu".split()
)


class Call:
    """One node. Indexing it by an argument's name gives that argument's step.

    A `result` that is a window has the node's entries in order, in whatever shape.
    """

    def __init__(self, b: Builder, node: Node, earlier: "list[Call]") -> None:
        self.b, self.node, self._earlier = b, node, earlier
        self.a = {key: value for key, value in node.arguments.items() if key != "out"}
        name = node.op.partition(".")[0].rstrip("_")
        self.name = _SAME_AS.get(name, name)
        self.result: int | Window | None = None
        self._closed: int | None = None

    @property
    def step(self) -> int:
        if isinstance(self.result, int):
            return self.result
        if self.result is None:
            raise NoRule  # it is empty
        if self._closed is None:
            b, now = self.b, self.b.line
            b.line = self.node.line
            self._closed = b.reshape(windows.closed(b, self.result), self.node.shape)
            b.line = now
        return self._closed

    def of(self, ref: Ref) -> "Call":
        return self._earlier[ref.node]

    def __getitem__(self, key: str) -> int:
        value = self.a[key]
        return self.of(value).step if isinstance(value, Ref) else self.b.constant(value)

    def shape(self, key: str = "self") -> tuple[int, ...]:
        return self.of(self.a[key]).node.shape

    def axis(self, key: str = "dim") -> int:
        if not self.shape():
            raise NoRule
        return int(self.a[key] % len(self.shape()))

    def window(self, key: str = "self") -> Window:
        return self.of(self.a[key]).as_window()

    def memory(self) -> Window:
        return self.of(self.a["self"]).in_order()

    def as_window(self) -> Window:
        window = self.in_order()
        return window if window.shape == self.node.shape else Window.on(self.step, self.node.shape)

    def in_order(self) -> Window:
        """Its entries, in the shape that they had before any flattening."""
        if isinstance(self.result, Window):
            return self.result
        node, value = self.node, self.node.value
        if node.op == "constant" and value is not None and (value == value.flatten()[0]).all():
            return Window.on(None, node.shape, FILLED, value.flatten()[0].item())
        return Window.on(self.step, node.shape)

    def indices(self, ref: Ref, size: int) -> int:
        """The step of a tensor of positions. Constant ones are counted from the start."""
        node = self.of(ref).node
        if node.dtype == torch.bool and self.name == "index" and len(node.shape) == 1:
            return self._true_places(ref)
        if node.dtype not in INDEX_FORMATS:
            raise NoRule
        if node.op == "constant" and node.value is not None:
            return self.b.constant(node.value % size)
        return self.of(ref).step

    def _true_places(self, mask: Ref) -> int:
        axis, refs = neighbouring(self.a["indices"])
        if refs[1:]:
            raise NoRule
        shape = [self.node.shape[axis]]
        return self.b.make("opaque", self.of(mask).step, shape=shape, name="nonzero", steady=True)

    def constant_list(self, ref: Ref) -> Tensor | None:
        node = self.of(ref).node
        is_list = node.op == "constant" and len(node.shape) == 1 and node.dtype != torch.uint8
        return node.value.cpu() if is_list and node.value is not None else None

    @property
    def operands(self) -> "list[Call]":
        return [self._earlier[index] for index in replace(self.node, arguments=self.a).operands]

    @property
    def is_pointwise(self) -> bool:
        node = self.node
        if node.op in SOURCES or node.random or node.item or "out" in node.arguments:
            return False
        return torch.Tag.pointwise in operation(node.op).tags or self.name in _ALSO_POINTWISE

    @property
    def is_real(self) -> bool:
        """Whether it computes in real numbers, and not in whole ones or truth values."""
        formats = [operand.node.dtype for operand in self.operands]
        return self.node.dtype.is_floating_point and any(x.is_floating_point for x in formats)

    @property
    def label(self) -> str:
        """Tells this function from every other."""
        formats = [self.node.dtype, *(operand.node.dtype for operand in self.operands)]
        plain = substituted(self.a, lambda _: ...)
        settings = {key: value for key, value in plain.items() if value not in (..., None)}
        tensors = [key for key, value in plain.items() if value is ...]
        return f"{self.node.op} {self.node.item} {tensors} {settings} {formats}".replace(
            "torch.", ""
        )


def neighbouring(indices: Sequence[Ref | None]) -> tuple[int, list[Ref]]:
    refs = [ref for ref in indices if ref is not None]
    axis = indices.index(refs[0])
    if None in indices[axis : axis + len(refs)]:
        raise NoRule
    return axis, refs

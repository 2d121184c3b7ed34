"""A step's graph in primitives, once for each token.

With the token known, whole numbers and whatever only moves exact values are worked out by Torch. What
does not depend on the token is shared. A complex tensor becomes two real ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.lowering import MOVES, RESHAPES, lower_node
from symverify.graph.nodes import SOURCES, Node, Ref, substituted
from symverify.graph.primitives import Builder, Value
from symverify.graph.run import apply
from symverify.graph.sequences.formulas import COMPLEX_RULES, REAL_RULES, Pair, any_power
from symverify.graph.sequences.step import StepGraph

Lowest = Tensor | Value | Pair
# The least and the greatest that each entry can be, of a value that does not depend on the state.
Bounds = Callable[[Value], tuple[Tensor, Tensor]]

_EXACT = MOVES | RESHAPES | frozenset(
    "expand _to_copy copy where masked_fill neg relu abs tril triu diag_embed constant_pad_nd "
    "view_as_real view_as_complex complex conj_physical _conj_physical".split()
)  # fmt: skip
_ON_EACH_PART = MOVES | RESHAPES | frozenset(
    "expand _to_copy copy where add sub rsub neg sum mean cumsum diag_embed "
    "constant_pad_nd scatter_add".split()
)  # fmt: skip
_CHOOSING = {"argmax": 1, "argmin": -1, "max": 1, "min": -1}


@dataclass(frozen=True)
class Tokenwise:
    """Each is flat. `state` is the one source, and `after` and `logits` have a value for each token."""

    state: Value
    start: Value
    after: list[Value]
    logits: list[Value]


def lower_by_token(step: StepGraph, tokens: int, bounds: Bounds, meter: Meter) -> Tokenwise:
    graph, b = step.graph, Builder(exact=False)
    token, *parts = graph.inputs
    state, shared = _state(b, [graph.nodes[part] for part in parts])
    varying, values = {token}, dict[int, Lowest](zip(parts, shared))
    for index, node in enumerate(graph.nodes):
        if varying.intersection(node.operands):
            varying.add(index)
    after, logits, lowering = [], [], _Lowering(b, graph.nodes, values, bounds)
    for number in meter.each(range(tokens), "reading the step"):
        values[token] = torch.tensor([number])
        for index in range(len(graph.nodes)):
            if index not in values or (index in varying and index != token):
                values[index] = lowering.of(graph.nodes[index])
        after.append(lowering.flat(step.after))
        logits.append(lowering.flat([step.logits]))
    return Tokenwise(state, lowering.flat(step.start), after, logits)


def _state(b: Builder, parts: Sequence[Node]) -> tuple[Value, list[Lowest]]:
    size = sum(math.prod(part.shape) * (1 + part.dtype.is_complex) for part in parts)
    whole, start, found = b.make("source", [size], detail="state"), 0, list[Lowest]()
    for part in parts:
        halves = []
        for _ in range(1 + part.dtype.is_complex):
            span = slice(start, start := start + math.prod(part.shape))
            halves.append(b.move(part.shape, [whole], lambda x, span=span: x[span], None))
        found.append(Pair(*halves) if halves[1:] else halves[0])
    return whole, found


class _Lowering:
    def __init__(
        self, b: Builder, nodes: Sequence[Node], values: dict[int, Lowest], bounds: Bounds
    ) -> None:
        self._b, self._nodes, self._values, self._bounds = b, nodes, values, bounds
        self._constants: dict[int, tuple[Tensor, Value | Pair]] = {}

    def flat(self, nodes: Sequence[int]) -> Value:
        found = map(self._primitive, nodes)
        parts = [half for own in found for half in (own if isinstance(own, Pair) else [own])]
        size = sum(part.size for part in parts)
        return self._b.move([size], parts, lambda *_: torch.arange(size), None)

    def _primitive(self, index: int) -> Value | Pair:
        """A weight stays one constant, however many tokens use it."""
        if not isinstance(own := self._values[index], Tensor):
            return own
        if index not in self._constants or self._constants[index][0] is not own:
            halves = (own.real, own.imag) if own.is_complex() else (own,)
            made = [self._b.constant(half) for half in halves]
            self._constants[index] = own, Pair(*made) if made[1:] else made[0]
        return self._constants[index][1]

    def of(self, node: Node) -> Lowest:
        if node.op in SOURCES and node.value is not None:
            return node.value.detach().cpu().contiguous()
        name, b = node.op.partition(".")[0].rstrip("_"), self._b
        is_whole = not (node.dtype.is_floating_point or node.dtype.is_complex)
        if "empty" in name:
            return torch.full(node.shape, 0 if is_whole else math.nan, dtype=node.dtype)
        is_written = name == "scatter" and "value" in node.arguments and len(node.arguments) == 4
        is_known = all(isinstance(self._values[operand], Tensor) for operand in node.operands)
        formats = [node.dtype, *(self._nodes[operand].dtype for operand in node.operands)]
        is_complex = any(form.is_complex for form in formats)
        is_exact = name in _EXACT and not (name == "abs" and is_complex)
        if is_known and (is_whole or is_written or is_exact):
            given = substituted(node.arguments, self._values.__getitem__)
            return apply(node, given | ({"device": None} if "device" in given else {}))
        b.line, b.dtype = node.line, node.dtype.to_real() if node.dtype.is_complex else node.dtype
        a = substituted(node.arguments, self._primitive)
        if name in _CHOOSING and (node.item or name.startswith("arg")):
            return self._chosen(node, a, _CHOOSING[name])
        if not is_complex:
            return self._real(node, a)
        if name in COMPLEX_RULES:
            return COMPLEX_RULES[name](b, a, node, self._real)
        if name in _ON_EACH_PART and node.dtype.is_complex:
            real = replace(node, dtype=node.dtype.to_real())
            return Pair(*(self._real(real, self._part(node, a, half)) for half in range(2)))
        raise Unsupported(f"at {node.line}, there is no rule for {name} on complex numbers")

    def _real(self, node: Node, a: dict[str, Any]) -> Value:
        if (name := node.op.partition(".")[0].rstrip("_")) in REAL_RULES and not node.item:
            return self._b.expand(REAL_RULES[name](self._b, a), node.shape)
        listed = (
            x for value in a.values() for x in (value if isinstance(value, list) else [value])
        )
        operands = [x for x in listed if isinstance(x, Value)]
        found = lower_node(self._b, node, a, operands, tuple(x.dtype for x in operands))
        return any_power(self._b, a) if (name, found.kind) == ("pow", "unknown") else found

    def _part(self, node: Node, a: dict[str, Any], half: int) -> dict[str, Any]:
        """The arguments of a linear operation, for the real or the imaginary `half`."""
        if isinstance(a.get("alpha"), complex):
            raise Unsupported(f"at {node.line}, there is no rule for a complex alpha")

        def part(value: Any) -> Any:
            return (
                list(map(part, value)) if isinstance(value, list) else Pair.of(self._b, value)[half]
            )

        numbers = ("self", "other", "tensors", "src", "weight")
        filling = {"value": (a["value"].real, a["value"].imag)[half]} if "value" in a else {}
        return {key: part(value) if key in numbers else value for key, value in a.items()} | filling

    def _chosen(self, node: Node, a: dict[str, Any], sign: int) -> Tensor:
        """A hard choice is known if no rounding can change it."""
        if not isinstance(node.arguments["self"], Ref) or a.get("dim") is None:
            raise Unsupported(f"at {node.line}, it chooses among all the entries of a tensor")
        low, high = self._bounds(a["self"])
        low, high = (low, high) if sign > 0 else (-high, -low)
        least, places = low.max(a["dim"], keepdim=True)
        if not (high.scatter(a["dim"], places, -math.inf) < least).all():
            raise Unsupported(f"at {node.line}, rounding could change which entry it chooses")
        return places.reshape(node.shape)

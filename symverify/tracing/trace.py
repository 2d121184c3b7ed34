"""Running a module's exported graph on terms instead of numbers."""

import io
import logging
import operator
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx.node import Node, map_arg
from torch.utils._pytree import tree_leaves, tree_map

from symverify.budget import Meter
from symverify.errors import OutOfBudget
from symverify.tracing import operations
from symverify.tracing.operations import Arithmetic, Numbers, Symbolic, Unsupported
from symverify.tracing.terms import ANY, NON_NEGATIVE, UNIT, Range, Terms

INPUT = "an input"
WEIGHT = "a weight"


@dataclass(frozen=True)
class Trace:
    """The terms of each input and output, and every floating format that the graph uses."""

    terms: Terms
    inputs: list[Numbers]
    outputs: list[Numbers]
    dtypes: set[torch.dtype]


def export(module: nn.Module, inputs: Sequence[Any]) -> Any:
    """`module`'s real forward, in Torch's core operations. Raises `OutOfBudget` if it has none."""
    table = torch.export.default_decompositions()
    for kept in (torch.ops.aten.logsumexp.default, torch.ops.aten.softplus.default):
        table.pop(kept, None)
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            distinct = tree_map(lambda x: x.clone() if torch.is_tensor(x) else x, tuple(inputs))
            return torch.export.export(module, distinct).run_decompositions(table)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise OutOfBudget(f"torch.export cannot trace the forward ({cause}).") from None
    finally:
        logging.disable(disabled)


def trace(
    module: nn.Module, inputs: Sequence[Any], non_negative: Sequence[int], meter: Meter
) -> Trace:
    """Parameters and inputs become variables; buffers that the forward leaves alone are constants."""
    program, terms = export(module, inputs), Terms()
    signature, arithmetic = program.graph_signature, Arithmetic(terms)
    specs = {spec.arg.name: spec for spec in signature.input_specs}
    stored = {**program.state_dict, **program.constants}
    changed = {spec.target for spec in signature.output_specs}
    owners = [index for index, given in enumerate(inputs) for _ in tree_leaves(given)]
    values: dict[Node, Any] = {}
    traced_inputs: list[Numbers] = []
    dtypes = set()
    for node in program.graph.nodes:
        meter.tick("tracing the module")
        shaped = [x for x in tree_leaves(node.meta.get("val")) if torch.is_tensor(x)]
        dtypes |= {x.dtype for x in shaped if x.is_floating_point()}
        if node.op == "output":
            results = zip(signature.output_specs, map_arg(node.args[0], values.__getitem__))
            wanted = [value for spec, value in results if spec.kind == OutputKind.USER_OUTPUT]
            try:
                return Trace(terms, traced_inputs, list(map(arithmetic.lift, wanted)), dtypes)
            except Unsupported:
                break
        if node.op != "placeholder":
            values[node] = _apply(node, values, arithmetic, terms)
        elif (spec := specs[node.name]).kind == InputKind.USER_INPUT:
            known = NON_NEGATIVE if owners.pop(0) in non_negative else ANY
            values[node] = _arbitrary(node, terms, INPUT, known) if shaped else node.meta.get("val")
            traced_inputs += [values[node].numbers] if shaped else []
        elif spec.kind == InputKind.PARAMETER or spec.target in changed:
            values[node] = _arbitrary(node, terms, WEIGHT)
        else:
            values[node] = stored[spec.target].detach().cpu()
    raise OutOfBudget("an output's shape depends on the data.")


def _arbitrary(node: Node, terms: Terms, origin: str, known: Range = ANY) -> Any:
    def variables(example: Any) -> Any:
        if not torch.is_tensor(example) or not all(isinstance(n, int) for n in example.shape):
            return None
        within = UNIT if example.dtype == torch.bool else known
        numbers = np.array(terms.variables(example.numel(), origin, within), np.int64)
        return Symbolic(numbers.reshape(example.shape), origin == WEIGHT)

    return tree_map(variables, node.meta.get("val"))


def _apply(node: Node, values: dict[Node, Any], arithmetic: Arithmetic, terms: Terms) -> Any:
    if node.op != "call_function":
        return None
    given: Any = map_arg((node.args, node.kwargs), values.__getitem__)
    arguments, options = given
    if node.target is operator.getitem:
        return arguments[0] and arguments[0][arguments[1]]
    target: Any = node.target
    aten = getattr(target, "namespace", None) == "aten"
    name = target.overloadpacket.__name__ if aten else ""
    try:
        if not aten or any(values[source] is None for source in node.all_input_nodes):
            raise Unsupported
        return _exactly(node, name, tuple(arguments), dict(options), arithmetic)
    except Unsupported as reason:
        origin = str(reason) or name or str(target)
    except (RuntimeError, TypeError, ValueError, IndexError):
        origin = f"an unusual use of {name}"
    known = terms.above_zero(operations.RANGES.get(name, ANY))
    if name == "softplus" and (*arguments, options.get("beta", 1))[1] < 0:
        known = ANY
    return _arbitrary(node, terms, origin, known)


def _exactly(
    node: Node,
    name: str,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    arithmetic: Arithmetic,
) -> Any:
    target: Any = node.target
    results = tree_leaves(node.meta.get("val"))
    if not results or not all(map(torch.is_tensor, results)):
        raise Unsupported
    floating = all(result.is_floating_point() for result in results)
    sources = [source.meta["val"] for source in node.all_input_nodes]
    if any(torch.is_tensor(source) and source.is_complex() for source in sources):
        raise Unsupported
    if name == "full_like":
        return torch.full(results[0].shape, arguments[1], dtype=results[0].dtype)
    if name in operations.CARRIED and floating and results[0].numel():
        numbers = getattr(arithmetic, name)(*arguments, **options).numbers
        return Symbolic(numbers.reshape(results[0].shape))
    symbolic = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, Symbolic)]
    if not symbolic:
        if torch.Tag.nondeterministic_seeded in target.tags or "empty" in name:
            raise Unsupported
        return target(
            *arguments, **(options | {"device": "cpu"} if "device" in options else options)
        )
    if name == "_to_copy" and floating:
        return arguments[0]
    data_only = all(
        source.is_floating_point()
        or (name in operations.INDEXED and not isinstance(value, Symbolic))
        for source, value in _tensor_arguments(node, arguments)
    )
    if not (floating and data_only) or node.target is torch.ops.aten.view.dtype:
        raise Unsupported
    if name in operations.MOVES:
        return arithmetic.move(target, arguments, options)
    if name in operations.ADDITIONS and options.get("alpha", 1) == 1:
        return arithmetic.addition(target, arguments)
    raise Unsupported


def _tensor_arguments(node: Node, arguments: tuple[Any, ...]) -> list[tuple[torch.Tensor, Any]]:
    pairs = zip(tree_leaves(node.args), tree_leaves(arguments))
    return [(source.meta["val"], value) for source, value in pairs if isinstance(source, Node)]

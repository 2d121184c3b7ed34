"""Operators that a network emits: a user's module, bare weights, or a trained model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from symverify.algebra.permutations.images import is_permutation
from symverify.budget import Meter
from symverify.errors import InputError, Unsupported, count, listing
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call, evaluating
from symverify.graph.lowering import lower
from symverify.graph.nodes import Graph
from symverify.graph.primitives import Places, Value, origin
from symverify.graph.products import as_products
from symverify.graph.run import outputs_of
from symverify.graph.stacks import Stack, stack_of
from symverify.io.arrays import as_array
from symverify.learned.constraints import constraint_named
from symverify.learned.controller import Controller
from symverify.learned.exact_executor import ExactExecutor
from symverify.learned.model import OperatorModel, as_tensor
from symverify.models.calling import Calling, calling_of
from symverify.operators.next_states import operators_in
from symverify.operators.operator_set import Network, OperatorSet
from symverify.operators.shapes import interpret
from symverify.operators.steadiness import require_alike, require_rows_apart, steady_graphs
from symverify.settings import Reading
from symverify.spelling import option
from symverify.users_code import users_code


def from_stack(weights: Mapping[str, Any], options: Reading) -> OperatorSet:
    """Take `weights`, in their order, as a Linear/ReLU stack followed by the constraint."""
    constraint = options.constraint or "column"
    found = _from_own(stack_module(weights, options)[0], options)
    return found.using(controller=options.controller, constraint=constraint)


def stack_module(
    weights: Mapping[str, Any], options: Reading
) -> tuple[nn.Sequential, dict[str, Tensor]]:
    """That stack, and its own tensor for each of the `weights`."""
    controller = _controller(weights)
    layers = [name for name in weights if name.endswith("weight")]
    names = (own for name in layers for own in (name, name.removesuffix("weight") + "bias"))
    tensors: dict[str, Tensor] = dict(zip(names, controller.parameters()))
    ending = constraint_named(options.constraint or "column", options.orientation)
    return nn.Sequential(controller, ending), {name: tensors[name] for name in weights}


def from_saved(saved: OperatorModel | ExactExecutor, options: Reading) -> OperatorSet:
    """What was just built from a file of `train`'s or `export`'s, so that nothing has altered it.

    It runs its own operators, so no setting says how they are read.
    """
    names = tuple(map(str, saved.names))
    if isinstance(saved, ExactExecutor):
        return OperatorSet(names, images=saved.sources.argsort(dim=1).numpy())
    found = _from_own(
        nn.Sequential(saved.controller, saved.constraint), replace(options, orientation="column")
    )
    return replace(found, names=names, used={})


def from_module(
    module: nn.Module, examples: tuple[Any, ...] | None, options: Reading
) -> OperatorSet:
    """The operators of `module`, in evaluation mode. `examples` are inputs that it takes."""
    with evaluating(module):
        if isinstance(module, ExactExecutor):
            return _from_executor(module, options)
        calling = _calling(module, examples)
        if (options.controller and not calling.state) or type(module) is Controller:
            found = _from_said_stack(module, calling, options)
        else:
            found = _from_any(module, calling, options)
    if isinstance(module, OperatorModel):
        return replace(found, names=tuple(map(str, module.names)))
    return found


def _from_executor(executor: ExactExecutor, options: Reading) -> OperatorSet:
    """Its graph is one gather, unless a hook or a subclass has altered it."""
    count, slots = executor.sources.shape
    like = torch.zeros((), device=executor.sources.device)
    calling = Calling(torch.arange(count, device=like.device), (slots,), like=like)
    graphs = steady_graphs(executor, calling, options.meter())
    lowered = lower(graphs[0], exact=False)
    (state, _), (output, *more) = lowered.of(graphs[0].inputs), lowered.of(graphs[0].outputs)
    read, places = origin(output)
    if not (graphs[1:] or more) and read is state and output.shape == state.shape:
        sources = places - slots * np.arange(count)[:, None]
        if is_permutation(sources):
            return OperatorSet(executor.names, images=sources.argsort(axis=1))
    return replace(_from_next_states(executor, calling, graphs, options), names=executor.names)


def _calling(module: nn.Module, examples: tuple[Any, ...] | None) -> Calling:
    if examples is None and isinstance(module, OperatorModel):
        weight = next(module.parameters()).detach()
        return Calling(
            torch.eye(len(module.names)).to(weight), (module.controller.slots,), like=weight
        )
    return calling_of(module, examples)


def _from_own(module: nn.Sequential, options: Reading) -> OperatorSet:
    """No code of the user's runs here, so there is nothing to guard against."""
    weight = next(module.parameters())
    calling = Calling(torch.eye(weight.shape[1], dtype=weight.dtype))
    with torch.no_grad(), users_code("running the controller"):
        matrices = module.eval()(*calling.inputs())
    return _with_network(matrices, module, calling, options)


def _from_any(module: nn.Module, calling: Calling, options: Reading) -> OperatorSet:
    may_be_complex = options.in_any_basis and calling.state is None
    graphs = steady_graphs(module, calling, options.meter(), complex_numbers=may_be_complex)
    inputs = calling.inputs()
    if calling.state is not None:
        return _from_next_states(module, calling, graphs, options)
    if len(graphs) > 1:
        require_alike(graphs, list(map(outputs_of, graphs)))
    matrices = call(module, inputs)
    if not isinstance(matrices, Tensor):
        raise InputError(
            f"the module returns a {type(matrices).__name__}, not a tensor of operators."
        )
    if inputs and matrices.ndim != 3:
        raise InputError(
            f"for {count(len(inputs[0]), 'command')} the module returns shape {tuple(matrices.shape)}, "
            "not (commands, slots, slots)."
        )
    require_rows_apart(module, calling, graphs[0], options.meter())
    if options.logits or options.axis is not None:
        return interpret(as_array(matrices, may_be_complex=options.in_any_basis), options)
    return _with_network(matrices, module, calling, options)


def _from_next_states(
    module: nn.Module, calling: Calling, graphs: list[Graph], options: Reading
) -> OperatorSet:
    """Its forward applies the operators itself, so no setting says how they are read."""
    position, meter = 1 - calling.command_position, options.meter()
    shape = calling.inputs()[position].shape
    if any([g.nodes[node].shape for node in g.outputs] != [shape] for g in graphs):
        raise InputError(
            "the forward takes a state, and must return just the next one, of its shape."
        )
    found = [operators_in(graph, graph.inputs[position], meter) for graph in graphs]
    require_alike(graphs, [[matrices] for matrices, _ in found])
    require_rows_apart(module, calling, graphs[0], meter)
    operators = _with_network(found[0][0], module, calling, replace(options, orientation="column"))
    applied = next((line for _, line in found if line), None)
    return replace(operators, applied_at=applied, used={})


def _from_said_stack(module: nn.Module, calling: Calling, options: Reading) -> OperatorSet:
    """Its graph shows whether the constraint is still to come, or is already part of it."""
    constraint, plain = options.constraint or "column", replace(options, logits=False, axis=None)
    try:
        stack = _stack(module, calling, options.meter())
    except Unsupported as reason:
        if options.controller:
            raise InputError(
                f"the module does not compute a Linear/ReLU stack: {reason}. Leave out `controller`."
            ) from None
        stack = Stack([], None, False)  # an altered `Controller` still gives logits
    if stack.axis is None:
        outputs = call(module, calling.inputs())[0].numel()
        square = nn.Unflatten(1, (_slots(outputs),) * 2)
        ending = constraint_named(constraint, options.orientation)
        module = nn.Sequential(module, nn.Flatten(), square, ending)
    elif constraint != ("hard" if stack.hard else stack.axis):
        raise InputError(
            f"the module does not compute a stack with the constraint {constraint!r}. Leave out `controller`."
        )
    found = _from_any(module, calling, plain).using(constraint=constraint)
    return found.using(controller=options.controller) if options.controller else found


def _with_network(
    matrices: Tensor, module: nn.Module, calling: Calling, options: Reading
) -> OperatorSet:
    """`matrices`, and a way to the network behind them, for claims about noisy commands."""
    found = interpret(
        as_array(matrices, may_be_complex=options.in_any_basis),
        replace(options, logits=False, axis=None),
    )
    network = partial(_network, module, calling, options.orientation == "row")
    return replace(found, network=network, commands=tuple(range(len(found.names))))


def _network(module: nn.Module, calling: Calling, transposed: bool, meter: Meter) -> Network:
    with evaluating(module):
        stack = _stack(module, calling, meter)
    if stack.axis != ("row" if transposed else "column"):
        raise Unsupported(
            "it does not end in a softmax or a hard maximum over where each slot goes"
        )
    layers, slots = list(stack.layers), math.isqrt(len(stack.layers[-1][1]))
    if transposed:
        order = np.arange(slots * slots).reshape(slots, slots).T.ravel()
        layers[-1] = layers[-1][0][order], layers[-1][1][order]

    def respond(vector: Any) -> tuple[Any, Any]:
        command = torch.tensor(vector).to(calling.commands)
        inputs = list(calling.inputs(command.expand(slots if calling.state else 1, -1)))
        if calling.state:
            state = inputs[1 - calling.command_position]
            state.copy_(torch.eye(slots).view(slots, slots, *[1] * (state.ndim - 2)))
        with evaluating(module):
            result = call(module, tuple(inputs))
        operator = result.reshape(slots, slots, -1)[..., 0] if calling.state else result[0]
        operator = operator.T if transposed or calling.state else operator
        return command.double().cpu().numpy(), operator.double().cpu().numpy()

    return Network(layers, respond)


def _stack(module: nn.Module, calling: Calling, meter: Meter) -> Stack:
    """The one way in which a network is taken for a stack: its graph, on any commands, is one."""
    if calling.commands is None or not calling.commands.is_floating_point():
        raise Unsupported("it does not take its commands as vectors")
    graphs = capture(module, calling.inputs(), meter, weights_vary=False)
    first, *others = (_stack_in(graph, calling) for graph in graphs)
    if not all(map(first.equals, others)):
        raise Unsupported("its calls do not all compute the same stack")
    return first


def _stack_in(graph: Graph, calling: Calling) -> Stack:
    if len(graph.outputs) != 1:
        raise Unsupported("it does not return one tensor")
    lowered = lower(graph, exact=True)
    inputs, (output,) = lowered.of(graph.inputs), lowered.of(graph.outputs)
    result, places = output, np.arange(output.size).reshape(output.shape)
    if calling.state is not None:
        result, places = _matrices(output, inputs[1 - calling.command_position])
    return stack_of(lowered, result, places, inputs[calling.command_position])


def _matrices(output: Value, state: Value) -> tuple[Value, Places]:
    """The value that multiplies the state, and the place in it of each entry of each operator."""
    found = as_products(output, state) if len(state.shape) == 2 else None
    own = np.arange(state.size).reshape(state.shape[0], 1, -1)
    if (
        found is None
        or found.state_places.shape[2:] != own.shape[2:]
        or (found.state_places != own).any()
    ):
        raise Unsupported(f"at {output.line} it does not multiply the state by one matrix")
    return found.weights, found.weight_places


def _slots(outputs: int) -> int:
    slots = math.isqrt(outputs)
    if slots * slots != outputs or slots < 2:
        raise InputError(
            f"the last layer has {count(outputs, 'output')}, which is no N×N operator."
        )
    return slots


def _controller(weights: Mapping[str, Any]) -> Controller:
    arrays = {name: as_tensor(as_array(value)) for name, value in weights.items()}
    layers: list[Tensor] = []
    for name in [name for name in arrays if name.endswith("weight") and arrays[name].ndim == 2]:
        weight = arrays.pop(name)
        bias = arrays.pop(name.removesuffix("weight") + "bias", weight.new_zeros(len(weight)))
        if bias.shape != weight.shape[:1] or (layers and weight.shape[1] != len(layers[-1])):
            raise InputError(
                f"{name} does not fit the layer before it. Give the class with {option('model')}."
            )
        layers += [weight, bias]
    if arrays or not layers or not all(map(torch.numel, layers)):
        raise InputError(
            f"these are not the weights of a Linear/ReLU stack ({listing(arrays)}). "
            f"Give the class with {option('model')}."
        )
    hidden = [len(bias) for bias in layers[1:-1:2]]
    with torch.device("meta"):
        controller = Controller(layers[0].shape[1], _slots(len(layers[-1])), hidden)
    with users_code("loading the weights"):
        controller.load_state_dict(dict(zip(controller.state_dict(), layers)), assign=True)
    return controller

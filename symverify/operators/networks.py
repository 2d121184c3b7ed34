"""Operators that a network emits: a user's module, bare weights, or a trained model."""

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from symverify.arrays import Array, as_array
from symverify.errors import InputError, listing
from symverify.learned.constraints import CONSTRAINTS, constraint_named
from symverify.learned.controller import Controller
from symverify.learned.exact_executor import ExactExecutor
from symverify.learned.model import OperatorModel, as_tensor
from symverify.operators.operator_set import Network, OperatorSet, default_names
from symverify.operators.shapes import interpret
from symverify.settings import Reading
from symverify.users_code import users_code


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put `module` in evaluation mode for a while, and each part back as it was."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes:
            part.training = mode


def constrained(logits: Array, constraint: str, orientation: str) -> Array:
    if not logits.dtype.startswith(("float", "bfloat")):
        logits = as_array(logits.values.astype("float32"))
    return as_array(constraint_named(constraint, orientation)(as_tensor(logits)))


def from_trained(model: OperatorModel) -> OperatorSet:
    with evaluating(model), torch.no_grad(), users_code("running the controller"):
        matrices = as_array(model.operators())
    linears = [layer for layer in model.controller.layers if isinstance(layer, nn.Linear)]
    layers = tuple((as_array(layer.weight), as_array(layer.bias)) for layer in linears)
    network = Network(layers, model.constraint_name, tuple(range(len(model.names))))
    parts = [model, model.constraint, model.controller, *model.controller.layers]
    stack = [nn.Linear, nn.ReLU] * len(linears)
    expected = [OperatorModel, CONSTRAINTS[model.constraint_name], Controller, *stack[:-1]]
    plain = list(map(type, parts)) == expected and not any(map(_is_altered, parts))
    found = OperatorSet(tuple(map(str, model.names)), matrices.values, dtype=matrices.dtype)
    return replace(found, network=network if plain else None)


def _is_altered(part: nn.Module) -> bool:
    """Whether a hook, or a method set on the instance, may change what its class computes."""
    shared = nn.modules.module
    hooks = part._forward_hooks, part._forward_pre_hooks
    shared_hooks = shared._global_forward_hooks, shared._global_forward_pre_hooks
    return any((*hooks, *shared_hooks)) or bool(vars(part).keys() & {"forward", "operators"})


def as_emitter(module: nn.Module, constraint: str, orientation: str) -> nn.Module:
    """`module`, said to be a Linear/ReLU stack, with whatever it still needs to emit operators.

    Its weights only show whether it ends in logits or operators. Claims are about the module itself.
    """
    model = _stack(module.state_dict(), constraint)
    model.constraint = constraint_named(constraint, orientation)
    (commands,) = commands_for(model)
    with evaluating(module), torch.no_grad(), users_code(f"calling {type(module).__name__}"):
        device = next(module.parameters()).device
        output = module(commands.to(device)).cpu().flatten()
        logits = model.controller(commands)
    slack = 64 * torch.finfo(commands.dtype).eps
    for values, ending in ((model.constraint(logits), []), (logits, [model.constraint])):
        if output.numel() == values.numel() and (
            (output - values.flatten()).abs().max() <= slack * values.abs().max()
        ):
            return nn.Sequential(module, nn.Flatten(), nn.Unflatten(1, logits.shape[1:]), *ending)
    raise InputError(
        "the module does not compute a Linear/ReLU stack of its weights. Leave out `controller`."
    )


def from_controller(controller: Controller, constraint: str, orientation: str) -> OperatorSet:
    with torch.device("meta"):
        model = OperatorModel(default_names(controller.commands), controller.slots, (), constraint)
    model.controller, model.constraint = controller, constraint_named(constraint, orientation)
    return from_trained(model)


def _stack(weights: Mapping[str, Any], constraint: str) -> OperatorModel:
    arrays = {name: as_tensor(as_array(value)) for name, value in weights.items()}
    layers: list[torch.Tensor] = []
    for name in [name for name in arrays if name.endswith("weight") and arrays[name].ndim == 2]:
        weight = arrays.pop(name)
        bias = arrays.pop(name.removesuffix("weight") + "bias", weight.new_zeros(len(weight)))
        if bias.shape != weight.shape[:1] or (layers and weight.shape[1] != len(layers[-1])):
            raise InputError(
                f"{name} does not fit the layer before it. Give the class with --model."
            )
        layers += [weight, bias]
    if arrays or not layers:
        raise InputError(
            f"these are not the weights of a Linear/ReLU stack ({listing(arrays)}). "
            "Give the class with --model."
        )
    slots = math.isqrt(len(layers[-1]))
    if slots * slots != len(layers[-1]) or slots < 2 or not all(map(torch.numel, layers)):
        raise InputError(f"the last layer has {len(layers[-1])} outputs, which is no N×N operator.")
    names = default_names(layers[0].shape[1])
    hidden = [len(bias) for bias in layers[1:-1:2]]
    with torch.device("meta"):
        model = OperatorModel(names, slots, hidden, constraint)
    with users_code("loading the weights"):
        model.load_state_dict(dict(zip(model.state_dict(), layers)), assign=True)
    return model


def emitted(module: nn.Module) -> Array:
    """What `module` returns, in evaluation mode, for a batch of every command."""
    inputs = commands_for(module)
    with evaluating(module), torch.no_grad(), users_code(f"calling {type(module).__name__}"):
        first, second = module(*inputs), module(*inputs)
    if not isinstance(first, torch.Tensor):
        raise InputError(f"the module returns a {type(first).__name__}, not a tensor of operators.")
    if not torch.equal(first.nan_to_num(), second.nan_to_num()):
        raise InputError(
            "the module's output is random even in evaluation mode. Turn its noise off."
        )
    if inputs and first.ndim != 3:
        raise InputError(
            f"for {len(inputs[0])} commands the module returns shape {tuple(first.shape)}, "
            "not (commands, slots, slots)."
        )
    return as_array(first)


def commands_for(module: nn.Module) -> tuple[torch.Tensor, ...]:
    """One-hot rows if the first layer is linear, else command numbers."""
    parameters = inspect.signature(getattr(module, "_orig_mod", module).forward).parameters
    if not parameters:
        return ()
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            return (torch.eye(layer.in_features).to(layer.weight),)
        if isinstance(layer, nn.Embedding):
            return (torch.arange(layer.num_embeddings, device=layer.weight.device),)
    raise InputError(
        "cannot tell what commands the module takes: it has no Linear or Embedding layer. "
        "Pass the matrices that it emits instead."
    )


def respond(network: Network, vector: Any) -> tuple[Any, Any]:
    """`vector` in the network's own format, and the operator that Torch makes of it."""
    layers = [tuple(map(as_tensor, layer)) for layer in network.layers]
    values = given = torch.tensor(vector).to(layers[0][0].dtype)
    for index, (weight, bias) in enumerate(layers):
        values = nn.functional.linear(values.relu() if index else values, weight, bias)
    operator = constraint_named(network.constraint)(values.view(math.isqrt(len(values)), -1))
    return given.double().numpy(), (operator.T if network.transposed else operator).double().numpy()


def from_stack(weights: Mapping[str, Any], options: Reading) -> OperatorSet:
    """Take `weights`, in their order, as a Linear/ReLU stack followed by the constraint."""
    constraint = options.constraint or "column"
    controller = _stack(weights, constraint).controller
    found = _oriented(from_controller(controller, constraint, options.orientation), options)
    return found.using(controller=options.controller, constraint=constraint)


def from_module(
    module: nn.Module, examples: tuple[Any, ...] | None, options: Reading
) -> OperatorSet:
    """The operators of `module`. `examples` are inputs that it takes, if the user gave any."""
    if isinstance(module, ExactExecutor):
        return OperatorSet(module.names, images=module.sources.argsort(dim=1).cpu().numpy())
    if isinstance(module, OperatorModel):
        return _oriented(from_trained(module), options)
    constraint = options.constraint or "column"
    if isinstance(module, Controller):
        found = from_controller(module, constraint, options.orientation)
        return _oriented(found, options).using(constraint=constraint)
    if options.controller:
        module = as_emitter(module, constraint, options.orientation)
        found = from_module(
            module, examples, Reading(kind=options.kind, orientation=options.orientation)
        )
        return found.using(controller=options.controller, constraint=constraint)
    as_emitted = not options.logits and options.axis is None
    return replace(interpret(emitted(module), options), module=module if as_emitted else None)


def _oriented(operators: OperatorSet, options: Reading) -> OperatorSet:
    oriented = interpret(operators.values, Reading(orientation=options.orientation))
    network = operators.network
    network = network and replace(network, transposed=options.orientation == "row")
    return replace(operators, matrices=oriented.matrices, network=network, used=oriented.used)

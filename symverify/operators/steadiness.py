"""Whether a controller gives each command one operator: in every call, mode and batch."""

from contextlib import suppress

import torch
from torch import Tensor, nn

from symverify.budget import Meter
from symverify.errors import InputError, Unsteady, Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.capture.real_calls import call_within, isolated, preserved
from symverify.graph.nodes import Graph
from symverify.graph.run import rerunning
from symverify.models.calling import Calling
from symverify.operators.next_states import mixes

# Another kernel may round an entry otherwise: by a few units of the largest, and by a small share
# of its distance from a whole number, which is what a softmax makes of rounding in its logits.
_ROUNDINGS = 16
_ROUNDINGS_IN_16_BITS = 2
_SHARE_OF_LEAK = 1e-3
_MOST_TRIED_ALONE = 8
_UNSTEADY = "the module has no fixed operators"


def steady_graphs(
    module: nn.Module, calling: Calling, meter: Meter, *, complex_numbers: bool = False
) -> list[Graph]:
    """What `module` computes on its commands, with the weights that it has."""
    fixed, inputs = [calling.command_position], calling.inputs()
    try:
        graphs = capture(
            module, inputs, meter, fixed=fixed, weights_vary=False, complex_numbers=complex_numbers
        )
        for graph in graphs:
            _require_steady(graph)
        if calling.state is not None and graphs[0].provisos.reuses_output:
            raise Unsteady(
                "it keeps the state that it returns, and may change or recognise it when it is "
                "passed back in. Return a copy"
            )
    except Unsteady as reason:
        raise InputError(f"{_UNSTEADY}: {reason}.") from None
    except Unsupported as reason:
        raise Unsupported(f"cannot tell what the module computes: {reason}.") from None
    return graphs


def _require_steady(graph: Graph) -> None:
    for node in (graph.nodes[index] for index in graph.beneath(graph.outputs)):
        if node.random:
            raise Unsteady(
                f"at {node.line} it is random even in evaluation mode. Turn its noise off"
            )
        if node.op == "state":
            raise Unsteady(f"they depend on {node.name or 'a tensor'}, which each call may change")


def require_alike(graphs: list[Graph], results: list[list[Tensor]]) -> None:
    """Each graph's `results` are the first's, up to the rounding of the kernels that autograd uses."""
    for graph, other in zip(graphs[1:], results[1:]):
        same = _is_near if graph.with_gradients else torch.equal
        if len(other) != len(results[0]) or not all(map(same, other, results[0])):
            if graph.with_gradients:
                raise InputError(f"{_UNSTEADY}: they differ once gradients are on.")
            raise InputError(f"{_UNSTEADY}: its first call differs from later ones.")


def require_rows_apart(module: nn.Module, calling: Calling, graph: Graph, meter: Meter) -> None:
    """A command's result may depend neither on the rest of its batch, nor on its place there.

    The graph shows any arithmetic between rows. Real calls on other batches show the rest.
    """
    if calling.commands is None:
        return
    if _mixes_commands(graph, graph.inputs[calling.command_position]) or _follows_batch(
        module, calling, meter
    ):
        raise InputError(
            f"{_UNSTEADY}: a command's result depends on the rest of its batch, as with a batch "
            "norm that keeps no running statistics."
        )


def _mixes_commands(graph: Graph, source: int) -> bool:
    commands = graph.nodes[source].value
    if commands is None or not commands.is_floating_point():
        return False
    rerun = rerunning(graph, source)

    def results(rows: Tensor) -> Tensor:
        return rerun(rows[..., 0])[graph.outputs[0]].reshape(len(rows), -1, 1)

    rows = commands[..., None]
    return not results(rows).isnan().any() and mixes(results, rows)


def _follows_batch(module: nn.Module, calling: Calling, meter: Meter) -> bool:
    inputs = list(calling.inputs())
    every = list(range(len(inputs[0])))
    if calling.state is not None:
        state = inputs[1 - calling.command_position]
        state.copy_(torch.rand(state.shape, generator=torch.Generator().manual_seed(0)))
    some = every[:: -(-len(every) // _MOST_TRIED_ALONE)]
    batches = [every[::-1], *([row] * times for row in some for times in (1, 2))]
    with isolated(), torch.no_grad(), preserved(module, ()) as snapshot:
        together = call_within(snapshot, module, tuple(inputs))
        for rows in batches:
            meter.tick("reading the operators")
            with suppress(InputError):  # it takes no batch of this size
                found = call_within(snapshot, module, tuple(x[rows] for x in inputs))
                expected = together[rows]
                comparable = isinstance(found, Tensor) and found.numel() == expected.numel()
                if comparable and not _is_near(found.reshape(expected.shape), expected):
                    return True
    return False


def _is_near(found: Tensor, expected: Tensor) -> bool:
    if found.shape != expected.shape or not expected.is_floating_point() or not expected.numel():
        return torch.equal(found, expected)
    eps = torch.finfo(expected.dtype).eps
    units = _ROUNDINGS_IN_16_BITS if expected.element_size() < 4 else _ROUNDINGS
    found, expected = found.cpu().double(), expected.cpu().double()
    leak = (expected - expected.round()).abs()
    slack = units * eps * expected.abs().max() + max(_SHARE_OF_LEAK, units * eps) * leak
    return not expected.isfinite().all() or bool(((found - expected).abs() <= slack).all())

"""The graphs that together stand for every call of a module on tensors of given shapes."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from symverify.budget import Meter
from symverify.errors import InputError, Unsteady, listing
from symverify.graph.capture.functions import FunctionWatch
from symverify.graph.capture.memory import Memory
from symverify.graph.capture.origins import current_line
from symverify.graph.capture.python_calls import watching_python
from symverify.graph.capture.recorder import Recorder, Stopped, require_plain
from symverify.graph.capture.snapshot import Changes, Snapshot, geometry, snapshot_of, storage_of
from symverify.graph.nodes import Graph
from symverify.users_code import TURN, users_code

Question = Callable[[tuple[Any, ...], Any], Sequence[Tensor]]

# A first call may fill a cache, a second shows what is carried, and a third that nothing else is.
_MOST_CALLS = 4


@dataclass
class _Job:
    module: nn.Module
    inputs: tuple[Any, ...]
    meter: Meter
    question: Question | None
    fixed: Collection[int]
    weights_vary: bool
    carried: dict[int, Tensor] = field(default_factory=dict)  # by storage, which they keep alive


def capture(
    module: nn.Module,
    inputs: tuple[Any, ...],
    meter: Meter,
    *,
    question: Question | None = None,
    fixed: Collection[int] = (),
    weights_vary: bool = True,
    gradients: bool = True,
) -> list[Graph]:
    """Graphs such that every call, on any tensors like `inputs`, computes one of them.

    Python sees no value that could differ between such calls, so it takes the same path whenever
    its own state is the same. Calls are recorded until that state stops changing, and the tensors
    that they leave behind become arbitrary. The module is then put back as it was.

    The inputs at the positions `fixed` keep their values, as do the weights unless `weights_vary`.
    With `gradients`, calls with autograd on are covered too. `question(inputs, outputs)` is
    recorded after each call. Raises `Unsupported` where the argument does not hold.
    """
    job = _Job(module, inputs, meter, question, fixed, weights_vary)
    with isolated():
        with torch.no_grad():
            graphs = _until_steady(job)
        # The second round also shows what the first left in a cache that no snapshot had reached.
        with torch.set_grad_enabled(gradients), suppress(InputError):  # then there is no result
            graphs += _until_steady(job)
    return list({repr(graph.to_json(weights=False)): graph for graph in graphs}.values())


@contextmanager
def isolated() -> Iterator[None]:
    """One thread at a time, with Torch's generators put back afterwards, and nothing compiled."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with TURN, ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=devices))
        stack.enter_context(torch.inference_mode(False))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


@contextmanager
def preserved(module: nn.Module, inputs: tuple[Any, ...]) -> Iterator[list[Tensor]]:
    """Put `module` back afterwards, as far as it can be seen into. Gives the tensors that it holds."""
    snapshot = snapshot_of(module, inputs, tolerant=True)
    try:
        yield snapshot.tensors
    finally:
        snapshot.restore()


def call(module: nn.Module, inputs: tuple[Any, ...]) -> Any:
    """One real call with no gradients, which changes neither the module nor the inputs."""
    doing = f"calling {type(module).__name__}"
    with isolated(), torch.no_grad(), preserved(module, inputs), users_code(doing):
        return tree_map_only(Tensor, Tensor.clone, module(*fresh(inputs)))


def fresh(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """`inputs` with a copy of each tensor, so that a call changes none of the caller's."""
    copied: tuple[Any, ...] = tree_map_only(Tensor, lambda x: x.detach().clone(), inputs)
    return copied


def _until_steady(job: _Job) -> list[Graph]:
    graphs: list[Graph] = []
    with ExitStack() as undo:
        for earlier in range(_MOST_CALLS):
            snapshot = snapshot_of(job.module, job.inputs)
            undo.callback(snapshot.restore)
            arbitrary = set(job.carried)
            graph, memory = _record(job, snapshot)
            unsettled, changes = memory.unsettled(), snapshot.changes()
            if changes.random:
                raise Unsteady("it draws random numbers from a generator of its own or NumPy's")
            # What a first call sets from constants may be a cache. What changes again is carried.
            changing = [
                new
                for old, new, _ in changes.tensors
                if earlier or storage_of(old) == storage_of(new)
            ]
            job.carried |= {storage_of(tensor): tensor for tensor in (*unsettled, *changing)}
            after = snapshot_of(job.module, job.inputs) if changes.python else snapshot
            kept = after.names.keys() | {storage_of(new) for _, new, _ in changes.tensors}
            graphs.append(replace(graph, carried=memory.contents(kept & set(job.carried))).pruned())
            written = {storage_of(tensor) for tensor in unsettled} & snapshot.names.keys()
            if written <= arbitrary and _is_steady(changes, arbitrary, snapshot.references):
                return graphs
    names = dict.fromkeys([*changes.python, *(name for _, _, name in changes.tensors)])
    raise Unsteady(f"each call changes {listing(names, 4)}, so a later call may differ")


def _is_steady(changes: Changes, arbitrary: set[int], references: Counter[int]) -> bool:
    """Whether the next call starts as this one did, apart from tensors taken to be arbitrary.

    Tensors that shared memory must still do so, and no others, since the graph relied on that.
    """
    if changes.python:
        return False
    moves: Counter[tuple[int, int]] = Counter()
    for old, new, _ in changes.tensors:
        if storage_of(old) not in arbitrary or _form(old) != _form(new):
            return False
        if storage_of(old) != storage_of(new):
            moves[storage_of(old), storage_of(new)] += 1
    one_to_one = len(moves) == len({old for old, _ in moves}) == len({new for _, new in moves})
    return one_to_one and all(
        times == references[old] and not references[new] for (old, new), times in moves.items()
    )


def _form(tensor: Tensor) -> tuple[Any, ...]:
    return geometry(tensor), tensor.device


def _record(job: _Job, snapshot: Snapshot) -> tuple[Graph, Memory]:
    paths = {id(part): path for path, part in job.module.named_modules()}
    where = partial(current_line, sys._getframe(), paths)
    memory = Memory(snapshot, set(job.carried), where, weights_vary=job.weights_vary)
    recorder, inputs = Recorder(memory, job.meter), fresh(job.inputs)
    sources = []
    for position, given in enumerate(inputs):
        for tensor in _tensors(given):
            require_plain(tensor)
            sources.append(
                memory.source("input", tensor, str(position), fixed=position in job.fixed)
            )
            memory.allocate(tensor, sources[-1])

    def nodes_of(values: Any) -> tuple[int, ...]:
        return tuple(recorder.aside(partial(memory.read, tensor)) for tensor in _tensors(values))

    try:
        with (
            suppress(Stopped),
            users_code(f"calling {type(job.module).__name__}"),
            recorder,
            FunctionWatch(recorder),
            watching_python(recorder, snapshot),
        ):
            returned = job.module(*tree_map_only(Tensor, Tensor.clone, inputs))
            outputs, boundary = nodes_of(returned), len(memory.nodes)
            answers = nodes_of(job.question(inputs, returned)) if job.question else ()
    except InputError:
        if not recorder.failure:  # C code may have turned `Stopped` into an error of its own
            raise
    if recorder.failure:
        raise recorder.failure
    return Graph(tuple(memory.nodes), tuple(sources), outputs, answers, boundary), memory


def _tensors(values: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]
